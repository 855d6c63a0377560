import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CacheEntry } from '../../../services/lib/cache/entry.js';
import type { Cache, EntryKind } from '../../../services/lib/cache/layout.js';
import { listCache, pruneCache, type PruneRule } from '../../../services/lib/cache/prune.js';
import { storage } from '../../../services/lib/storage/index.js';
import { folder } from '../../support/mr.js';

const DAY_MS = 86_400_000;
const newCache = (): Cache => ({ location: join(folder(), 'cache'), storage });

async function add(cache: Cache, kind: EntryKind, name: string, daysAgo: number) {
  const entry = new CacheEntry(cache, { kind, name, key: '' });
  const release = await entry.hold();
  writeFileSync(join(entry.folder, 'data'), Buffer.alloc(10_000));
  writeFileSync(join(entry.folder, 'label.json'), JSON.stringify({ name, usedAt: Date.now() - daysAgo * DAY_MS }));
  await release();
  return entry;
}

test.each<[PruneRule, string[]]>([
  [{}, ['../Ünits']],
  [{ unusedForMs: 2 * DAY_MS }, ['new', '../Ünits']],
  [{ maxBytes: 25_000 }, ['new', 'older', '../Ünits']],
  [{ names: ['../Ünits', 'older'] }, ['new', 'oldest']],
  [{ names: ['new', 'oldest'], unusedForMs: 2 * DAY_MS }, ['new', 'older', '../Ünits']],
])('pruning by %j leaves %j', async (rule, left) => {
  const cache = newCache();
  await add(cache, 'kept', 'new', 1);
  await add(cache, 'checkpoint', 'older', 3);
  await add(cache, 'incremental', 'oldest', 5);
  await add(cache, 'answers', '../Ünits', 9);
  await pruneCache(cache, rule);
  expect((await listCache(cache)).map(({ name }) => name)).toEqual(left);
});

test('however pruning and holding interleave, a held entry stays whole', async () => {
  const cache = newCache();
  const entry = new CacheEntry<number>(cache, { kind: 'incremental', name: 'job', key: '' });
  let isDone = false;
  const pruning = (async () => {
    while (!isDone) await pruneCache(cache, {}).then(() => new Promise(setImmediate));
  })();
  for (let round = 0; round < 10; round++) {
    const release = await entry.hold();
    await entry.commit(round);
    expect((await pruneCache(cache, {})).inUse).toHaveLength(1);
    expect(await entry.read()).toBe(round);
    await release();
  }
  isDone = true;
  await pruning;
  expect((await pruneCache(cache, {})).left).toEqual([]);
});
