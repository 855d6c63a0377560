import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { testJob } from 'millrace/testing';

const text = ({ outputs }) => Object.fromEntries(Object.entries(outputs).map(([name, bytes]) => [name, `${bytes}`]));
const MODES = [
  ['one call at a time', {}, {}],
  ['concurrency', { concurrency: 3 }, {}],
  ['an allowance of bad records', {}, { maxBadRecords: 1 }],
];

describe.each(MODES)('with %s', (_, fields, options) => {
  const run = (job, input = ['a']) => testJob({ ...job, ...fields }, { input, ...options });

  test.each([undefined, 0])('changing a pair after emit changes nothing (reducers: %p)', async (reducers) => {
    const map = (_, { emit }) => {
      const [key, value] = [['k', new Date(0)], { list: [1] }];
      emit(key, value);
      key[1].setTime(5);
      key.push('more');
      value.list.push(2);
    };
    expect((await run({ map, reducers })).pairs).toEqual([{ key: ['k', new Date(0)], value: { list: [1] } }]);
  });

  test('instances of classes are written as JSON sees them at the call', async () => {
    class Point {
      x = 1;
    }
    const map = (_, { write }) => {
      const record = { point: new Point(), url: new URL('file:///a') };
      write(record);
      record.point.x = 2;
      record.url.pathname = '/b';
    };
    expect(text(await run({ map, reducers: 0, output: 'jsonl' }))).toEqual({
      'mr-out-0.jsonl': '{"point":{"x":1},"url":"file:///a"}\n',
    });
  });

  test('setup and teardown surround each attempt, and can emit and count', async () => {
    const { pairs, counters } = await run({
      async setup({ stage, emit, count, file }) {
        count(`setup ${stage} ${file}`);
        emit('k', `${stage} setup`);
        return stage.toUpperCase();
      },
      map: async (line, { emit, state }) => emit('k', state + line),
      reduce: (_, values, { state }) => [state, ...values],
      teardown: async ({ emit, state }) => emit('k', `${state} teardown`),
    });
    expect(pairs.map(({ value }) => value)).toEqual([
      'reduce setup',
      ['REDUCE', 'map setup', 'MAPa', 'MAP teardown'],
      'REDUCE teardown',
    ]);
    expect(counters).toEqual({ 'setup map input': 1, 'setup reduce ': 1 });
  });

  test('an error of the output cannot be caught or skipped', async () => {
    const map = (_, { emit }) => {
      try {
        emit('two\nlines');
      } catch {
        // The task must fail all the same.
      }
    };
    await expect(run({ map, reducers: 0 })).rejects.toThrow(/the output format refused a record: .*jsonl/);
  });

  test.each(['combine', 'partition'])('an error in %s names it, and is no bad record', async (name) => {
    const broken = () => {
      throw new RangeError('broken');
    };
    const job = { map: (line, { emit }) => emit(line, 1), [name]: broken };
    await expect(run(job, ['a', 'a'])).rejects.toThrow(new RegExp(`^${name} failed.*\n  RangeError: broken`));
  });

  test('an effect after the task has ended is an error', async () => {
    let kept;
    await run({ map: (_, context) => void (kept = context), reducers: 0 });
    for (const effect of [kept.emit, kept.write, kept.count]) expect(() => effect('x')).toThrow(/after its task/);
  });
});

test('only a real promise is awaited', async () => {
  const thenable = { then: () => Promise.reject(new Error('awaited')) };
  const map = (line, { emit, state }) => (emit(line, state === thenable), thenable);
  expect((await testJob({ setup: () => thenable, map }, { input: ['a'] })).pairs).toEqual([{ key: 'a', value: true }]);
});

test('teardown runs after a failure, with the signal aborted, and its own error does not hide the first', async () => {
  const seen = [];
  const job = {
    map: () => Promise.reject(new Error('first')),
    teardown({ signal }) {
      seen.push(signal.aborted);
      throw new Error('second');
    },
  };
  await expect(testJob(job, { input: ['a'] })).rejects.toThrow('Error: first');
  expect(seen).toEqual([true]);
});

test.each(['setup', 'teardown'])('an error in %s names it', async (name) => {
  const job = { map() {}, [name]: () => Promise.reject(new Error('no', { cause: 'because' })) };
  await expect(testJob(job, { input: [] })).rejects.toThrow(
    new RegExp(`^${name} failed in map task 0\n  Error: no\n.*Caused by 'because' was thrown`, 's'),
  );
});

test('the signal is aborted, and the scratch folder is removed, once the attempt is over', async () => {
  let kept;
  const map = (_, context) => {
    kept = context;
    expect([context.signal.aborted, existsSync(context.task.scratch)]).toEqual([false, true]);
  };
  await testJob({ map }, { input: ['a'] });
  expect([kept.signal.aborted, existsSync(kept.task.scratch)]).toEqual([true, false]);
});

test('names that an object inherits are ordinary names', async () => {
  const map = (_, { count, emit, params }) => {
    count('constructor', 0.5);
    emit('k', [params.__proto__, typeof params.constructor]);
  };
  const next = ({ value }, { emit, counters }) => emit('k', [...value, counters.constructor, typeof counters.toString]);
  const params = JSON.parse('{"__proto__":"p"}');
  const { pairs } = await testJob({ steps: [{ map }, { map: next }] }, { input: ['a'], params });
  expect(pairs[0].value).toEqual(['p', 'undefined', 0.5, 'undefined']);
});

test('values can be read once, has no length, and need not be read to its end', async () => {
  const run = (reduce) =>
    testJob({ map: (line, { emit }) => emit(line[0], line), reduce }, { input: ['a1', 'a2', 'b'] });
  await expect(run((_, values) => [...values, ...values])).rejects.toThrow(/reduce failed on key 'a'\n.*only once/);
  await expect(run((_, values) => values.length)).rejects.toThrow(/has no length/);
  expect(text(await run(async (_, [first]) => first))).toEqual({ 'mr-out-0': 'a a1\nb b\n' });
});

test('concurrency keeps that many calls in flight, across files, and applies their effects in input order', async () => {
  const input = Object.fromEntries(Array.from({ length: 12 }, (_, index) => [`f${index}`, `${index}`]));
  let [running, most] = [0, 0];
  const map = async (contents, context) => {
    most = Math.max(most, ++running);
    await sleep(Number(contents) % 4 === 0 ? 20 : 1);
    running--;
    context.write(context.file);
  };
  const { records } = await testJob({ input: 'file', concurrency: 4, reducers: 0, map }, { input });
  expect({ records, most }).toEqual({ records: Object.keys(input), most: 4 });
});

test('with concurrency, the failure named is the first in input order', async () => {
  const map = async (line) => {
    await sleep(line === 'slow' ? 20 : 0);
    if (line !== 'fine') throw new Error(line);
  };
  await expect(testJob({ concurrency: 4, map }, { input: 'fine\nslow\nquick\n' })).rejects.toThrow(
    /^map failed on input, line 2\n {2}Error: slow/,
  );
});

test.each([
  [({ emit }) => emit({ a: 1 }), {}, /key/],
  [({ emit }) => emit(undefined), { reducers: 0 }, /key/],
  [({ emit }) => emit('k', () => {}), {}, /function/],
  [({ emit }) => emit('k'), { groupBy: 1 }, /groupBy/],
  [({ emit }) => emit('k'), { partition: () => 7 }, /partition must return a whole number from 0 to 0, not 7/],
  [({ emit }) => (emit('k', 1), emit('k', 1)), { combine: () => () => {} }, /^[^\n]*function[^\n]*$/],
  [({ write }) => write('x'), {}, /write was called in the map stage.*reducers: 0/s],
  [({ count }) => count('n', NaN), {}, /"n" takes finite numbers, not NaN/],
  [({ count }) => count('__proto__'), {}, /cannot be named "__proto__"/],
  [({ count }) => count(7), {}, /counter's name must be text/],
  [({ count }) => count('n'.repeat(257)), {}, /longer than 256 characters/],
  [({ count }) => Array.from({ length: 1001 }, (_, n) => count(`c${n}`)), {}, /more than 1,000 counters/],
  [({ write }) => Array.from({ length: 10_001 }, (_, n) => write('', `f${n}`)), { reducers: 0 }, /10,000 output/],
])('misuse %# of the context says what is wrong', async (use, fields, message) => {
  await expect(testJob({ map: (_, context) => use(context), ...fields }, { input: ['a'] })).rejects.toThrow(message);
});

test('write puts records in sub-folders, and leaves no empty file beside them', async () => {
  const job = { reducers: 0, map: (line, { write }) => write(line, `day=${line[0]}/é`) };
  expect(text(await testJob(job, { input: ['2a', '1b', '2c'] }))).toEqual({
    'day=1/é/mr-out-0': '1b\n',
    'day=2/é/mr-out-0': '2a\n2c\n',
  });
});

const UNSAFE = ['..', 'a/../../b', '/a', 'a//b', '', '.', 'a\\b', 'a\0', '\ud800', '_SUCCESS', 'mr-out-0', null, 7];

test.each([...UNSAFE, 'x'.repeat(256)])('the folder %p is refused', async (folder) => {
  const job = { reducers: 0, map: (line, { write }) => write(line, folder) };
  await expect(testJob(job, { input: ['a'] })).rejects.toThrow('cannot be an output folder');
});
