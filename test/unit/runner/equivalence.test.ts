import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { definitionOf } from '../../../services/runner/load-plugin.js';
import { runInProcess, runSequentially, specOf } from './in-process.js';

const RUNS = Number(process.env.PROPERTY_RUNS ?? 60);
const SEED = Number(process.env.PROPERTY_SEED ?? 1);

const KEYS = [
  0,
  -0,
  7,
  7n,
  '7',
  '',
  'é',
  '\u{1F600}',
  '\uFFFD',
  'a\0',
  null,
  true,
  -1.5,
  2n ** 70n,
  new Date(5),
  ['a'],
];
const row = fc.tuple(fc.nat(KEYS.length - 1), fc.integer({ min: -3, max: 3 }), fc.string({ unit: 'grapheme' }));
const file = fc.array(fc.oneof({ arbitrary: row.map(JSON.stringify), weight: 9 }, fc.constant('{')), { maxLength: 25 });

const stepOptions = fc.record({
  tuples: fc.boolean(),
  grouped: fc.boolean(),
  order: fc.array(fc.constantFrom('asc', 'desc'), { maxLength: 2 }),
  partition: fc.constantFrom('hash', 'range', 'custom'),
  reducers: fc.integer({ min: 1, max: 4 }),
  combines: fc.boolean(),
  reduces: fc.constantFrom('no', 'all', 'first', 'async', 'write'),
  concurrency: fc.constantFrom(1, 1, 3),
  rounds: fc.constantFrom(1, 1, 1, 2),
});

const REDUCERS = {
  all: (_, values) => [...values].join('|'),
  first: (_, [first]) => first,
  async: async (_, values) => (await nextTurn(), [...values].reverse().join('|')),
  write: (key, values, { write }) => write({ key, value: [...values].join('|') }),
};

function stepOf({ tuples, grouped, order, partition, reducers, combines, reduces, concurrency, rounds }, padding) {
  const map = (record, { emit, count, task }) => {
    const [index, minor, text] = Array.isArray(record) ? record : [record.value.length % KEYS.length, 1, record.value];
    const key = tuples ? [KEYS[index], minor] : KEYS[index];
    emit(key, text.slice(0, 40).toWellFormed() + padding);
    if (minor > 0) emit(key, `${index}`);
    count('records', 0.5);
    if (task.round + 1 < rounds) count('again');
    if (minor === -3) throw new Error('a bad record');
  };
  return {
    map: concurrency === 1 ? map : async (...args) => (await nextTurn(), map(...args)),
    concurrency,
    order,
    reducers,
    groupBy: tuples && grouped ? 1 : undefined,
    partition: partition === 'custom' ? (key, count) => String(key).length % count : partition,
    // Associative, but not commutative: any change of order shows.
    combine: combines ? (a, b) => `${a}+${b}` : undefined,
    reduce: REDUCERS[reduces],
    repeat: rounds > 1 ? { while: 'again', max: rounds } : undefined,
  };
}

function comparable({ outputs, summary }) {
  const text = (files) => files.map(({ contents }) => contents.toString('latin1'));
  const result = outputs.filter(({ name }) => !name.startsWith('_'));
  return {
    names: result.map(({ name }) => name),
    contents: text(result),
    checksums: summary.outputs,
    badRecords: text(outputs.slice(result.length)).join(''),
    counters: summary.counters,
    steps: summary.steps.map(({ recordsIn, recordsOut, hotKeys }) => ({ recordsIn, recordsOut, hotKeys })),
  };
}

test(
  'any deterministic job gives the sequential result, at any split size, memory budget and number of slots',
  async () => {
    const world = fc.record({
      files: fc.array(file, { minLength: 1, maxLength: 3 }),
      steps: fc.array(stepOptions, { minLength: 1, maxLength: 2 }),
      output: fc.constantFrom('text', 'jsonl', { format: 'text', compression: 'gzip' }),
      skipsBadRecords: fc.boolean(),
      padding: fc.constantFrom('', 'x'.repeat(700)),
      parts: fc.integer({ min: 1, max: 6 }),
      memoryBytes: fc.constantFrom(4096, 65_536, 2 ** 20, 2 ** 28),
      slots: fc.integer({ min: 1, max: 3 }),
    });
    const property = fc.asyncProperty(world, async ({ files, steps, output, skipsBadRecords, padding, ...engine }) => {
      const job = definitionOf({
        default: { input: 'jsonl', output, steps: steps.map((step) => stepOf(step, padding)) },
      });
      const isKept = (line) => skipsBadRecords || (line !== '{' && JSON.parse(line)[1] !== -3);
      const contents = files.map((lines) => lines.filter(isKept).join('\n'));
      const spec = await specOf({ ...contents }, { maxBadRecords: skipsBadRecords ? 1000 : 0 });
      const expected = await runSequentially(job, spec);

      const largest = Math.max(contents.join('').length, ...expected.summary.steps.map(({ bytesIn }) => bytesIn), 1);
      const settings = {
        ...spec.settings,
        splitBytes: Math.ceil(largest / engine.parts),
        memoryBytes: engine.memoryBytes,
      };
      expect(comparable(await runInProcess(job, { ...spec, settings }, engine.slots))).toEqual(comparable(expected));
    });
    await fc.assert(property, {
      numRuns: RUNS,
      seed: SEED,
      interruptAfterTimeLimit: RUNS * 1500,
      markInterruptAsFailure: true,
    });
  },
  RUNS * 2000,
);

test('a combine on floats gives the same digits on both engines, and a plain sum but for rounding', async () => {
  const amounts = fc.array(fc.tuple(fc.nat(3), fc.integer({ min: 1, max: 999 })), { maxLength: 60 });
  const job = definitionOf({
    default: {
      input: 'jsonl',
      output: 'jsonl',
      map: ([key, n], { emit }) => emit(key, n / 10),
      combine: (a, b) => a + b,
    },
  });
  const property = fc.asyncProperty(
    fc.array(amounts, { minLength: 1, maxLength: 4 }),
    fc.integer({ min: 40, max: 900 }),
    async (files, splitBytes) => {
      const contents = files.map((rows) => rows.map((row) => JSON.stringify(row)).join('\n'));
      const spec = await specOf({ ...contents }, { splitBytes, reducers: 2 });
      const real = await runInProcess(job, spec, 2);
      expect(comparable(real)).toEqual(comparable(await runSequentially(job, spec)));

      const plain = {};
      for (const [key, n] of files.flat()) plain[key] = (plain[key] ?? 0) + n / 10;
      const lines = real.outputs.flatMap(({ contents }) => String(contents).split('\n').slice(0, -1));
      const sums = lines.map((line) => JSON.parse(line)).map(({ key, value }) => [key, expect.closeTo(value, 8)]);
      expect(plain).toEqual(Object.fromEntries(sums));
    },
  );
  const examples = [
    [
      [
        [[0, 1]],
        [
          [0, 2],
          [0, 3],
        ],
      ],
      40,
    ],
  ];
  await fc.assert(property, { numRuns: RUNS / 3, seed: SEED, examples });
});

test.each([
  ['the coordinator', runInProcess],
  ['the sequential engine', runSequentially],
])('two steps with 600 counters each are too many for %s', async (_, run) => {
  const step = (name) => ({
    map(_, { emit, count }) {
      for (let index = 0; index < 600; index++) count(name + index);
      emit('key', 1);
    },
  });
  const job = definitionOf({ default: { steps: [step('a'), step('b')] } });
  await expect(run(job, await specOf({ a: 'x' }))).rejects.toThrow('the job has more than 1,000 counters');
});
