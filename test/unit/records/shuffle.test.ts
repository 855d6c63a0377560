import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { GroupReader } from '../../../services/lib/records/group-reader.js';
import { decodeKey, encodeKey } from '../../../services/lib/records/key-codec.js';
import { MapOutput } from '../../../services/lib/records/map-output.js';
import { partitionOf } from './partition-of.js';
import { readIndex, verifySegment } from '../../../services/lib/records/segment.js';
import { folder } from '../../support/mr.js';
import { compareKeys, key, SEEDED, text } from './arbitraries.js';

const HASH = { kind: 'hash' };

/** Runs each list of pairs as a map task. */
function shuffle(maps, { grouping = { order: [] }, reducers = 1, memoryBytes = 1 << 20 } = {}) {
  const options = { grouping, partitioning: HASH, reducers, memoryBytes, scratch: folder(), onProgress() {} };
  const segments = maps.map((pairs, index) => {
    const output = new MapOutput(options);
    for (const [key, value] of pairs) output.emit(key, value);
    const path = join(options.scratch, `segment-${index}`);
    return { path, mapAttempt: index + 1, ...MapOutput.finish([output], path) };
  });
  const open = async (partition = 0) => {
    const located = segments.map(async (segment) => ({ ...segment, ...(await readIndex(segment.path))[partition] }));
    return new GroupReader(await Promise.all(located), options);
  };
  return { segments, open, scratch: options.scratch };
}

function groupsOf(reader) {
  const groups = [];
  while (reader.nextGroup()) groups.push([reader.key(), [...reader.values()]]);
  reader.close();
  return groups;
}

function obviousGroups(pairs, { order, groupBy, combine }) {
  const groups = [];
  let last;
  for (const [key, value] of pairs.toSorted(([a], [b]) => compareKeys(a, b, order))) {
    const group = decodeKey(encodeKey(groupBy ? key.slice(0, groupBy) : key));
    if (groups.length === 0 || compareKeys(groups.at(-1)[0], group) !== 0) groups.push([group, []]);
    const values = groups.at(-1)[1];
    values.push(combine && values.length > 0 && compareKeys(last, key) === 0 ? combine(values.pop(), value) : value);
    last = key;
  }
  return groups;
}

test('any pairs, in any memory, come out sorted, grouped and in input order', async () => {
  const job = fc.record({
    keys: fc.array(fc.tuple(key, key), { minLength: 1, maxLength: 40, size: 'max' }),
    picks: fc.array(fc.array(fc.nat(), { maxLength: 300, size: 'max' }), { maxLength: 5 }),
    order: fc.array(fc.constantFrom('asc', 'desc'), { maxLength: 2 }),
    groupBy: fc.constantFrom(undefined, 1),
    combine: fc.constantFrom(undefined, (a, b) => `${a},${b}`),
    reducers: fc.integer({ min: 1, max: 3 }),
    memoryBytes: fc.constantFrom(16_000, 1 << 20),
  });
  await fc.assert(
    fc.asyncProperty(job, async ({ keys, picks, reducers, memoryBytes, ...grouping }) => {
      let serial = 0;
      const maps = picks.map((list) =>
        list.map((pick) => [[keys[pick % keys.length][0], keys[(pick >> 8) % keys.length][1]], serial++]),
      );
      const { open, scratch } = shuffle(maps, { grouping, reducers, memoryBytes });
      for (let partition = 0; partition < reducers; partition++) {
        const pairs = maps.flat().filter(([key]) => partitionOf(key, grouping, HASH, reducers) === partition);
        expect(groupsOf(await open(partition))).toEqual(obviousGroups(pairs, grouping));
      }
      expect(readdirSync(scratch)).toHaveLength(maps.length);
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('runs of many blocks merge in order, wherever their keys part', async () => {
  const tail = fc.string({ unit: fc.constantFrom('a', 'b', '\0', 'é'), maxLength: 4 });
  // The merge's codes reach 378 bytes into a key.
  const shared = fc.oneof(fc.nat(8), fc.integer({ min: 370, max: 385 }), fc.constant(900));
  const word = fc.tuple(shared, tail).map(([length, tail]) => 'a'.repeat(length) + tail);
  const pair = fc.tuple(word, fc.constantFrom(0, 0, 0, 30_000));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.array(pair, { maxLength: 40, size: 'max' }), { maxLength: 9 }), async (lists) => {
      let serial = 0;
      const maps = lists.map((list) => list.map(([key, padding]) => [key, `${serial++}${' '.repeat(padding)}`]));
      expect(groupsOf(await shuffle(maps).open())).toEqual(obviousGroups(maps.flat(), { order: [] }));
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('combined values may be numbers, short arrays of them or anything else, and change between these', async () => {
  const number = fc.oneof(fc.integer(), fc.double(), fc.constantFrom(-0, NaN, Infinity));
  const value = fc.oneof(
    number,
    fc.tuple(number, number),
    fc.array(number, { maxLength: 10, size: 'max' }),
    fc.tuple(number, fc.constantFrom('1', null, 1n, [1])),
  );
  const shared = Object.freeze([7, 7]);
  const combines = {
    first: (a) => a,
    last: (_, b) => b,
    constant: () => shared,
    appendInPlace: (a, b) => {
      const list = Array.isArray(a) ? a : [a];
      list.push(...(Array.isArray(b) ? b : [b]));
      return list;
    },
  };
  const job = fc.record({
    pairs: fc.array(fc.tuple(fc.nat(30), value), { maxLength: 200, size: 'max' }),
    name: fc.constantFrom(...Object.keys(combines)),
    memoryBytes: fc.constantFrom(16_000, 1 << 20),
  });
  await fc.assert(
    fc.asyncProperty(job, async ({ pairs, name, memoryBytes }) => {
      const grouping = { order: [], combine: combines[name] };
      const groups = groupsOf(await shuffle([pairs], { grouping, memoryBytes }).open());
      const copies = pairs.map(([key, value]) => [key, Array.isArray(value) ? [...value] : value]);
      expect(groups).toEqual(obviousGroups(copies, grouping));
    }),
    { ...SEEDED, numRuns: 120 },
  );
});

test('a combined value that keeps growing is spilled, and loses nothing', async () => {
  const pairs = Array.from({ length: 20_000 }, (_, index) => ['all', [`item ${index}`]]);
  let longest = 0;
  const combine = (a, b) => ((longest = Math.max(longest, a.length)), a.push(...b), a);
  const output = new MapOutput({
    ...{ grouping: { order: [], combine }, partitioning: HASH, reducers: 1 },
    ...{ memoryBytes: 1 << 20, scratch: folder(), onProgress() {} },
  });
  for (const [key, value] of pairs) output.emit(key, value);
  expect(longest).toBeLessThan(6000);
  const [[, [items]]] = groupsOf(await shuffle([pairs], { grouping: { order: [], combine } }).open());
  expect(items).toEqual(pairs.map(([, [item]]) => item));
});

test('keys that stop being combined on the map side are still combined in order', async () => {
  const pairs = Array.from({ length: 90_000 }, (_, index) => [index % 80_000, `${index};`]);
  const reader = await shuffle([pairs], {
    grouping: { order: [], combine: (a, b) => a + b },
    memoryBytes: 1 << 27,
  }).open();
  const groups = groupsOf(reader);
  expect(groups).toHaveLength(80_000);
  expect(
    groups.filter(([key, values]) => values.join() !== `${key};${key < 10_000 ? `${key + 80_000};` : ''}`),
  ).toEqual([]);
});

test('text lines that skip decoding equal the decoded keys', async () => {
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(text, fc.constant('a\rb'), fc.integer())), async (keys) => {
      const reader = await shuffle([keys.map((key) => [key])]).open();
      const seen = [];
      reader.copyTextLines(
        (lines) =>
          seen.push(
            ...Buffer.from(lines)
              .toString()
              .split(/[\r\n]/)
              .slice(0, -1),
          ),
        (key) => seen.push(key),
      );
      reader.close();
      expect(seen).toEqual(keys.toSorted(compareKeys));
    }),
    { ...SEEDED, numRuns: 80 },
  );
});

test('the hottest keys count emitted values, also after combining', async () => {
  const pairs = [...'abacabad'].map((letter) => [letter, 1]);
  const reader = await shuffle([pairs, pairs], { grouping: { order: [], combine: (a, b) => a + b } }).open();
  groupsOf(reader);
  expect(reader.hotKeys().slice(0, 2)).toEqual([
    { key: 'a', values: 8 },
    { key: 'b', values: 4 },
  ]);
});

test('values can be read once, and only during their own group', async () => {
  const reader = await shuffle([
    [
      ['a', 1],
      ['a', 2],
      ['b', 3],
    ],
  ]).open();
  reader.nextGroup();
  const [once, late] = [reader.values(), reader.values()];
  expect(once[Symbol.iterator]().next().value).toBe(1);
  expect(() => [...once]).toThrow(/only once/);
  expect(() => once.length).toThrow(/not an array/);
  reader.nextGroup();
  expect(() => [...late]).toThrow(/own reduce call/);
  expect([...reader.values()]).toEqual([3]);
  reader.close();
});

test('the digest follows the pairs', () => {
  const [first, same, other] = shuffle([[['a', 1]], [['a', 1]], [['a', 2]]]).segments.map(({ digest }) => digest);
  expect(same).toBe(first);
  expect(other).not.toBe(first);
});

test('any flipped byte or lost end of a segment is found', async () => {
  const [{ path, digest }] = shuffle(
    [
      [
        ['a', 1],
        ['b', 'two'],
      ],
    ],
    { reducers: 2 },
  ).segments;
  const whole = readFileSync(path);
  expect(await verifySegment(path)).toBe(digest);
  for (let at = 0; at < whole.length; at++) {
    for (const damaged of [whole.map((byte, index) => (index === at ? byte ^ 1 : byte)), whole.subarray(0, at)]) {
      writeFileSync(path, damaged);
      expect(await verifySegment(path)).toBeUndefined();
    }
  }
});

test('a lost segment names its map attempt', async () => {
  const { segments, open } = shuffle([[['a', 1]], [['b', 2]]]);
  const reader = await open();
  rmSync(segments[1].path);
  expect(() => reader.nextGroup()).toThrow(
    expect.objectContaining({ failure: expect.objectContaining({ code: 'segment-lost', mapAttempts: [2] }) }),
  );
  reader.close();
});
