// What the random pipelines leave out: values that JSON lacks, empty inputs, and testJob.
import { count, countDistinct, desc, first, fold, from, input, list, max, mean, quantile, read, sum } from 'millrace';
import { testJob } from 'millrace/testing';

test('an aggregate of no rows gives one row, and of no groups none', async () => {
  const aggregates = {
    rows: count(),
    total: sum('a'),
    middle: quantile('a', 0.5),
    all: list('a'),
    kinds: countDistinct('a'),
  };
  expect(await from([]).aggregate(aggregates).collect()).toEqual([
    { rows: 0, total: null, middle: null, all: [], kinds: 0 },
  ]);
  expect(await from([]).groupBy('a').aggregate(aggregates).collect()).toEqual([]);
});

test('sums of bigints are exact', async () => {
  const rows = from([{ a: 2n ** 62n }, { a: 2n ** 62n }, { a: 1n }, { a: null }]);
  expect(await rows.aggregate({ total: sum('a'), most: max('a'), usual: mean('a') }).collect()).toEqual([
    { total: 2n ** 63n + 1n, most: 2n ** 62n, usual: 2 ** 63 / 3 },
  ]);
});

test('keys keep their types, and objects are equal whatever the order of their fields', async () => {
  const keys = [
    { x: 1, y: 2 },
    { y: 2, x: 1 },
    new Date(5),
    new Date(5),
    7n,
    7n,
    [1, 'a'],
    [1, 'a'],
    NaN,
    NaN,
    null,
    undefined,
  ];
  const groups = await from(keys.map((key) => ({ key })))
    .groupBy('key')
    .aggregate({ rows: count() })
    .collect();
  expect(groups).toHaveLength(6);
  expect(groups).toEqual(
    expect.arrayContaining(keys.filter((_, place) => place % 2 === 0).map((key) => ({ key, rows: 2 }))),
  );
});

test('a number and a bigint of the same value are one key', async () => {
  const rows = from([{ id: 1 }, { id: 1n }]);
  expect(await rows.groupBy('id').aggregate({ rows: count() }).collect()).toEqual([{ id: 1, rows: 2 }]);
  expect(await rows.aggregate({ ids: countDistinct('id') }).collect()).toEqual([{ ids: 1 }]);
  expect(
    await rows
      .join(from([{ id: 1n, name: 'a' }]), { on: 'id' })
      .select('name')
      .collect(),
  ).toHaveLength(2);
});

test('a group with one key gets its rows in order', async () => {
  const rows = from([1, 3, 2].map((at) => ({ user: 'a', at })));
  const times = rows
    .groupBy('user')
    .mapGroups((key, all) => [[key, [...all].map(({ at }) => at)]], { sortBy: [desc('at')] });
  expect(await times.collect()).toEqual([[{ user: 'a' }, [3, 2, 1]]]);
});

test('a fold may keep a Set, and finish it', async () => {
  const letters = fold({
    start: () => new Set(),
    add: (seen, { word }) => seen.add(word[0]),
    merge: (a, b) => new Set([...a, ...b]),
    finish: (seen) => [...seen].join(''),
  });
  const words = from([{ word: 'ab' }, { word: 'ac' }]).union(from([{ word: 'bc' }]));
  expect(await words.aggregate({ letters, word: first('word') }).collect()).toEqual([{ letters: 'ab', word: 'ab' }]);
});

test('rows need not be objects', async () => {
  const words = from(['b a', 'a c']).flatMap((line) => line.split(' '));
  expect(await words.distinct().sortBy().collect()).toEqual(['a', 'b', 'c']);
  const counts = words.groupBy({ word: (word) => word }).aggregate({ times: count() });
  expect(await counts.sortBy(desc('times')).limit(1).collect()).toEqual([{ word: 'a', times: 2 }]);
});

test("fields may have the names of Object's own members", async () => {
  const rows = from([JSON.parse('{"__proto__":1,"constructor":2}'), {}]);
  const groups = await rows
    .groupBy('__proto__', 'constructor')
    .aggregate({ toString: count() })
    .sortBy('constructor')
    .collect();
  expect(JSON.stringify(groups)).toBe(
    '[{"__proto__":null,"constructor":null,"toString":1},{"__proto__":1,"constructor":2,"toString":1}]',
  );
});

test('testJob takes records or files for each input, and gives rows and files', async () => {
  const pipeline = ({ params, now }) =>
    read
      .jsonl(input('orders'))
      .join(read.csv('users.csv', { types: { id: 'int32' } }), { on: 'id' })
      .extend({ note: () => `${params.note} ${now.getUTCFullYear()}` })
      .write.csv();
  const inputs = { orders: [{ id: 1 }, { id: 3 }], 'users.csv': 'id,name\n1,Ann\n2,Bo\n' };
  const { records, outputs } = await testJob(pipeline, { inputs, params: { note: 'in' }, now: new Date(0) });
  expect(records).toEqual([{ id: 1, name: 'Ann', note: 'in 1970' }]);
  expect(Object.values(outputs).join('')).toBe('id,name,note\n1,Ann,in 1970\n');
});

test('collect skips bad rows if it is told to, and otherwise names its option', async () => {
  const lengths = from(['ab', null, 'c']).map((text) => text!.length);
  await expect(lengths.collect()).rejects.toThrow('pass maxBadRecords');
  expect(await lengths.collect({ maxBadRecords: 1 })).toEqual([2, 1]);
});

test('testJob names the input that was meant', async () => {
  await expect(testJob(read.jsonl('logs/'), { inputs: { logs: [] } })).rejects.toThrow('Did you mean "logs/"?');
});
