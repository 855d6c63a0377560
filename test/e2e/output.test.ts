import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { testJob } from 'millrace/testing';
import { folder, mr } from '../support/mr.js';

const BY_DAY = `export default {
  input: 'jsonl',
  output: 'csv',
  reducers: 0,
  map: ({ day, ...row }, { write }) => write(row, 'day=' + day),
};`;
const jsonl = (...rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join('');
const summaryOf = (cwd: string) => JSON.parse(readFileSync(`${cwd}/out/_SUCCESS`, 'utf8'));
const textsOf = (cwd: string) =>
  Object.fromEntries(summaryOf(cwd).outputs.map(({ name }) => [name, readFileSync(`${cwd}/out/${name}`, 'utf8')]));

test('a nightly job replaces its own day, on any engine, and is refused another schema', async () => {
  const cwd = folder({
    'job.mjs': BY_DAY,
    first: jsonl({ day: 1, a: 1 }, { day: 2, b: 2 }),
    second: jsonl({ day: 2, a: 3, b: 4 }),
    third: jsonl({ day: 3, a: 5, b: 6 }),
    other: jsonl({ day: 4, c: 7 }),
  });
  const night = (command: string, input: string) =>
    mr([command, 'job.mjs', input, '-o', 'out', '--overwrite-partitions', '--json'], { cwd });
  expect((await night('run', 'first')).code).toBe(0);
  expect(JSON.parse((await night('run', 'second')).stdout).outputs).toEqual(summaryOf(cwd).outputs);
  expect((await night('sequential', 'third')).code).toBe(0);
  expect((await night('run', 'other')).stderr).toMatch(/schema differs .* column 1 is "a" there, and "c" in/);
  expect(textsOf(cwd)).toEqual({
    'day=1/mr-out-0.csv': 'a,b\n1,\n',
    'day=2/mr-out-0.csv': 'a,b\n3,4\n',
    'day=3/mr-out-0.csv': 'a,b\n5,6\n',
  });
  expect(readdirSync(`${cwd}/out`)).toEqual(['_SUCCESS', 'day=1', 'day=2', 'day=3']);
});

test('--incremental updates the result of an edited plugin, and not that of a namesake', async () => {
  const cwd = folder({ 'job.mjs': BY_DAY, 'other/job.mjs': BY_DAY, in: jsonl({ day: 1, a: 1 }, { day: 2, a: 2 }) });
  const update = (plugin: string) => mr(['run', plugin, 'in', '-o', 'out', '--incremental'], { cwd });
  expect((await update('job.mjs')).code).toBe(0);
  const { ino, ctimeMs } = statSync(`${cwd}/out/day=1/mr-out-0.csv`);
  writeFileSync(`${cwd}/job.mjs`, BY_DAY.replace('write(row,', 'write({ a: row.a ** 2 },'));
  expect((await update('job.mjs')).code).toBe(0);
  expect(textsOf(cwd)).toEqual({ 'day=1/mr-out-0.csv': 'a\n1\n', 'day=2/mr-out-0.csv': 'a\n4\n' });
  expect(statSync(`${cwd}/out/day=1/mr-out-0.csv`)).toMatchObject({ ino, ctimeMs });
  expect(await update('other/job.mjs')).toMatchObject({ code: 2, stderr: expect.stringContaining('another plugin') });
});

test('CSV on stdout has one header, even one with a line break', async () => {
  const job = "export default { input: 'jsonl', output: 'csv', reducers: 0, map: (row, { write }) => write(row) };";
  const cwd = folder({ 'job.mjs': job, in: jsonl({ 'a\nb': 1 }, { cccc: 2 }) });
  const { stdout } = await mr(['run', 'job.mjs', 'in', '--split-size', '11'], { cwd });
  expect(stdout).toBe('"a\nb",cccc\n1,\n,2\n');
});

test.each([
  ['a folder name over the limit', (_, { write }) => write('x', 'd'.repeat(256)), /longer than 255 bytes/],
  ['a key over the limit in a job with no reducers', (_, { emit }) => emit('k'.repeat(2 ** 24 + 1)), /key/],
])('%s fails the job, and is not skipped as a bad record', (_, map, message) =>
  expect(testJob({ map, reducers: 0 }, { input: 'line\n', maxBadRecords: 9 })).rejects.toMatchObject({
    failure: { code: 'limit-exceeded', message: expect.stringMatching(message) },
  }),
);

test('a value that does not fit is refused with its column and its key', () => {
  const job = {
    output: { format: 'parquet', types: { n: 'int32' } },
    map: (word, { emit }) => emit(word, 1),
    reduce: (word, _, { write }) => write({ n: word === 'pear' ? 1.5 : 1 }),
  };
  return expect(testJob(job, { input: 'fig\npear\n' })).rejects.toThrow(/column "n" takes 32-bit .* key 'pear'/);
});
