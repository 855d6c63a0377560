// What a job leaves for a later one, which may be of a later release.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { GroupReader } from '../../services/lib/records/group-reader.js';
import { readIndex, verifySegment } from '../../services/lib/records/segment.js';
import { folder, mr, ROOT } from '../support/mr.js';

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

test("a version 1 cache's answers are not paid for again", async () => {
  const cwd = folder();
  cpSync(join(FROZEN, 'cache-1'), cwd, { recursive: true });
  expect(await mr(['run', 'job.mjs', 'words.txt', '--cache', 'cache'], { cwd })).toMatchObject({
    code: 0,
    stdout: 'mill 4 1970-01-05T00:00:00.000Z\nrace 4 1970-01-05T00:00:00.000Z\nwheel 5 1970-01-06T00:00:00.000Z\n',
  });
});
