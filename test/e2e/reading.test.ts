// What users see of the readers. test/unit/formats tries the same kinds of input at every cut.
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { folder, mr, resultLines, summaryOf } from '../support/mr.js';

const counting = (input, key) => `export default {
  input: '${input}',
  map: (record, { emit }) => emit(${key}, 1),
  combine: (a, b) => a + b,
};`;

async function count(plugin, files, args, stdin?) {
  const cwd = folder({ 'job.mjs': plugin, ...files });
  const { code, stderr } = await mr(['run', 'job.mjs', '--slots', '1', '-o', 'out', ...args], { cwd, stdin });
  return { cwd, code, stderr, lines: code === 0 ? resultLines(join(cwd, 'out')) : undefined };
}

test('lines come from CRLF files, joined gzip files, awkward names and standard input', async () => {
  const files = {
    'in/crlf': 'a\r\nb\r\nc\r\n',
    'in/joined.gz': Buffer.concat([gzipSync('a\n'), gzipSync('d\n')]),
    'in/_passed-over': 'no\n',
    'in/_named': 'e\n',
    '[a].txt': 'f\n',
    'a.txt': 'no\n',
  };
  const args = ['--split-size', '2', 'in', 'in/_named', '[a].txt', '-'];
  expect(await count(counting('lines', 'record'), files, args, gzipSync('g\n'))).toMatchObject({
    lines: ['a 2', 'b 1', 'c 1', 'd 1', 'e 1', 'f 1', 'g 1'],
  });
});

test('CSV files with byte order marks, CRLF and quoted line breaks give their rows once', async () => {
  const files = { 'a.csv': '\ufeffk,v\r\n1,x\r\n', 'b.csv': '\ufeffk,v\n1,x\n2,"x\n3,y"\n' };
  const plugin = counting('csv', '[record.k, record.v]');
  expect(await count(plugin, files, ['--split-size', '2', '*.csv'])).toMatchObject({
    lines: ['["1","x"] 2', '["2","x\\n3,y"] 1'],
  });
});

test('JSONL keeps a raw U+2028, and ids beyond 2^53 apart', async () => {
  const input = '{"id":9007199254740992}\n{"id":9007199254740993}\n{"id":"a\u2028b"}\n';
  expect(await count(counting('jsonl', 'record.id'), { input }, ['input'])).toMatchObject({
    lines: ['9007199254740992 1', '9007199254740993 1', 'a\u2028b 1'],
  });
});

test('Latin-1 fails with the file, the line and the flag, and the flag mends it', async () => {
  const files = { 'old.txt': Buffer.from('a\n\xe9\n\xe8\n', 'latin1') };
  const plugin = counting('lines', 'record');
  expect(await count(plugin, files, ['old.txt'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/old\.txt, line 2[^]*--encoding/),
  });
  expect((await count(plugin, files, ['old.txt', '--encoding', 'latin1'])).lines).toEqual(['a 1', 'è 1', 'é 1']);
});

test('a gzip file that is cut short fails the job, even if bad records may be skipped', async () => {
  const files = { 'cut.gz': gzipSync('a\nb\n').subarray(0, -6) };
  expect(await count(counting('lines', 'record'), files, ['cut.gz', '--max-bad-records', '9'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('cut.gz: the gzip file is cut short'),
  });
});

test("a job reads an earlier job's result, without the records that it skipped", async () => {
  const first = await count(counting('jsonl', 'record'), { input: '"a"\nbad\n"a"\n' }, [
    'input',
    '--max-bad-records',
    '1',
  ]);
  expect((await count(counting('lines', 'record'), {}, [join(first.cwd, 'out')])).lines).toEqual(['a 2 1']);
});

test('a range sort of compressed files that are in order already gives files of even size', async () => {
  const sorting = `export default {
    partition: 'range',
    reducers: 4,
    map: (line, { emit }) => emit(line),
  };`;
  const part = (from, count) =>
    Array.from({ length: count }, (_, n) => `${1e6 + from + n}${'.'.repeat(20)}\n`).join('');
  const files = {
    'in/a.gz': gzipSync(part(0, 200_000)),
    'in/b': gzipSync(part(200_000, 200_000)),
    'in/c': part(400_000, 200_000),
  };
  const { cwd, lines } = await count(sorting, files, ['in']);
  expect(lines).toHaveLength(600_000);
  const sizes = summaryOf(join(cwd, 'out')).outputs.map(({ bytes }) => bytes);
  expect(Math.max(...sizes) / Math.min(...sizes)).toBeLessThan(1.2);
});

test('what mr schema prints is the input of a job, whatever the names in the file', async () => {
  const files = { 'in/day=2026-03-04/a.csv': 'it\'s "`a`";__proto__;price\nx\u2028y;1;4,50\n' };
  const { stdout } = await mr(['schema', 'in'], { cwd: folder(files) });
  const job = `export default { input: ${stdout}, reducers: 0, output: 'jsonl', map: (row, { write }) => write(Object.entries(row)) };`;
  const { lines } = await count(job, files, ['in']);
  expect(JSON.parse(lines[0])).toEqual([
    ['it\'s "`a`"', 'x\u2028y'],
    ['__proto__', 1],
    ['price', 4.5],
    ['day', '2026-03-04T00:00:00.000Z'],
  ]);
});
