import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { UnpackedFile } from '../../../services/lib/formats/archives/unpacked-file.js';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { folder } from '../../support/mr.js';
import { failureOf } from './in-memory.js';
import { find, readAll, readWithPaths, tarOf, zipOf } from './on-disk.js';

const LINES = { format: 'lines' };
const KINDS = {
  'in.tar': tarOf,
  'in.tgz': async (members) => gzipSync(await tarOf(members)),
  'in.zip': zipOf,
  'stored.zip': (members) => zipOf(members, { method: 0 }),
};

describe.each(Object.entries(KINDS))('%s', (name, archiveOf) => {
  test('gives the records of the folder that it holds, in the same order, at every split size', async () => {
    const path = fc.tuple(
      fc.constantFrom('', 'd/', 'd/é/', '_x/', `${'long'.repeat(40)}/`),
      fc.constantFrom('a', 'b', '.c'),
    );
    const text = fc
      .tuple(fc.stringMatching(/^[a-c\n]{0,9}$/), fc.constantFrom(1, 400))
      .map(([part, count]) => part.repeat(count));
    const members = fc.dictionary(
      path.map((parts) => parts.join('')),
      text,
    );
    const property = fc.asyncProperty(members, fc.integer({ min: 100, max: 900 }), async (drawn, splitBytes) => {
      const files = { ...drawn, z: 'z\n', 'y.gz': gzipSync('y\n') };
      const plain = folder(Object.fromEntries(Object.entries(files).map(([path, text]) => [`${name}/${path}`, text])));
      const packed = folder({ [name]: await archiveOf(files) });
      expect(await readWithPaths(packed, ['.'], LINES, splitBytes)).toEqual(await readWithPaths(plain, ['.'], LINES));
    });
    await fc.assert(property, { seed: 2, numRuns: 8 });
  });

  test('can be looked into with a path or a glob, and is known by its contents when it is named alone', async () => {
    const archive = await archiveOf({
      README: 'no\n',
      'x/a.log': 'a\n',
      'x/b.log': 'b\n',
      '__MACOSX/x/._a.log': 'no\n',
    });
    const cwd = folder({ [name]: archive, download: archive });
    expect(await readAll(cwd, [`${name}/x/b.log`], LINES)).toEqual(['b']);
    expect(await readAll(cwd, [`${name}/**/*.log`, `*.*/x/a*`], LINES)).toEqual(['a', 'b', 'a']);
    expect(await readAll(cwd, ['download'], LINES)).toEqual(['no', 'a', 'b']);
    expect((await failureOf(find(cwd, [`${name}/c.log`], LINES))).message).toMatch(/does not exist/);
  });

  test('may hold Parquet in partition folders', async () => {
    const part = Buffer.from(parquetWriteBuffer({ columnData: [{ name: 'n', data: [1.5, 2], type: 'DOUBLE' }] }));
    const cwd = folder({ [name]: await archiveOf({ 'k=a/0.parquet': part }) });
    expect(await readAll(cwd, [name], { format: 'parquet', partitions: true })).toEqual([
      { n: 1.5, k: 'a' },
      { n: 2, k: 'a' },
    ]);
  });

  test('keeps apart the footers of Parquet members of one size', async () => {
    const part = (name) => Buffer.from(parquetWriteBuffer({ columnData: [{ name, data: [1.5], type: 'DOUBLE' }] }));
    const cwd = folder({ [name]: await archiveOf({ '0.parquet': part('a'), '1.parquet': part('b') }) });
    expect(await readAll(cwd, [name], { format: 'parquet' })).toEqual([{ a: 1.5 }, { b: 1.5 }]);
  });

  test('is refused when it is cut short', async () => {
    const archive = await archiveOf({ a: 'a\n'.repeat(100_000), b: 'b\n' });
    for (const kept of [archive.length >> 1, name === 'in.tar' ? archive.length - 2048 : archive.length - 1]) {
      const cwd = folder({ [name]: archive.subarray(0, kept) });
      expect((await failureOf(find(cwd, [name], LINES))).message).toMatch(/cut short|damaged/);
    }
  });
});

test("a tar's links are followed, and of two members with one name the later counts", async () => {
  const members = [
    ['./d/a', 'old\n'],
    ['d/a', 'new\n'],
    ['d/b', { type: 'symlink', linkname: 'a' }],
    ['hard', { type: 'link', linkname: './d/a' }],
    ['out', { type: 'symlink', linkname: '../d/a' }],
  ];
  const cwd = folder({ 'in.tar': await tarOf(members) });
  expect(await readAll(cwd, ['in.tar/d', 'in.tar/hard'], LINES)).toEqual(['new', 'new', 'new']);
  expect((await failureOf(find(cwd, ['in.tar'], LINES))).message).toMatch(/in.tar\/out: it is a link to no file/);
});

test("a zip's damaged, encrypted or oddly compressed member is refused by name", async () => {
  const damaged = zipOf({ a: 'a\n'.repeat(100_000) }, { method: 0 }).fill('b', 150_000, 150_001);
  const files = {
    'a.zip': damaged,
    'b.zip': zipOf({ a: 'a' }, { flags: 1 }),
    'c.zip': zipOf({ a: 'a' }, { method: 9 }),
  };
  const cause = async (name) => (await failureOf(readAll(folder(files), [name], LINES, 20_000))).message;
  expect(await cause('a.zip')).toMatch(/a.zip\/a: .*wrong checksum/);
  expect(await cause('b.zip')).toMatch(/b.zip\/a: it is encrypted/);
  expect(await cause('c.zip')).toMatch(/Deflate64/);
});

test('a file that is only named like an archive is read as it is', async () => {
  expect(await readAll(folder({ 'a.zip': 'a\n', 'b.tar.gz': gzipSync('b\n') }), ['.'], LINES)).toEqual(['a', 'b']);
});

test('reads in any order give the right bytes, and unpack them at most twice', async () => {
  const whole = Buffer.from(Uint32Array.from({ length: 5_000_000 }, (_, index) => index).buffer);
  const reads = fc.array(fc.tuple(fc.nat(20), fc.nat(999_999), fc.nat(2_000_000)), { maxLength: 12 });
  const property = fc.asyncProperty(reads, async (ranges) => {
    let starts = 0;
    const file = new UnpackedFile(async function* () {
      starts++;
      for (let at = 0; at < whole.length; at += 700_001) yield whole.subarray(at, at + 700_001);
    });
    for (const [millions, rest, length] of ranges) {
      const [target, at] = [Buffer.alloc(length), millions * 1e6 + rest];
      const count = await file.read(target, at);
      expect(target.subarray(0, count).equals(whole.subarray(at, at + length))).toBe(true);
    }
    await file.close();
    expect(starts).toBeLessThanOrEqual(2);
  });
  await fc.assert(property, { seed: 3, numRuns: 8 });
});
