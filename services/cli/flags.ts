// Every flag, once. A flag named `splitSize` here is `--split-size`, and `MR_SPLIT_SIZE` in the environment.
import { RANGES, type JobOptions } from '../client/options.js';
import { UNNAMED_INPUT } from '../lib/job/spec.js';
import type { Security } from '../lib/rpc/security.js';
import * as values from './flag-values.js';

export const DEFAULT_COORDINATOR = '127.0.0.1:50051';

export interface Flag {
  describe: string;
  /** What stands for its value in the help. A flag with none is a switch. */
  value?: string;
  parse: values.Parser<unknown>;
  alias?: string;
  repeatable?: true;
}

const ANY_AMOUNT = { min: 0, max: Number.MAX_SAFE_INTEGER };

const toggle = (describe: string) => ({ describe, parse: values.onOrOff }) as const;
const flag = <T>(value: string, parse: values.Parser<T>, describe: string) => ({ value, parse, describe }) as const;
const repeatable = <T>(value: string, parse: values.Parser<T>, describe: string) =>
  ({ value, parse, describe: `${describe}; repeatable`, repeatable: true }) as const;

export const FLAGS = {
  output: { ...flag('DIR', values.text, 'where the result goes: a folder or an s3:// URL'), alias: 'o' },
  overwrite: toggle('replace an earlier result in DIR, and nothing else in it'),
  overwritePartitions: toggle('replace only the folders that this job writes, and keep the rest of the result'),
  reducers: {
    ...flag('N', values.count(RANGES.reducers), "reduce tasks, for steps that name none (from the input's size)"),
    alias: 'r',
  },
  param: repeatable('NAME=VALUE', values.binding, 'reaches the plugin as context.params'),
  input: repeatable('NAME=PATH', values.binding, 'a named input'),
  file: repeatable('NAME=PATH', values.binding, 'a side file, shipped with the job'),
  external: repeatable('PACKAGE', values.text, "not shipped; loaded from each worker's folder"),
  plugin: flag('PLUGIN', values.text, 'plan this plugin, and ship it to the workers'),

  cache: flag('DIR', values.text, 'where reusable work lives: a folder or an s3:// URL (.millrace)'),
  fresh: toggle('start over, and use no work that an earlier run left'),
  incremental: toggle('bring the result in DIR up to date, and run only the tasks that a change reaches'),
  until: flag('NAME', values.text, 'stop at this checkpoint or step, and give its rows as the result'),
  olderThan: flag('TIME', values.time(ANY_AMOUNT), 'remove what was last used longer ago than this, such as 7d'),
  maxSize: flag('SIZE', values.size(ANY_AMOUNT), 'remove what was used least recently, until the rest fits'),

  format: flag(
    'NAME',
    values.choice('csv', 'tsv', 'jsonl', 'json', 'parquet'),
    'csv, tsv, jsonl, json or parquet (found from the first file)',
  ),
  encoding: flag('NAME', values.text, 'of text input (utf-8)'),
  delimiter: flag('CHAR', values.delimiter, 'between CSV fields (found from the header)'),
  skipRows: flag('N', values.count(RANGES.skipRows), 'lines to pass over at the start of each file'),
  maxBadRecords: flag('N', values.count(RANGES.maxBadRecords), 'records that may be skipped (0)'),
  sample: flag('N', values.count(RANGES.sampleRecords), 'try the job on the first N records (of each named input)'),

  splitSize: flag('SIZE', values.size(RANGES.splitBytes), "input per map task (from the input's size)"),
  memory: flag('SIZE', values.size(RANGES.memoryBytes), 'budget of one task (256MiB)'),
  maxAttempts: flag('N', values.count(RANGES.maxAttempts), 'failures of one task before the job fails (4)'),
  stallTimeout: flag('TIME', values.time(RANGES.stallMs), 'kill an attempt after this long without progress (120s)'),
  taskTimeout: flag('TIME', values.time(RANGES.stallMs), 'give a task to another worker after this much silence (10s)'),
  slots: flag('N', values.count(RANGES.slots), 'tasks at once (the cores available)'),
  scratch: flag('DIR', values.text, "for intermediate data (the system's temporary folder)"),

  coordinator: flag('HOST:PORT', values.addresses, `the coordinator, or several with commas (${DEFAULT_COORDINATOR})`),
  detach: toggle("print the job's id, and do not wait for it"),
  engine: flag('NAME', values.choice('millrace', 'spark'), 'millrace, or spark to hand the job to spark-submit'),
  master: flag('URL', values.text, "Spark's master"),
  conf: repeatable('KEY=VALUE', values.text, 'a Spark setting'),

  state: flag('DIR', values.text, "for the journal: a folder or an s3:// URL (one job: the output's staging folder)"),
  standby: toggle('wait while another coordinator uses the --state folder, and take over when it stops'),
  stay: toggle('keep serving after the job has ended, for inspection'),
  listen: flag('HOST:PORT', values.address, `the gRPC address (${DEFAULT_COORDINATOR})`),
  advertise: flag('HOST[:PORT]', values.text, 'where other workers reach this one (its own address)'),
  http: flag('HOST:PORT', values.address, 'serve the status page and /metrics'),
  insecure: toggle('allow listening beyond loopback without MR_TOKEN'),
  tlsCert: flag('FILE', values.fileContents, "this process's certificate, in PEM"),
  tlsKey: flag('FILE', values.fileContents, "that certificate's private key"),
  tlsCa: flag('FILE', values.fileContents, "the authority that signed the others' certificates"),

  attempt: flag('N', values.count({ min: 1, max: 2 ** 32 - 1 }), 'only this attempt'),
  profile: flag('DIR', values.text, "write the tasks' CPU profiles, and name the hottest functions"),
  json: toggle('print JSON on stdout'),
  quiet: { ...toggle('no progress and no summary; warnings and errors only'), alias: 'q' },
  logFormat: flag('FORMAT', values.choice('text', 'json'), 'of stderr: text, or json for one object per line'),
} as const satisfies Record<string, Flag>;

export type FlagName = keyof typeof FLAGS;

type ValueOf<F extends Flag> = F extends { repeatable: true } ? ReturnType<F['parse']>[] : ReturnType<F['parse']>;

export type Flags = { [Name in FlagName]?: ValueOf<(typeof FLAGS)[Name]> } & {
  /** Those that were on the command line, rather than in the environment. */
  typed: ReadonlySet<FlagName>;
};

export const JOB_FLAGS = ['output', 'overwrite', 'overwritePartitions', 'reducers', 'param', 'input', 'file'] as const;
export const REUSE_FLAGS = ['cache', 'fresh', 'incremental', 'until'] as const;
export const INPUT_FLAGS = ['encoding', 'delimiter', 'skipRows', 'maxBadRecords', 'sample'] as const;
export const TASK_FLAGS = ['splitSize', 'memory', 'maxAttempts', 'stallTimeout'] as const;
export const TLS_FLAGS = ['tlsCert', 'tlsKey', 'tlsCa'] as const;
export const LOG_FLAGS = ['quiet', 'logFormat'] as const;

export function jobOptionsOf(flags: Flags, inputs: string[]): Omit<JobOptions, 'plugin' | 'output'> {
  const bound = [...inputs.map((path) => [UNNAMED_INPUT, path]), ...(flags.input ?? [])];
  const names = [...new Set(bound.map(([name]) => name))];
  const pathsOf = (wanted: string): string[] => bound.filter(([name]) => name === wanted).map(([, path]) => path);
  return {
    inputs: Object.fromEntries(names.map((name) => [name, pathsOf(name)])),
    overwrite: flags.overwrite,
    overwritePartitions: flags.overwritePartitions,
    cache: flags.cache,
    fresh: flags.fresh,
    incremental: flags.incremental,
    until: flags.until,
    params: Object.fromEntries(flags.param ?? []),
    files: Object.fromEntries(flags.file ?? []),
    external: flags.external,
    reducers: flags.reducers,
    splitBytes: flags.splitSize,
    memoryBytes: flags.memory,
    maxAttempts: flags.maxAttempts,
    maxBadRecords: flags.maxBadRecords,
    stallMs: flags.stallTimeout,
    sampleRecords: flags.sample,
    encoding: flags.encoding,
    delimiter: flags.delimiter,
    skipRows: flags.skipRows,
    scratch: flags.scratch,
  };
}

export function dashed(name: FlagName): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function securityOf({ insecure = false, tlsCert: cert, tlsKey: key, tlsCa: ca }: Flags): Security {
  // The token is no flag, because a command line is visible to every user of the machine.
  return { token: process.env.MR_TOKEN || undefined, insecure, tls: (cert ?? key ?? ca) && { cert, key, ca } };
}
