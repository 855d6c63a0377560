import fc from 'fast-check';
import { Allotments, type Ask, NO_PERMITS } from '../../../services/lib/calls/allotments.js';

const NOTHING = { service: 'api', intervalMs: 0, concurrency: 0, wanted: 0, held: 0, pauseMs: 0, bookedMs: 0 };

function desk(inherited: number[] = []) {
  const ended = new Set<number>();
  const allotments = new Allotments((attempt) => !ended.has(attempt), inherited);
  let sequence = 0;
  const ask = (attempt: number, now: number, fields: Partial<Ask>) =>
    allotments.allot(attempt, { sequence: ++sequence, asks: [{ ...NOTHING, ...fields }], tallies: {} }, now).grants[0];
  return { allotments, ended, ask };
}

const busiestSecond = (times: number[]) =>
  Math.max(...times.map((start) => times.filter((at) => at >= start && at < start + 1000).length));

test('however attempts take turns, the calls use nine tenths of the rate and never pass it', () => {
  fc.assert(
    fc.property(fc.integer({ min: 2, max: 200 }), fc.infiniteStream(fc.nat(40)), (rate, random) => {
      const { ask } = desk();
      const starts: number[] = [];
      for (let now = 0; now < 5000; now += 1 + random.next().value) {
        const { startsMs } = ask(random.next().value % 7, now, { intervalMs: 1000 / rate, wanted: 100 });
        starts.push(...startsMs.map((ms) => now + ms));
      }
      expect(busiestSecond(starts)).toBeLessThanOrEqual(rate);
      expect(starts.length).toBeGreaterThanOrEqual(0.9 * 5 * rate);
    }),
    { seed: 14, numRuns: 25 },
  );
});

test('lanes that never hear of each other keep to the rate and the concurrency together', () => {
  const starts: number[] = [];
  let places = 0;
  for (let index = 0; index < 8; index++) {
    const request = (sequence: number, fields: Partial<Ask>) => ({
      sequence,
      asks: [{ ...NOTHING, ...fields }],
      tallies: {},
    });
    const lane = () => new Allotments(() => true, [], { index, count: 8 });
    const paced = lane();
    for (let now = 1.8e12, sequence = 1; sequence <= 200; now += 25, sequence++) {
      const [{ startsMs }] = paced.allot(1, request(sequence, { intervalMs: 50, wanted: 9 }), now).grants;
      starts.push(...startsMs.map((ms) => now + ms));
    }
    places += lane().allot(1, request(1, { concurrency: 20, wanted: 9 }), 0).grants[0].startsMs.length;
  }
  expect(busiestSecond(starts)).toBe(20);
  expect(starts.length).toBeGreaterThanOrEqual(90);
  expect(places).toBe(16);
});

test('the places of an attempt that succeeded are free at once, and those of one that died a little later', () => {
  const { allotments, ended, ask } = desk();
  const wants = { concurrency: 3, wanted: 2 };
  expect([1, 2, 3].map((attempt) => ask(attempt, 0, wants).startsMs.length)).toEqual([2, 1, 0]);
  ended.add(1).add(2);
  allotments.release(2);
  expect(ask(3, 10, wants).startsMs).toHaveLength(1);
  expect(ask(3, 2010, { ...wants, held: 1 }).startsMs).toHaveLength(2);
});

test('after a restart no permit is given until every attempt from before has been heard or is over', () => {
  const { allotments, ended, ask } = desk([1, 2, 3]);
  const wants = { intervalMs: 10, concurrency: 3, wanted: 5 };
  expect(ask(1, 0, { ...wants, held: 2, bookedMs: 70 }).startsMs).toEqual([]);
  allotments.holdsNothing(2);
  expect(ask(4, 10, wants).startsMs).toEqual([]);
  ended.add(3);
  expect(ask(4, 20, wants).startsMs).toEqual([50]);
});

test("one attempt's pause holds back all the others", () => {
  const { ask } = desk();
  ask(1, 0, { pauseMs: 1000 });
  expect(ask(2, 999, { wanted: 1 })).toEqual({ paused: true, startsMs: [] });
  expect(ask(2, 1000, { wanted: 1 })).toEqual({ paused: false, startsMs: [0] });
});

test('a request that was overtaken frees nothing', () => {
  const { allotments, ask } = desk();
  ask(1, 0, {});
  ask(1, 1, { concurrency: 1, wanted: 1 });
  expect(allotments.allot(1, { sequence: 1, asks: [NOTHING], tallies: {} }, 2)).toBe(NO_PERMITS);
  expect(ask(2, 3, { concurrency: 1, wanted: 1 }).startsMs).toEqual([]);
});
