import { setTimeout as sleep } from 'node:timers/promises';
import { count, defineService, from } from 'millrace';
import { hostSlot } from '../../../services/lib/calls/host.js';

beforeEach(() => hostSlot().defined.clear());

const upTo = (length: number) => Array.from({ length }, (_, index) => index);

function adder(name: string, batch: number) {
  const sizes: number[] = [];
  const call = (numbers: number[]) =>
    sleep(
      sizes.push(numbers.length) % 3,
      numbers.map((number) => number + 1),
    );
  return { sizes, add: defineService({ name, batch, call }) };
}

test('two services in a row each fill their batches, and the rows keep their order', async () => {
  const [first, second] = [adder('first', 10), adder('second', 50)];
  const rows = from([0, 1]).flatMap((half) => upTo(4000).map((number) => 4000 * half + number));
  const added = rows.mapAsync((number) => first.add(number)).mapAsync((number) => second.add(number));
  expect(await added.collect()).toEqual(upTo(8000).map((number) => number + 2));
  expect([first.sizes.length, second.sizes.length]).toEqual([800, 160]);
});

test('a service fills its batches after a grouping, and a sort after it pays for no sample', async () => {
  const { sizes, add } = adder('add', 20);
  const groups = from(upTo(300))
    .groupBy({ key: (number) => number % 100 })
    .aggregate({ rows: count() });
  const sorted = groups.mapAsync(({ key }) => add(key)).sortBy((number) => number);
  expect(await sorted.collect()).toEqual(upTo(100).map((number) => number + 1));
  expect(sizes).toEqual(upTo(5).fill(20));
});

test('a limit pays only for the rows that it keeps', async () => {
  const { sizes, add } = adder('add', 20);
  expect(
    await from(upTo(999))
      .mapAsync((number) => add(number))
      .limit(3)
      .collect(),
  ).toEqual([1, 2, 3]);
  expect(sizes).toEqual([3]);
});

test('once a row has failed, no later one is started', async () => {
  let started = 0;
  const failing = async (number: number) => {
    started++;
    await sleep(1);
    if (number === 0) throw new Error('a typo');
  };
  await expect(from(upTo(999)).mapAsync(failing, { concurrency: 4 }).collect()).rejects.toThrow('a typo');
  expect(started).toBe(4);
});
