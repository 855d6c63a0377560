// The fixtures are GRAIN through `zstd -19`, `xz -1`, `bzip2 -1` and `lz4 -9 -B4 -BD -BX`.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { deflateSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import lz4 from 'lz4js';
import snappy from 'snappyjs';
import { codecOf, unpacked } from '../../../services/lib/formats/compression/codecs.js';
import { folder, ROOT } from '../../support/mr.js';
import { failureOf } from './in-memory.js';
import { readAll, tarOf, zipOf } from './on-disk.js';

const LINES = Array.from({ length: 9000 }, (_, index) => 'wheat '.repeat(index % 40) + (index % 7));
const GRAIN = Buffer.from(LINES.map((line) => `${line}\n`).join(''));
const fixture = (extension) => readFileSync(join(ROOT, `test/fixtures/compressed/grain.${extension}`));
const size = ({ length }) => Buffer.from(Uint32Array.of(length).buffer).reverse();

/** Two blocks, of which the second has two pieces. */
function hadoopFramed(compress) {
  const piece = (from, to) => ((packed) => [size(packed), packed])(compress(GRAIN.subarray(from, to)));
  const rest = GRAIN.subarray(1000);
  return Buffer.concat([size({ length: 1000 }), ...piece(0, 1000), size(rest), ...piece(1000, 9000), ...piece(9000)]);
}

function lz4Block(bytes) {
  const block = new Uint8Array(lz4.compressBound(bytes.length));
  return block.subarray(0, lz4.compressBlock(bytes, block, 0, bytes.length, new Uint32Array(2 ** 16)));
}

const CHECKSUMMED = {
  'a.gz': gzipSync(GRAIN),
  'a.deflate': deflateSync(GRAIN),
  'a.zst': fixture('zst'),
  'a.xz': fixture('xz'),
  'a.bz2': fixture('bz2'),
  'framed.lz4': fixture('lz4'),
};
const FILES = { ...CHECKSUMMED, 'a.snappy': hadoopFramed(snappy.compress), 'a.lz4': hadoopFramed(lz4Block) };

function unpack(name, bytes, chunkBytes = Infinity) {
  async function* chunks() {
    for (let at = 0; at < bytes.length; at += chunkBytes) yield bytes.subarray(at, at + chunkBytes);
  }
  return buffer(unpacked(codecOf(name, FILES[name] ?? bytes), chunks(), { path: name, bytes: bytes.length }));
}

describe.each(Object.keys(FILES))('%s', (name) => {
  const packed = FILES[name];

  test('gives its lines once, however it is split', async () => {
    const cwd = folder({ [name]: packed, unnamed: packed });
    expect(await readAll(cwd, [name], { format: 'lines' })).toEqual(LINES);
    if (/gz|zst|xz|bz2|framed/.test(name))
      expect(await readAll(cwd, ['unnamed'], { format: 'lines' }, 300)).toEqual(LINES);
  });

  test('is read to its end when files were joined, wherever its chunks end', async () => {
    for (const chunkBytes of [7, packed.length, Infinity]) {
      const contents = await unpack(name, Buffer.concat([packed, packed]), chunkBytes);
      expect(contents.equals(Buffer.concat([GRAIN, GRAIN]))).toBe(true);
    }
  });

  test('can be read twice at once', async () => {
    const both = await Promise.all([unpack(name, packed, 100), unpack(name, packed, 33)]);
    expect(both.map((contents) => contents.equals(GRAIN))).toEqual([true, true]);
  });

  test('is refused when it is cut short', async () => {
    for (const kept of [12, packed.length >> 1, packed.length - 1]) {
      expect((await failureOf(unpack(name, packed.subarray(0, kept)))).message).toMatch(/file is cut short/);
    }
  });

  test('with a flipped bit, ends, and gives no wrong bytes if it has a checksum', async () => {
    const flips = fc.asyncProperty(fc.nat(packed.length - 1), fc.nat(7), async (at, bit) => {
      const damaged = Buffer.from(packed);
      damaged[at] ^= 1 << bit;
      const outcome = await unpack(name, damaged).catch((error) => error);
      if (!Buffer.isBuffer(outcome)) expect(outcome.failure?.code ?? outcome).toBe('bad-record');
      else if (name in CHECKSUMMED) expect(outcome.equals(GRAIN)).toBe(true);
    });
    await fc.assert(flips, { seed: 1, numRuns: 15 });
  });
});

test("Snappy's own framing is read, and its checksums are checked", async () => {
  // The CRC-32C of 123456789 is e3069283, which is c78ab0e5 when masked.
  const framed = Buffer.from('\xff\x06\0\0sNaPpY\x01\x0d\0\0\xe5\xb0\x8a\xc7123456789', 'latin1');
  expect(String(await unpack('a.sz', framed))).toBe('123456789');
  expect((await failureOf(unpack('a.sz', framed.fill('0', 20, 21)))).message).toMatch(/wrong checksum/);
});

test("plain text under a codec's name is text, and Hadoop's empty part has no lines", async () => {
  const cwd = folder({ 'a.snappy': 'x\n', 'b.lz4': 'y\n', 'c.deflate': 'x z\n', 'd.snappy': Buffer.alloc(4) });
  expect(await readAll(cwd, ['.'], { format: 'lines' })).toEqual(['x', 'y', 'x z']);
});

test("raw bytes have only gzip undone, nothing with compression 'none', and everything with 'auto'", async () => {
  const zip = zipOf({ a: 'a' });
  const cwd = folder({ 'a.gz': FILES['a.gz'], 'b.zst': FILES['a.zst'], 'c.zip': zip });
  const sizes = async (compression) =>
    (await readAll(cwd, ['.'], { format: 'file', encoding: 'bytes', compression })).map(({ length }) => length);
  expect(await sizes(undefined)).toEqual([GRAIN.length, FILES['a.zst'].length, zip.length]);
  expect(await sizes('none')).toEqual([FILES['a.gz'].length, FILES['a.zst'].length, zip.length]);
  expect(await sizes('auto')).toEqual([GRAIN.length, GRAIN.length, zip.length]);
});

const POINTER = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 12\n`;

test.each([
  ['csv', POINTER, /Git LFS pointer/],
  ['parquet', POINTER, /Git LFS pointer/],
  ['lines', gzipSync(gzipSync('a\n')), /gzipped twice/],
  ['jsonl', gzipSync(FILES['a.zst']), /twice, with zstd and then gzip/],
  ['csv', 'PAR1\x15\x04', /Parquet file/],
  ['parquet', gzipSync('PAR1\x15\x04'), /gzip as a whole/],
  ['csv', zipOf({ '[Content_Types].xml': '', 'xl/workbook.xml': '' }), /Excel/],
  ['jsonl', '\n<!DOCTYPE html>\n', /HTML page/],
  ['parquet', 'Obj\x01\x04', /Avro/],
])('as %s, case %# is refused for what it is', async (format, contents, cause) => {
  expect((await failureOf(readAll(folder({ in: contents }), ['in'], { format }))).message).toMatch(cause);
});

test('text that only looks like a signature is read', async () => {
  const starts = ['PAR1,PAR2', 'PK,name', 'BZh9,a', 'ORC,ELF', 'SEQ,N', '<html>', 'version 1'];
  const cwd = folder(Object.fromEntries(starts.map((start, index) => [index, `${start}\n`])));
  expect(await readAll(cwd, ['.'], { format: 'lines' })).toEqual(starts);
});

test('an archive inside another is refused, not read as text', async () => {
  const cwd = folder({ 'a.zip': zipOf({ 'b.tar': await tarOf({ c: 'c\n' }) }) });
  expect((await failureOf(readAll(cwd, ['a.zip'], { format: 'lines' }))).message).toMatch(/a.zip\/b.tar: it is a tar/);
});

test("bzip2's randomised blocks, which Hadoop writes for repetitive text, are read", async () => {
  const packed = readFileSync(join(ROOT, 'test/fixtures/compressed/randomised.bz2'));
  expect(packed[14] >> 7).toBe(1);
  expect(String(await unpack('part.bz2', packed)) === 'chaff\n'.repeat(50_000)).toBe(true);
});

test('a bzip2 block may hold the bits of the mark that starts a block', async () => {
  // A block lists the bytes that it uses as a bitmap, and that of these bytes is the mark.
  const used = [...(0x314159265359).toString(2).padStart(48, '0')].flatMap((bit, at) => (bit === '1' ? 48 + at : []));
  const packed = readFileSync(join(ROOT, 'test/fixtures/compressed/false-mark.bz2'));
  expect([...(await unpack('part.bz2', packed))]).toEqual(used);
});
