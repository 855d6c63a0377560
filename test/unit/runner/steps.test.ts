import { testJob } from 'millrace/testing';

const lines = ({ outputs }) => Object.entries(outputs).map(([name, bytes]) => `${name}: ${bytes}`);
const sum = (a, b) => a + b;

test('a step reads the pairs, or the writes, of the step before, with their types and its counters', async () => {
  const { pairs } = await testJob(
    {
      steps: [
        { map: (line, { emit, count }) => (emit(line, 1n), count('lines')), combine: sum },
        { map: (pair, { write }) => write(new Map([[pair.key, pair.value]])), reducers: 0 },
        { map: (record, { emit, counters }) => emit([...record][0], counters.lines) },
      ],
    },
    { input: ['b', 'a', 'b'] },
  );
  expect(pairs).toEqual([
    { key: ['a', 1], value: 3 },
    { key: ['b', 2], value: 3 },
  ]);
});

test("a join's values come in the order of its map object", async () => {
  const job = {
    inputs: { orders: 'jsonl', names: 'csv' },
    steps: [
      { name: 'totals', map: { orders: ({ id, n }, { emit }) => emit(id, n) }, combine: sum },
      {
        map: {
          names: ({ id, name }, { emit }) => emit(id, name),
          totals: ({ key, value }, { emit }) => emit(key, value),
        },
        reduce: (_, values) => [...values].join(':'),
      },
    ],
  };
  const inputs = { orders: '{"id":"1","n":2}\n{"id":"1","n":3}\n', names: 'id,name\n1,Ada\n2,Bo\n' };
  expect(lines(await testJob(job, { inputs }))).toEqual(['mr-out-0: 1 Ada:5\n2 Bo\n']);
  await expect(testJob(job, { input: [] })).rejects.toThrow('{ inputs: { orders, names } }');
});

const halving = (max) => ({
  steps: [
    { map: (n, { emit }) => emit(`n${n}`, n) },
    {
      map({ key, value }, { emit, count, counters, task }) {
        if (value > 1) count('changed');
        count(`round ${task.round} saw ${counters.changed}`);
        emit(key, Math.ceil(value / 2));
      },
      reducers: 3,
      partition: () => 1,
      repeat: { while: 'changed', max },
    },
  ],
});

test('a last step repeats until its counter is 0, and still writes one file per reducer', async () => {
  const result = await testJob(halving(3), { input: [4, 2] });
  expect(lines(result)).toEqual(['mr-out-0: ', 'mr-out-1: n2 1\nn4 1\n', 'mr-out-2: ']);
  expect(result.counters).toEqual({ changed: 3, 'round 0 saw undefined': 2, 'round 1 saw 2': 2, 'round 2 saw 1': 2 });
});

test('passing max fails the job', async () => {
  await expect(testJob(halving(2), { input: [4] })).rejects.toThrow('did not settle in 2 rounds');
});

test("a repeating last step's writes come back as they were, and keep their folders in the result", async () => {
  const map = ({ key, value }, { write, count }) => {
    if (value < 2) count('more');
    write({ key, value: value + 1 }, `at-${value + 1}`);
  };
  const job = { map, reducers: 0, repeat: { while: 'more', max: 5 } };
  expect(lines(await testJob(job, { input: [{ key: 'k', value: 0 }] }))).toEqual([
    'at-3/mr-out-0: {"key":"k","value":3}\n',
  ]);
});

test('a step that repeats joins its own output, by name, with sources that it reads every round', async () => {
  const reach = {
    name: 'reach',
    map: { reach: ({ key }, { emit }) => emit(key, 'reached'), edges: ([from, to], { emit }) => emit(from, to) },
    reduce(node, values, { emit, count, task }) {
      const all = [...values];
      if (node === 1 || all[0] === 'reached') for (const to of all) if (to !== 'reached') emit(to);
      if (task.round < 2) count('more');
    },
    repeat: { while: 'more', max: 5 },
  };
  const edges = [1, 2, 3, 4].map((from) => [from, from + 1]);
  const { pairs } = await testJob({ inputs: { edges: 'jsonl' }, steps: [reach] }, { inputs: { edges } });
  expect(pairs.map(({ key }) => key)).toEqual([2, 3, 4]);
});

test('only the last step can write to a folder', async () => {
  const steps = [{ map: (line, { write }) => write(line, 'side'), reducers: 0 }, { map() {} }];
  await expect(testJob({ steps }, { input: ['a'] })).rejects.toThrow('only the last step can write to a folder');
});

test('a classic module gets whole files and arrays, and may be async', async () => {
  const classic = {
    [Symbol.toStringTag]: 'Module',
    map: async (name, contents) => [{ key: 'files', value: `${name}=${contents.length}` }],
    reduce: async (_, values) => `${values.length} ${values.join()}`,
  };
  expect(lines(await testJob(classic, { input: { b: 'x\ny\n', a: '' } }))).toEqual(['mr-out-0: files 2 b=4,a=0\n']);
  await expect(testJob({ ...classic, map: () => [['k', 'v']] }, { input: 'x' })).rejects.toThrow(
    "map must return an array of { key, value }, not one that holds [ 'k', 'v' ]",
  );
});
