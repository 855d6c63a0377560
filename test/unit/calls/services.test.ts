import { setTimeout as sleep } from 'node:timers/promises';
import { defineService } from 'millrace';
import { testJob } from 'millrace/testing';
import { hostSlot } from '../../../services/lib/calls/host.js';

beforeEach(() => hostSlot().defined.clear());

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);
const failing = (message: string, fields: object) => Object.assign(new Error(message), fields);

async function ask<Argument>(service: (argument: Argument) => Promise<unknown>, input: Argument[], maxBadRecords = 0) {
  const map = async (argument, { write }) => write({ answer: await service(argument) });
  const { records } = await testJob({ map, reducers: 0, output: 'jsonl' }, { input, maxBadRecords });
  return records.map((record) => (record as { answer: unknown }).answer);
}

test('with no concurrency given, a job fills every batch but its last', async () => {
  const sizes: number[] = [];
  const double = defineService({
    name: 'double',
    batch: 64,
    async call(numbers: number[]) {
      sizes.push(numbers.length);
      await sleep(sizes.length % 3);
      return Float64Array.from(numbers, (number) => 2 * number) as unknown as number[];
    },
  });
  expect(await ask(double, upTo(5000))).toEqual(upTo(5000).map((number) => 2 * number));
  expect(sizes).toEqual([...upTo(78).fill(64), 8]);
});

test('equal arguments are paid for once, however far apart, and each record gets an answer of its own', async () => {
  const asked: unknown[] = [];
  const list = defineService({ name: 'list', call: (pair: { a: number; b: number }) => (asked.push(pair), [pair.a]) });
  const input = upTo(600).map((index) => (index % 2 ? { a: index % 3, b: 0 } : { b: 0, a: index % 3 }));
  const answers = await ask(async (pair) => (await list(pair)).concat().length + (await list(pair)).push(0), input);
  expect(new Set(answers)).toEqual(new Set([3]));
  expect(asked).toHaveLength(3);
});

test('answers that cannot be stored are shared all the same, unless they were to be remembered', async () => {
  let calls = 0;
  const call = (path: string) => (calls++, new URL(path, 'https://example.org'));
  const link = defineService({ name: 'link', call });
  expect(
    await ask(
      async (path) => (await link(path)).pathname,
      upTo(99).map(() => 'a'),
    ),
  ).toHaveLength(99);
  expect(calls).toBe(1);
  await expect(ask(defineService({ name: 'link', remember: true, call }), ['a'], 1)).rejects.toThrow(
    'the service "link" cannot remember an answer: a value cannot be or hold an instance of URL',
  );
});

test('an Error in the place of an answer, and an argument that spoils its batch, fail their records alone', async () => {
  const echo = defineService({
    name: 'echo',
    batch: 16,
    call(numbers: number[]) {
      if (numbers.includes(5) || numbers.includes(6)) throw failing('too long', { retryable: false });
      return numbers.map((number) => (number === 20 ? new Error('unknown') : number));
    },
  });
  expect(await ask(echo, upTo(32), 3)).toEqual(upTo(32).filter((number) => ![5, 6, 20].includes(number)));
});

test('a call that times out is aborted and tried again', async () => {
  const signals: AbortSignal[] = [];
  const slow = defineService({
    name: 'slow',
    timeout: '20ms',
    call: (_: number, { signal }) => (signals.push(signal) === 1 ? new Promise(() => {}) : 'at last'),
  });
  expect(await ask(slow, [1])).toEqual(['at last']);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]);
});

test('retryAfterMs holds back the other calls too', async () => {
  let isOpen = false;
  let refused = 0;
  const guarded = defineService({
    name: 'guarded',
    concurrency: 1,
    call(number: number) {
      if (isOpen) return number;
      refused++;
      setTimeout(() => (isOpen = true), 50);
      throw failing('slow down', { retryAfterMs: 100 });
    },
  });
  expect(await ask(guarded, upTo(9))).toEqual(upTo(9));
  expect(refused).toBe(1);
});

test('when the retries run out the job fails, whatever the plugin catches and however many records may be bad', async () => {
  const down = defineService({ name: 'down', retries: 1, call: () => Promise.reject(new Error('no route')) });
  await expect(ask((number) => down(number).catch(() => 0), upTo(3), 100)).rejects.toThrow(
    /^a call to the service "down" failed 2 times\n {2}Error: no route/,
  );
});

test('a call that loses an answer fails the job at once', async () => {
  const lossy = defineService({ name: 'lossy', batch: 4, call: (numbers: number[]) => numbers.slice(1) });
  await expect(ask(lossy, upTo(4), 100)).rejects.toThrow('was given an array of 4, and returned an array of 3');
});

test('two services cannot share a name', async () => {
  await expect(ask((number) => defineService({ name: 'twin', call: () => number })(0), [1, 2])).rejects.toThrow(
    'two services are named "twin"',
  );
});

test('jobs that are tested side by side keep their calls apart', async () => {
  const picky = defineService({
    name: 'picky',
    retries: 0,
    call: async (text: string) => (text === 'bad' ? Promise.reject(new Error('no')) : sleep(30, text)),
  });
  const outcomes = await Promise.allSettled([ask(picky, ['good']), ask(picky, ['bad']), ask(picky, ['fine'])]);
  expect(outcomes).toMatchObject([{ value: ['good'] }, { status: 'rejected' }, { value: ['fine'] }]);
});

test.each([
  [{ rate: '20' }, `"rate" must be calls per s, m or h, such as '20/s', not '20'`],
  [{ rate: '0/s' }, '"rate" must be calls per'],
  [{ batch: 0 }, '"batch" must be a whole number from 1 to 10000, not 0'],
  [{ timeout: 'soon' }, '"timeout" must be milliseconds'],
  [{ retry: 3 }, '"retry" is not a field'],
  [{ name: '' }, '"name" must be text'],
])('%j is refused', (fields, message) => {
  expect(() => defineService({ name: 'api', call: () => 0, ...fields } as never)).toThrow(message);
});
