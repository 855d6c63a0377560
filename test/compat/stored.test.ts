// What a job leaves for a later one, which may be of a later release.
import { cpSync, readdirSync, readFileSync, realpathSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { CacheEntry } from '../../services/lib/cache/entry.js';
import { GroupReader } from '../../services/lib/records/group-reader.js';
import { readIndex, verifySegment } from '../../services/lib/records/segment.js';
import { storage } from '../../services/lib/storage/index.js';
import { folder, mr, resultLines, ROOT } from '../support/mr.js';

const FROZEN = join(ROOT, 'test/compat/frozen');

test('a version 1 segment passes its checks, and gives its values with their types', async () => {
  const path = join(FROZEN, 'segment-1');
  expect(await verifySegment(path)).toBe('b38032ae41738edef9d80421170d8ed3');
  const [run] = (await readIndex(path))!;
  const options = { grouping: { order: [] }, memoryBytes: 2 ** 20, scratch: folder(), onProgress() {} };
  const reader = new GroupReader([{ path, mapAttempt: 1, ...run }], options);
  reader.nextGroup();
  expect([reader.key(), ...reader.values()]).toEqual([
    'key',
    1.5,
    'é',
    2n ** 70n,
    new Date(5),
    { list: [null, true] },
    new Map([[1, new Set(['a'])]]),
  ]);
  reader.close();
});

function thawed(): string {
  const cwd = realpathSync(folder());
  cpSync(join(FROZEN, 'cache-1'), cwd, { recursive: true });
  return cwd;
}

function onlyEntry(cache: string, kind: string): string {
  const [name] = readdirSync(join(cache, 'v1', kind));
  return join(cache, 'v1', kind, name);
}

test("a version 1 cache's answers are not paid for again", async () => {
  const cwd = thawed();
  expect(await mr(['run', 'job.mjs', 'words.txt', '--cache', 'cache'], { cwd })).toMatchObject({
    code: 0,
    stdout: 'mill 4 1970-01-05T00:00:00.000Z\nrace 4 1970-01-05T00:00:00.000Z\nwheel 5 1970-01-06T00:00:00.000Z\n',
  });
});

// The keys of these two hold the working folder's path, so each entry is first moved to where this folder's would be.
test("a version 1 cache's checkpoint gives its rows, with their types", async () => {
  const cwd = thawed();
  await mr(['sequential', 'pipeline.mjs'], { cwd, env: { MAY_CALL: '1' } });
  const entry = onlyEntry(join(cwd, '.millrace'), 'checkpoint');
  rmSync(entry, { recursive: true });
  cpSync(onlyEntry(join(cwd, 'cache'), 'checkpoint'), entry, { recursive: true });
  expect(await mr(['run', 'pipeline.mjs'], { cwd })).toMatchObject({
    code: 0,
    stdout: 'mill 5 1970-01-05T00:00:00.000Z\nrace 5 1970-01-05T00:00:00.000Z\nwheel 6 1970-01-06T00:00:00.000Z\n',
  });
});

test("a job goes on from a version 1 cache's kept work", async () => {
  const cwd = thawed();
  utimesSync(join(cwd, 'words.txt'), 1e9, 1e9);
  const frozen = onlyEntry(join(cwd, 'cache'), 'kept');
  const entry = new CacheEntry(
    { location: join(cwd, '.millrace'), storage },
    { kind: 'kept', name: 'failing', key: join(cwd, 'out') },
  );
  const release = await entry.hold();
  cpSync(frozen, entry.folder, { recursive: true });
  await entry.commit(
    JSON.parse(readFileSync(join(frozen, 'manifest.json'), 'utf8').replaceAll('/frozen', cwd)).manifest,
  );
  await release();
  expect(await mr(['run', 'failing.mjs', 'words.txt', '-o', 'out'], { cwd })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('resuming from the failed run, with 1 task already done'),
  });
  expect(resultLines(join(cwd, 'out'))).toEqual(['4 mill,race', '5 wheel']);
});
