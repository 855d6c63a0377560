import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { crc32 } from 'node:zlib';
import { resolveInputs } from '../../../services/lib/formats/inputs.js';
import { folder } from '../../support/mr.js';
import { failureOf } from './in-memory.js';
import { readAll } from './on-disk.js';

const tree = (...names) => folder(Object.fromEntries(names.map((name) => [name, name])));
const resolve = (cwd, names, options = {}) => resolveInputs(names, { cwd, spoolDir: join(cwd, '.spool'), ...options });
const paths = async (...args) => (await resolve(...args)).files.map(({ path }) => path);
const success = (...names) => JSON.stringify({ version: 1, outputs: names.map((name) => ({ name, bytes: 0 })) });

test('a name that exists is never a glob', async () => {
  expect(await paths(tree('[a].txt', 'a.txt'), ['[a].txt'])).toEqual(['[a].txt']);
  expect(await paths(tree('a.txt'), ['[a].txt'])).toEqual(['a.txt']);
  expect(await paths(tree('[a] (1)/x.txt'), ['[a] (1)/*.txt'])).toEqual(['[a] (1)/x.txt']);
});

test('files come in the order given, and by name in a folder, where hidden ones are passed over', async () => {
  const cwd = tree('z', 'd/b', 'd/B', 'd/sub/a', 'd/_x.csv', 'd/.y', 'd/_tmp/c');
  expect(await paths(cwd, ['z', './d/', 'd/_x.csv'])).toEqual(['z', './d/B', './d/b', './d/sub/a', 'd/_x.csv']);
});

test.each([
  ['*.log', ['a.log']],
  ['**/*.log', ['a.log', 'x/b.log', 'x/y/c.log']],
  ['x/**', ['x/b.log', 'x/y/c.log', 'x/y/d.txt']],
  ['*/y', ['x/y/c.log', 'x/y/d.txt']],
  ['x/*/*.{txt,csv}', ['x/y/d.txt']],
  ['x/y/[!c].*', ['x/y/d.txt']],
  ['x/../?.log', ['x/../a.log']],
  ['_*', ['_e.log']],
])('the glob %s', async (pattern, expected) => {
  const cwd = tree('a.log', '_e.log', 'x/b.log', 'x/y/c.log', 'x/y/d.txt', '.git/f.log');
  expect(await paths(cwd, [pattern])).toEqual(expected);
});

test('links are followed, but not in a circle', async () => {
  const cwd = tree('in/a', 'elsewhere/b');
  symlinkSync('../elsewhere', join(cwd, 'in/link'));
  symlinkSync('.', join(cwd, 'in/loop'));
  expect(await paths(cwd, ['in'])).toEqual(['in/a', 'in/link/b']);
  expect(await paths(cwd, ['in/**/b'])).toEqual(['in/link/b']);
});

test.each([
  ['nope.txt', /nope.txt does not exist/],
  ['*.nope', /no file matches \*\.nope/],
  ['hidden', /hidden holds no files/],
  ['broken', /broken\/link: it is a link to nothing/],
  ['half', /not complete/],
  ['thinned', /lacks mr-out-1/],
  ['', /empty/],
])('the input %j is refused', async (name, message) => {
  const cwd = folder({
    'hidden/_a': '',
    'broken/a': '',
    'half/mr-out-0': '',
    'half/.mr-staging/claim': '',
    'thinned/mr-out-0': '',
    'thinned/_SUCCESS': success('mr-out-0', 'mr-out-1'),
  });
  symlinkSync('gone', join(cwd, 'broken/link'));
  expect(await failureOf(resolve(cwd, [name]))).toMatchObject({
    code: 'refused',
    message: expect.stringMatching(message),
  });
});

test("an earlier job's folder stands for the files that it published", async () => {
  const cwd = folder({
    'out/_SUCCESS': success('mr-out-0', '_tenant/mr-out-0'),
    'out/mr-out-0': '',
    'out/_tenant/mr-out-0': '',
    'out/notes.txt': '',
    'spark/_SUCCESS': '',
    'spark/part-0': '',
  });
  expect(await paths(cwd, ['out', 'spark'])).toEqual(['out/_tenant/mr-out-0', 'out/mr-out-0', 'spark/part-0']);
  expect((await resolve(cwd, ['out'])).warnings).toEqual([expect.stringContaining('not out/notes.txt')]);
});

describe("an earlier result's file", () => {
  const contents = 'record\n'.repeat(50_000);
  const checksum = `crc32:${crc32(contents).toString(16).padStart(8, '0')}`;
  const _SUCCESS = JSON.stringify({ version: 1, outputs: [{ name: 'mr-out-0', bytes: contents.length, checksum }] });
  const read = (text, splitBytes?) =>
    readAll(folder({ _SUCCESS, 'mr-out-0': text }), ['.'], { format: 'lines' }, splitBytes);

  test('is refused if it has another size', async () => {
    expect(await failureOf(read(contents.slice(0, 182)))).toMatchObject({
      code: 'refused',
      message: expect.stringMatching(/mr-out-0 .*_SUCCESS.* 182 bytes, not 350,000/),
    });
  });

  test.each([Infinity, 100_000])('is checked against its checksum, in splits of %d bytes', async (splitBytes) => {
    expect(await read(contents, splitBytes)).toHaveLength(50_000);
    for (const at of [0, 200_000, contents.length - 2]) {
      const changed = `${contents.slice(0, at)}X${contents.slice(at + 1)}`;
      expect((await failureOf(read(changed, splitBytes))).message).toMatch(/mr-out-0 .*checksum differs/);
    }
  });
});

test('a file that several names stand for is read each time, with a warning', async () => {
  const { files, warnings } = await resolve(tree('d/a', 'd/b'), ['d', './d/b']);
  expect(files).toHaveLength(3);
  expect(warnings).toEqual(['./d/b is named more than once, and will be read each time']);
});

test("a job's own output is not part of its input", async () => {
  const cwd = folder({ 'in/a': '', 'in/out/mr-out-0': '', 'in/out/b': '', 'in/out/_SUCCESS': success('mr-out-0') });
  const exclude = join(cwd, 'in/out');
  expect(await paths(cwd, ['in'], { exclude })).toEqual(['in/a']);
  expect(await paths(cwd, ['in/out'], { exclude })).toEqual(['in/out/b']);
});

test('standard input and pipes are copied to files', async () => {
  const cwd = folder();
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const stdin = Readable.from(['typed']);
  const [{ files }] = await Promise.all([
    resolve(cwd, ['-', 'pipe'], { stdin }),
    writeFile(join(cwd, 'pipe'), 'piped'),
  ]);
  expect(files.map(({ path, bytes, location }) => [path, bytes, readFileSync(location, 'utf8')])).toEqual([
    ['-', 5, 'typed'],
    ['pipe', 5, 'piped'],
  ]);
  expect((await failureOf(resolve(cwd, ['-'], { stdin }))).message).toMatch(/only once/);
});

test('a large gzip file gets a warning, whatever its name, unless there are many like it', async () => {
  const magic = Buffer.of(0x1f, 0x8b);
  const files = { 'a.gz': magic, 'b.gz': magic, unnamed: magic, plain: 'text' };
  const cwd = folder(files);
  for (const name of Object.keys(files)) truncateSync(join(cwd, name), 100 * 2 ** 20);
  const warnings = async (name) => (await resolve(cwd, [name])).warnings;
  expect(await warnings('a.gz')).toEqual([expect.stringMatching(/a\.gz is 100 MiB of gzip.*one task/)]);
  expect(await warnings('unnamed')).toHaveLength(1);
  expect(await warnings('plain')).toEqual([]);
  expect(await warnings('.')).toEqual([]);
});
