// The cache entry in which workers keep the tasks of an incremental job. The names of a task's files start with its key.
import { CacheEntry, removeEntry } from '../../lib/cache/entry.js';
import type { Cache } from '../../lib/cache/layout.js';
import { listLabels } from '../../lib/cache/prune.js';
import type { JobSpec } from '../../lib/job/spec.js';
import { jobKey } from './task-keys.js';

const UNUSED_FOR_MS = 14 * 24 * 3600 * 1000;

/** When each key was last asked for, in epoch milliseconds. */
type Manifest = Record<string, number>;

export function memoEntry(cache: Cache, spec: JobSpec): CacheEntry<Manifest> {
  return new CacheEntry(cache, { kind: 'incremental', name: spec.name, key: jobKey(spec) });
}

/** Removes the tasks that no run has wanted for long. A job that meets one half gone just runs it. */
export async function tidyMemos(cache: Cache, spec: JobSpec, used: ReadonlySet<string>): Promise<void> {
  const entry = memoEntry(cache, spec);
  const [now, before, kept] = [Date.now(), await entry.read(), {} as Manifest];
  const stale: string[] = [];
  for (const { name, location } of await cache.storage.list(entry.folder)) {
    const key = /^[0-9a-f]{32}/.exec(name)?.[0];
    if (key === undefined) continue;
    const usedAt = used.has(key) ? now : (before?.[key] ?? now);
    if (now - usedAt > UNUSED_FOR_MS) stale.push(location);
    else kept[key] = usedAt;
  }
  await cache.storage.remove(stale);
  await entry.commit(kept);
  // Each edit of the plugin leaves an entry behind.
  for (const { name, folder, usedAt } of await listLabels(cache, ['incremental'])) {
    if (name === spec.name && now - usedAt > UNUSED_FOR_MS) await removeEntry(cache, folder);
  }
}
