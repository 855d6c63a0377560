// Keeps a failed job's finished tasks in the cache, and gives them to the next run of the same command.
import { CacheEntry, removeEntry } from '../../lib/cache/entry.js';
import type { Cache } from '../../lib/cache/layout.js';
import { listCache } from '../../lib/cache/prune.js';
import type { JobSpec, StagedFile } from '../../lib/job/spec.js';
import { GiB } from '../../lib/job/units.js';
import { copyFile } from '../../lib/storage/copy.js';
import { joinLocation } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import { describeChange } from '../resume/spec-change.js';
import type { KeptWork } from '../scheduler/facts.js';
import { keptWorkOf } from '../scheduler/kept-work.js';
import type { Job } from '../scheduler/state.js';

const FILES_AT_ONCE = 8;
const JOBS_KEPT = 5;
/** For all but the latest, which is kept whatever its size. */
const OLDER_BYTES_KEPT = 10 * GiB;
const KEPT_FOR_MS = 7 * 24 * 3600 * 1000;

/** A stored format. Its work is in the form of version 2 of a snapshot. */
interface Manifest {
  version: 1;
  spec: JobSpec;
  staging: string;
  work: KeptWork;
  files: Pick<StagedFile, 'staged' | 'bytes' | 'checksum'>[];
}

/** There is one for each output, so a job that fails again and again keeps its work once. */
export function keptEntry(cache: Cache, { name, output }: JobSpec): CacheEntry<Manifest> {
  return new CacheEntry(cache, { kind: 'kept', name, key: output.temporary ? '' : output.location });
}

/** Returns the number of tasks kept. `collect` has the workers put their segments into a folder. */
export async function keepWork(
  cache: Cache,
  job: Job,
  collect: (folder: string) => Promise<void>,
): Promise<number | undefined> {
  const kept = keptWorkOf(job);
  if (kept === undefined) return undefined;
  const { spec, staging } = job;
  const entry = keptEntry(cache, spec);
  const release = await entry.hold();
  try {
    const files = kept.files.map(({ staged, bytes, checksum }) => ({ staged, bytes, checksum }));
    await copyAll(cache, files, staging, entry.folder);
    await collect(entry.folder);
    await entry.commit({ version: 1, spec, staging, work: kept.work, files });
  } finally {
    await release();
  }
  await dropOlderWork(cache, entry.folder);
  return kept.work.tasks;
}

async function dropOlderWork(cache: Cache, latest: string): Promise<void> {
  const older = (await listCache(cache, ['kept'])).filter(({ folder }) => folder !== latest);
  let [jobs, total] = [1, 0];
  for (const { folder, usedAt, bytes } of older) {
    total += bytes;
    if (++jobs > JOBS_KEPT || total > OLDER_BYTES_KEPT || Date.now() - usedAt > KEPT_FOR_MS)
      await removeEntry(cache, folder);
  }
}

/**
 * Copies the kept files into `staging`. Undefined if there is no work for this spec, or if any of it is damaged.
 * The spec that it returns has the failed run's plan, and so its `now`.
 */
export async function restoreWork(
  cache: Cache,
  asked: JobSpec,
  staging: string,
): Promise<{ spec: JobSpec; kept: KeptWork } | undefined> {
  const entry = keptEntry(cache, asked);
  const manifest = await entry.read();
  if (manifest?.version !== 1 || asked.settings.fresh || asked.plugin === undefined) return undefined;
  const { spec, work, files } = manifest;
  if (describeChange({ ...spec, output: { ...spec.output, location: asked.output.location } }, asked)) return undefined;
  try {
    await copyAll(cache, files, entry.folder, staging);
  } catch {
    await cache.storage.remove(files.map(({ staged }) => joinLocation(staging, staged)));
    return undefined;
  }
  for (const part of work.entries) {
    const splits = 'splits' in part ? part.splits : 'pass' in part ? (part.pass.plan.sample ?? []) : [];
    for (const split of splits.filter(({ location }) => location.startsWith(manifest.staging))) {
      split.location = staging + split.location.slice(manifest.staging.length);
    }
  }
  return { spec: { ...asked, shape: spec.shape, inputs: spec.inputs }, kept: work };
}

async function copyAll({ storage }: Cache, files: Manifest['files'], from: string, to: string): Promise<void> {
  await mapInParallel(files, FILES_AT_ONCE, async ({ staged, ...file }) => {
    await storage.remove([joinLocation(to, staged)]);
    await copyFile(storage, joinLocation(from, staged), joinLocation(to, staged), file);
  });
}
