import { resolve } from 'node:path';
import { DEFAULT_CACHE } from '../lib/cache/layout.js';
import { resolveLocation } from '../lib/storage/locations.js';
import { MillraceError } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import type { Log } from '../lib/job/log.js';
import { DEFAULT_SETTINGS, type Settings } from '../lib/job/spec.js';
import type { JobStatus } from './job-status.js';

/** What to run, on what, and where the result goes. */
export interface JobOptions {
  /** The path or file URL of a JavaScript or TypeScript file, or the name of a bundled plugin such as `wc`. */
  plugin: string | URL;
  /** Files, folders, globs or `s3://` URLs; by name for a plugin that has named inputs. */
  inputs?: readonly string[] | Readonly<Record<string, readonly string[]>>;
  /** A folder or an `s3://` URL. */
  output: string;
  /** Replace an earlier result in `output`. */
  overwrite?: boolean;
  /** Replace only the folders that this job writes, and keep the rest of the result in `output`. */
  overwritePartitions?: boolean;
  /** Where reusable work lives: a folder or an `s3://` URL. By default `.millrace` in `cwd`, or the coordinator's own. */
  cache?: string;
  /** Start over, and use no work that an earlier run left. */
  fresh?: boolean;
  /** Bring the result in `output` up to date, and run only the tasks that a change reaches. */
  incremental?: boolean;
  /** Stop at this checkpoint or named step, and give its rows as the result. */
  until?: string;
  /** Reach the plugin as `context.params`. */
  params?: Readonly<Record<string, string>>;
  /** Side files by name. They travel with the job, and reach the plugin as `context.files`. */
  files?: Readonly<Record<string, string>>;
  /** npm packages to leave out of the bundle. Each worker loads them from its own working folder. */
  external?: readonly string[];
  /** Reduce tasks, for steps that name none. By default, from the input's size. */
  reducers?: number;
  /** Input per map task. By default, from the input's size. */
  splitBytes?: number;
  /** The budget of one task. 256 MiB by default. */
  memoryBytes?: number;
  /** Failures of one task before the job fails. 4 by default. */
  maxAttempts?: number;
  /** Records that may be skipped. None by default. */
  maxBadRecords?: number;
  /** Time without progress before an attempt is killed. Two minutes by default. */
  stallMs?: number;
  /** Read only this many records from the start of each input. */
  sampleRecords?: number;
  /** Of text input. The plugin's own value wins, as it does for `delimiter` and `skipRows`. */
  encoding?: string;
  /** Between CSV fields. */
  delimiter?: string;
  /** Lines to pass over at the start of each file. */
  skipRows?: number;
  /** The folder for intermediate data. The system's temporary folder by default. */
  scratch?: string;
  /** Where relative paths start, and where the plugin runs on this machine. The current folder by default. */
  cwd?: string;
  /** Is told of warnings, and when a job resumes. */
  log?: Log;
}

/** How to reach a cluster. */
export interface ClusterOptions {
  /** `HOST:PORT`. */
  coordinator: string;
  /** `MR_TOKEN` by default. */
  token?: string;
  /** Connect over TLS. `ca`, in PEM, is needed unless the system trusts the coordinator's certificate. */
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
}

/** A job that runs on this machine or, with `coordinator`, on that cluster. */
export interface RunOptions extends JobOptions, Partial<ClusterOptions> {
  /** Tasks at once on this machine. The available cores by default. */
  slots?: number;
  /** A folder for the tasks' CPU profiles. `log` is told the hottest functions. Not with `coordinator`. */
  profile?: string;
  /** Stops a job on this machine, so that the same call resumes it; cancels one on a cluster. */
  signal?: AbortSignal;
  /** Is called as the job changes. */
  onProgress?: (status: JobStatus) => void;
  /** Gets what the plugin prints: at once on this machine, and at the job's end on a cluster. */
  onOutput?: (bytes: Uint8Array) => void;
}

/** The longest delay that a timer can hold. */
const MAX_TIMER_MS = 2 ** 31 - 1;

export interface Range {
  min: number;
  max: number;
}

export const RANGES = {
  reducers: { min: 0, max: LIMITS.reducers },
  splitBytes: { min: 1, max: Number.MAX_SAFE_INTEGER },
  memoryBytes: { min: LIMITS.minMemoryBytes, max: LIMITS.maxMemoryBytes },
  maxAttempts: { min: 1, max: 1000 },
  maxBadRecords: { min: 0, max: Number.MAX_SAFE_INTEGER },
  stallMs: { min: 100, max: MAX_TIMER_MS },
  sampleRecords: { min: 1, max: Number.MAX_SAFE_INTEGER },
  skipRows: { min: 0, max: Number.MAX_SAFE_INTEGER },
  slots: { min: 1, max: 1024 },
} as const satisfies Partial<Record<keyof RunOptions, Range>>;

export function settingsOf(options: Omit<Partial<RunOptions>, 'inputs'>): Settings {
  for (const [name, { min, max }] of Object.entries(RANGES)) {
    const value = options[name as keyof typeof RANGES];
    if (value !== undefined && !(Number.isInteger(value) && value >= min && value <= max)) {
      throw new MillraceError('refused', `${name} must be a whole number from ${min} to ${max}, not ${value}`);
    }
  }
  const { reducers, splitBytes, memoryBytes, maxAttempts, maxBadRecords, stallMs, sampleRecords } = options;
  const { encoding, delimiter, skipRows, until } = options;
  const [fresh, incremental] = [options.fresh || undefined, options.incremental || undefined];
  return {
    ...DEFAULT_SETTINGS,
    ...given({ reducers, splitBytes, memoryBytes, maxAttempts, maxBadRecords, stallMs, sampleRecords }),
    ...given({ fresh, incremental, until }),
    cache: resolveLocation(options.cache ?? DEFAULT_CACHE, resolve(options.cwd ?? '.')),
    read: given({ encoding, delimiter, skipRows }),
  };
}

function given<T extends object>(values: T): Partial<T> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
}
