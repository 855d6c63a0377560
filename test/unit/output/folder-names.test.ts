import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createPublisher } from '../../../services/coordinator/output/publisher.js';
import { storage } from '../../../services/lib/storage/index.js';
import { checkFolder } from '../../../services/task/output/output-names.js';
import { PartitionFolders } from '../../../services/task/output/partition-folders.js';
import { folder } from '../../support/mr.js';
import { finish, runJob, specFor, stage } from './publishing.js';

/** The path as Windows and macOS find it: each name that exists in another spelling stands for that one. */
function found(path: string) {
  const fold = (name: string) => name.normalize().toLowerCase();
  const step = (parent: string, name: string) =>
    `${parent}/${(existsSync(`${parent}/`) && readdirSync(`${parent}/`).find((other) => fold(other) === fold(name))) || name}`;
  return path.split('/').slice(1).reduce(step, '');
}

function respelt(argument) {
  if (typeof argument === 'string') return found(argument);
  if (Array.isArray(argument)) return argument.map(respelt);
  return argument.from ? { from: found(argument.from), to: found(argument.to) } : argument;
}

const ignoringCase = Object.fromEntries(
  Object.entries(storage).map(([name, call]) => [name, (first, ...rest) => call(respelt(first), ...rest)]),
);

describe('on a disk that ignores case', () => {
  test.each([
    ['c=US/mr-out-0', 'c=us/mr-out-0'],
    ['A/x/mr-out-0', 'a/y/mr-out-1'],
    ['caf\u00e9/mr-out-0', 'cafe\u0301/mr-out-0'],
  ])('%s and %s are refused, though another disk keeps both', async (...names) => {
    const out = folder();
    await expect(runJob('job', specFor(out), names, ignoringCase)).rejects.toThrow('would overwrite each other');
    expect(readdirSync(out)).toEqual([]);
    await runJob('job', specFor(out), names);
    expect(names.map((name) => readFileSync(`${out}/${name}`, 'utf8'))).toEqual(names.map((name) => `job ${name}`));
  });

  test("neither a kept partition nor a user's file is replaced under another spelling", async () => {
    const out = folder({ 'MINE/mr-out-0': 'mine' });
    await expect(runJob('job', specFor(out), ['mine/mr-out-0'], ignoringCase)).rejects.toThrow('is in the way');
    await runJob('old', specFor(out), ['c=US/mr-out-0'], ignoringCase);
    const spec = specFor(out, { overwritePartitions: true });
    await expect(runJob('new', spec, ['c=us/mr-out-0'], ignoringCase)).rejects.toThrow('would overwrite each other');
  });

  test('a publishing that is repeated does not take a new file for the old one of another spelling', async () => {
    const out = folder();
    await runJob('old', specFor(out), ['c=US/mr-out-0'], ignoringCase);
    const publisher = createPublisher(ignoringCase);
    const publication = await stage(ignoringCase, publisher, 'new', specFor(out, { overwrite: true }), [
      'c=us/mr-out-0',
    ]);
    const crashOnceMoved = async () => (existsSync(`${out}/c=us`) ? Promise.reject(new Error('crash')) : undefined);
    await expect(finish(publisher, publication, crashOnceMoved)).rejects.toThrow('crash');
    await finish(publisher, publication);
    expect(readFileSync(`${out}/c=us/mr-out-0`, 'utf8')).toBe('new c=us/mr-out-0');
  });
});

test.each(['a:b', 'what?', 'x/a.', 'a /x', 'CON', 'x/nul.txt', 'com1'])('%j is refused on Windows alone', (name) => {
  expect(() => checkFolder(name, { isOnWindows: true })).toThrow('Windows forbids');
  expect(() => checkFolder(name)).not.toThrow();
});

test.each([
  ['a/b=c%d', 'f=a%2Fb%3Dc%25d'],
  ['..', 'f=.%2E'],
  ['<con>? ', 'f=%3Ccon%3E%3F%20'],
  ['é 語\n', 'f=é 語%0A'],
  [null, 'f=__HIVE_DEFAULT_PARTITION__'],
  ['', 'f=__HIVE_DEFAULT_PARTITION__'],
  [new Date('2026-01-31'), 'f=2026-01-31'],
  [new Date('2026-01-31T01:02:03Z'), 'f=2026-01-31 01%3A02%3A03'],
  [-1.5, 'f=-1.5'],
])('the partition %j is %s, which every system allows', (value, name) => {
  expect(new PartitionFolders(['f'], { format: 'csv' }).folderOf({ f: value })).toBe(name);
  expect(() => checkFolder(name, { isPartition: true, isOnWindows: true })).not.toThrow();
});
