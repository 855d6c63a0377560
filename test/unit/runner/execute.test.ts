import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { executeAssignment } from '../../../services/runner/execute.js';
import { definitionOf } from '../../../services/runner/load-plugin.js';
import { jobProgram } from '../../../services/task/program.js';
import { assignmentOf, runInProcess, specOf } from './in-process.js';

const define = (job) => definitionOf({ default: job });
const execute = (job, assignment) => executeAssignment(assignment, { program: jobProgram(define(job)) });
const copy = (line, { write }) => write(line);

test.each([
  ['millrace', 10, 'mr-out-3'],
  ['millrace', 11, 'mr-out-03'],
  ['hadoop', 11, 'part-00003'],
])('in the %s layout, task 3 of %d stages %s under its attempt', async (layout, maps, name) => {
  const assignment = await assignmentOf({ a: 'x\ny' }, { attemptId: 9, index: 3, plan: { layout, maps } });
  const { result } = await execute({ map: copy }, assignment);
  const checksum = `crc32:${crc32('x\ny\n').toString(16).padStart(8, '0')}`;
  expect(result.outputs).toEqual([{ name, staged: '9-0', bytes: 4, checksum }]);
  expect(result.stats).toEqual({ recordsIn: 2, bytesIn: 3, recordsOut: 2, bytesOut: 4 });
  expect(readFileSync(join(assignment.plan.staging, '9-0'), 'utf8')).toBe('x\ny\n');
});

test('a failed attempt leaves nothing in the staging folder', async () => {
  const assignment = await assignmentOf({ a: 'x\n!\n!' }, {}, { maxBadRecords: 1 });
  const map = (line, { write }) => write(line, line === '!' ? '..' : line);
  expect(await execute({ map }, assignment)).toMatchObject({ ok: false, failure: { code: 'bad-record' } });
  expect(readdirSync(assignment.plan.staging)).toEqual([]);
});

describe.each([0, 5])("the engine's own errors are not caught or skipped (%d bad records allowed)", (maxBadRecords) => {
  const swallowing = (use) => (line, context) => {
    try {
      use(line, context);
    } catch {
      // The task must fail all the same.
    }
  };

  test('a spill that cannot be written', async () => {
    const assignment = await assignmentOf(
      { a: 'x' },
      { plan: { reducers: 1, shuffles: [{ node: 0, partitions: 1, partition: 'hash' }] } },
      { maxBadRecords, memoryBytes: 2 ** 20 },
    );
    assignment.segmentPath = join(assignment.plan.staging, 'segment');
    rmSync(assignment.scratch, { recursive: true });
    const map = swallowing((line, { emit }) => emit(line, line.repeat(2 ** 20)));
    expect(await execute({ map }, assignment)).toMatchObject({ ok: false, failure: { code: 'storage-error' } });
  });

  test('an output file that cannot be made', async () => {
    const assignment = await assignmentOf({ a: 'x' }, {}, { maxBadRecords });
    const setup = () => rmSync(assignment.plan.staging, { recursive: true });
    const map = swallowing((line, { write }) => write(line, 'folder'));
    expect(await execute({ setup, map }, assignment)).toMatchObject({ ok: false, failure: { code: 'storage-error' } });
  });
});

test("the command line's input options apply where the plugin sets none", async () => {
  const read = { delimiter: '|', skipRows: 2, encoding: 'latin1' };
  const spec = await specOf({ a: Buffer.from('title\nk|v\n\xe9|1\n', 'latin1') }, { read });
  const { outputs } = await runInProcess(
    define({ input: { format: 'csv', skipRows: 1 }, map: copy, reducers: 0 }),
    spec,
  );
  expect(`${outputs[0].contents}`).toBe('{"k":"é","v":"1"}\n');
});

test('--reducers 0 is refused for a plugin that reduces', async () => {
  const spec = await specOf({ a: 'x' }, { reducers: 0 });
  await expect(runInProcess(define({ map() {}, reduce() {} }), spec)).rejects.toThrow('--reducers 0 cannot be used');
});

const numbers = (count) => Array.from({ length: count }, (_, n) => `${n}\n`).join('');

test.each([1, 4])('under --sample, map sees only the first records (concurrency %d)', async (concurrency) => {
  const seen = new Set();
  const map = (line, { emit }) => void (seen.add(line), emit(line));
  const spec = await specOf({ a: 'x\ny', b: numbers(5000), c: 'z' }, { sampleRecords: 3 });
  const { outputs } = await runInProcess(define({ map, concurrency, partition: 'range', reducers: 2 }), spec);
  expect([...seen]).toEqual(['x', 'y', '0']);
  expect(outputs.map(({ contents }) => contents).join('')).toBe('0\nx\ny\n');
});

test('range partitions of sorted input come out even, from a sample of about 20,000 records', async () => {
  let calls = 0;
  const map = (line, { emit }) => void (calls++, emit(Number(line)));
  const job = define({ map, partition: 'range', reducers: 4 });
  const { outputs } = await runInProcess(job, await specOf({ a: numbers(100_000) }));
  expect(outputs.map(({ contents }) => contents).join('')).toBe(numbers(100_000));
  expect(Math.round((calls - 100_000) / 1000)).toBe(20);
  for (const { contents } of outputs) expect(Math.abs(`${contents}`.split('\n').length - 25_000)).toBeLessThan(5000);
});

test.each([
  ['sorting', { a: 'k\nk' }],
  ['merging', { a: 'k', b: 'k' }],
])("a value that combine returns while %s, and that cannot be stored, is the plugin's fault", async (_, files) => {
  const job = define({ filePerTask: true, map: (line, { emit }) => emit(line, 1), combine: () => Promise.resolve(2) });
  await expect(runInProcess(job, await specOf(files))).rejects.toMatchObject({
    failure: { code: 'plugin-error', message: expect.stringContaining('Promise'), detail: '' },
  });
});

test('blocks are not counted as records', async () => {
  const { result } = await execute({ input: 'blocks', map() {} }, await assignmentOf({ a: 'x\ny\n' }));
  expect(result.stats).toMatchObject({ recordsIn: 0, bytesIn: 4 });
});
