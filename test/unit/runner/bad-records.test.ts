import { setTimeout as sleep } from 'node:timers/promises';
import { testJob } from 'millrace/testing';

const input = { 'a.jsonl': '{"n":1}\n\n{"n":\n{"n":2,"bad":true}\n{"n":3}\n' };

function map({ n, bad }, { emit, count }) {
  emit(n);
  count('seen');
  if (bad) throw new RangeError('too bad');
}

test('by default the first bad record fails the job, and its place and cause are named', async () => {
  await expect(testJob({ input: 'jsonl', map }, { input })).rejects.toThrow(
    /^cannot read a.jsonl, line 3: .*JSON.*\n.*--max-bad-records/,
  );
  await expect(testJob({ input: 'jsonl', map }, { input: '{"n":1}\n{"n":2,"bad":true}' })).rejects.toThrow(
    /^map failed on input, line 2\n {2}RangeError: too bad\n {4}at map \(test\/unit\/runner\/bad-records.test.ts:\d+:\d+\)\n/,
  );
});

test.each([
  ['synchronous', { map }],
  ['async', { map: async (...args) => map(...args) }],
  [
    'concurrent',
    { map: (record, context) => sleep(10 - record.n * 3).then(() => map(record, context)), concurrency: 4 },
  ],
  ['map-only', { map, reducers: 0 }],
  ['setup-bound', { setup: (context) => context, map: async (record, { state }) => map(await record, state) }],
])('a %s job skips bad records with all that they did, and saves them', async (_, job) => {
  const result = await testJob({ input: 'jsonl', ...job }, { input, maxBadRecords: 2 });
  expect(result).toMatchObject({ pairs: [{ key: 1 }, { key: 3 }], counters: { seen: 2 }, badRecords: 2 });
  const saved = `${result.outputs['_bad-records/step-0-map-0.jsonl']}`.trimEnd().split('\n');
  expect(saved.map((line) => JSON.parse(line))).toEqual([
    { file: 'a.jsonl', line: 3, error: expect.stringContaining('JSON'), text: '{"n":' },
    { file: 'a.jsonl', line: 4, error: 'RangeError: too bad', text: '{"n":2,"bad":true}' },
  ]);
});

test('one more than the allowance fails the job, within a task or across tasks', async () => {
  await expect(testJob({ input: 'jsonl', map }, { input, maxBadRecords: 1 })).rejects.toThrow(
    'more bad records than --max-bad-records allows (1); map failed on a.jsonl, line 4',
  );
  const job = { input: 'jsonl', map, filePerTask: true };
  await expect(testJob(job, { input: { a: '{', b: '{' }, maxBadRecords: 1 })).rejects.toThrow(
    'the job met 2 bad records, and may skip only 1',
  );
});

test('a refused key, value or folder makes its record a bad one', async () => {
  const options = { input: ['good', 'bad'], maxBadRecords: 1 };
  const jobs = [
    { map: (line, { emit }) => (emit(line), line === 'bad' && emit({})) },
    { map: (line, { emit }) => (emit(line), line === 'bad' && emit('k', Symbol())) },
    { map: (line, { emit, write }) => (emit(line), line === 'bad' && write(line, '..')), reducers: 0 },
  ];
  for (const job of jobs)
    expect(await testJob(job, options)).toMatchObject({ pairs: [{ key: 'good' }], badRecords: 1 });
});

test('a limit is not a bad record', async () => {
  const map = (_, { emit }) => emit('k'.repeat(17 * 1024 * 1024));
  await expect(testJob({ map }, { input: 'a\n', maxBadRecords: 5 })).rejects.toThrow(
    'a key is larger than the limit of 16 MiB (in map on input, line 1)',
  );
});

test('a bad record is saved once, though the sample for range partitions meets it too', async () => {
  const job = { input: 'jsonl', map, partition: 'range', reducers: 2 };
  expect(await testJob(job, { input, maxBadRecords: 2 })).toMatchObject({ badRecords: 2, counters: { seen: 2 } });
});
