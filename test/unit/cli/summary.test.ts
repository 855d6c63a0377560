import { describeSummary } from '../../../services/cli/summary.js';
import { hottestKeys } from '../../../services/plan/hot-keys.js';

const STEP = { round: 0, maps: 1, reducers: 0, recordsIn: 1000, bytesIn: 512, shuffledBytes: 0, recordsOut: 7 };

function linesOf(...steps) {
  return linesWith({}, steps);
}

function linesWith(fields, steps) {
  const summary = {
    ...fields,
    name: 'job',
    tasks: { map: 1, reduce: 0 },
    attempts: { total: 1, failed: 0, backups: 0 },
    outputs: [],
    badRecords: { count: 0, files: [] },
    counters: {},
    steps: steps.map((step) => ({ ...STEP, hotKeys: [], skew: 0, ms: 1500, ...step })),
  };
  return describeSummary(summary, undefined).split('\n').slice(2);
}

test('a stage has its time, and each operator its rows', () => {
  const operators = [
    { name: 'read.csv', at: 'job.ts:3', rowsIn: 1000, rowsOut: 1000 },
    { name: 'filter', at: 'job.ts:4', rowsIn: 1000, rowsOut: 7 },
  ];
  expect(linesOf({ name: 'stage 1', operators })).toEqual([
    '  stage  1,000 in (512 B), 7 out, in 1.5 s',
    '           read.csv  1,000 in  1,000 out  job.ts:3',
    '           filter    1,000 in      7 out  job.ts:4',
  ]);
});

test("a cluster's job says how much it read locally", () => {
  expect(linesWith({ localShare: 0.666 }, [{}]).at(-1)).toMatch(/locality +67% of the shuffled/);
});

test('every step is shown, and of one that repeats the last eight rounds', () => {
  const rounds = Array.from({ length: 11 }, (_, round) => ({ name: 'rank', round }));
  const lines = linesOf({ name: 'parse' }, ...rounds, { name: 'sort' });
  expect(lines).toHaveLength(11);
  expect([lines[0], lines[1], lines[10]].join('\n')).toMatch(/parse.*\n.*3 earlier rounds not shown.*\n.*sort/);
});

test.each([
  ['one key among many small ones', [[5000, 9, 8]], 10_000, 1, [5000]],
  ['the only key', [[500], []], 500, 1, [500]],
  [
    'a few keys of one size',
    [
      [2510, 2500],
      [2495, 2495],
    ],
    10_000,
    1,
    [],
  ],
  ['the common words of a text', [[600, 400, 300, 200, 100]], 10_000, 1, []],
  ['a small share that is still more than two tasks', [[500, 30], ...Array(99).fill([])], 10_000, 1, [500]],
  ['a key that every map has combined', [[64, 2]], 100, 64, []],
  ['a handful of values', [[6, 2]], 9, 1, []],
])('of %s, the hot ones are found', (_, tasks, pairs, maps, hot) => {
  const reduces = tasks.map((counts) => ({
    stats: { recordsIn: pairs / tasks.length },
    hotKeys: counts.map((values) => ({ key: 'k', values })),
  }));
  expect(hottestKeys(reduces, maps).flatMap((key) => (key.hot ? key.values : []))).toEqual(hot);
});
