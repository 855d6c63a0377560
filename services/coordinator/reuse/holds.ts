import { checkpointEntry } from '../../lib/cache/checkpoints.js';
import type { CacheEntry } from '../../lib/cache/entry.js';
import type { Cache } from '../../lib/cache/layout.js';
import { errorMessage, MillraceError } from '../../lib/job/failure.js';
import type { JobSpec } from '../../lib/job/spec.js';
import { memoEntry } from './memos.js';

/** Keeps pruning away from all that a job will read, until the function that is returned is called. */
export async function holdEntries(cache: Cache, spec: JobSpec, ...others: CacheEntry[]): Promise<() => Promise<void>> {
  const checkpoints = (spec.shape?.checkpoints ?? []).map((id) => checkpointEntry(cache, id));
  const entries = [...others, ...checkpoints, ...(spec.settings.incremental ? [memoEntry(cache, spec)] : [])];
  const releases: (() => Promise<void>)[] = [];
  const release = async (): Promise<void> => void (await Promise.all(releases.map((each) => each())));
  try {
    for (const entry of entries) releases.push(await entry.hold());
    return release;
  } catch (error) {
    await release();
    throw new MillraceError('refused', `cannot write to the cache ${cache.location}: ${errorMessage(error)}`, {
      hint: 'Choose another with --cache.',
    });
  }
}
