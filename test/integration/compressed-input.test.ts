// Reads what the real programs write: zstd, xz, bzip2, lz4, zip, tar, and Hadoop's codecs through Spark.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from '../support/mr.js';
import { python } from '../support/peers.js';
import { failureOf } from '../unit/formats/in-memory.js';
import { readAll, readWithPaths } from '../unit/formats/on-disk.js';

const LINES = { format: 'lines' };
const lines = (count) =>
  Array.from({ length: count }, (_, n) => `${n} ${(Math.imul(n, 2654435761) >>> 0).toString(36).repeat(n % 9)}`);
const text = (count) => `${lines(count).join('\n')}\n`;
const sh = (cwd, command) => execFileSync('sh', ['-ec', command], { cwd, stdio: 'pipe' });

test.each([
  'zstd -1 <in',
  'zstd --long=27 <in',
  'zstd -c --no-check in',
  'xz -1 --block-size=100000 -T2 <in',
  'xz -9 --check=crc32 <in',
  'xz -0 --check=none <in',
  'bzip2 -9 <in',
  'bzip2 -1 <in',
  'lz4 <in',
  'lz4 -c -B4 -BD --content-size in',
])('%s', async (command) => {
  const cwd = folder({ in: text(60_000) });
  sh(cwd, `${command} >once; cat once once >twice`);
  expect((await readAll(cwd, ['twice'], LINES)).join() === [lines(60_000), lines(60_000)].join()).toBe(true);
});

test.each(['zstd', 'xz', 'bzip2', 'lz4', 'gzip'])('%s of nothing', async (program) => {
  const cwd = folder();
  sh(cwd, `${program} </dev/null >in`);
  expect(await readAll(cwd, ['in'], LINES)).toEqual([]);
});

test.each([
  ['zstd --long=28', /window of more than 128 MiB/],
  ['xz --lzma2=preset=0,dict=96MiB', /dictionary over 64 MiB/],
  ['xz --check=sha256', /check/],
  ['xz --delta --lzma2', /filter/],
])('%s is refused with the reason', async (command, reason) => {
  const cwd = folder();
  sh(cwd, `echo a | ${command} >in`);
  expect((await failureOf(readAll(cwd, ['in'], LINES))).message).toMatch(reason);
});

test.each([
  ['a.zip', 'zip -qr a.zip d'],
  ['a.zip', 'zip -qr -fz -Z bzip2 a.zip d'],
  ['a.zip', 'zip -qr - d | cat >a.zip'],
  ['a.tar', 'tar -cf a.tar --format=gnu d'],
  ['a.tar.zst', 'tar -caf a.tar.zst --format=pax d/z d/e d/big d/empty'],
  ['a.tar.xz', 'XZ_OPT=-0 tar -caf a.tar.xz ./d'],
])('%s from %s is its folder', async (name, command) => {
  const files = { 'd/z': text(300_000), [`d/e/${'å'.repeat(70)}`]: text(10), 'd/big': text(20_000), 'd/empty': '' };
  const cwd = folder(files);
  sh(cwd, command);
  const [packed, plain] = [await readWithPaths(cwd, [name], LINES, 3e6), await readWithPaths(cwd, ['d'], LINES)];
  expect(packed.join('\n').replaceAll(`${name}/`, '') === plain.join('\n')).toBe(true);
});

test("Spark's parts in each of Hadoop's codecs, and its partition folders", async () => {
  const cwd = folder({ in: `${text(30_000)}${'long '.repeat(200_000)}\n` });
  const write = `
from pyspark.sql import SparkSession
spark = SparkSession.builder.master('local[1]').config('spark.ui.enabled', 'false').getOrCreate()
for codec in ['deflate', 'snappy', 'lz4', 'bzip2']:
    spark.read.text('in').coalesce(1).write.text(codec, compression=codec)
    spark.read.text('in').limit(0).write.text('empty-' + codec, compression=codec)
spark.sql("select * from values (1, 'a/b=c: 5%'), (2, null), (3, 'é+') as t(id, _key)").write.partitionBy('_key').parquet('table')
`;
  python(cwd, write);
  for (const codec of ['deflate', 'snappy', 'lz4', 'bzip2']) {
    const read = await readAll(cwd, [codec, `empty-${codec}`], LINES);
    expect([codec, `${read.join('\n')}\n` === readFileSync(join(cwd, 'in'), 'utf8')]).toEqual([codec, true]);
  }
  const rows = await readAll(cwd, ['table'], { format: 'parquet', partitions: true });
  expect(rows.sort((a, b) => a.id - b.id).map(({ _key }) => _key)).toEqual(['a/b=c: 5%', null, 'é+']);
});
