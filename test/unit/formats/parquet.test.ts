import fc from 'fast-check';
import { failureOf, read, write, writeRecords } from './in-memory.js';

const inGroups = (groups, options = {}) =>
  write({ format: 'parquet', ...options }, (writer) => {
    for (const rows of groups) {
      rows.forEach((row) => writer.record(row));
      writer.flush();
    }
  });

test('any row groups come back once, with their row numbers, however the file is cut', async () => {
  const row = fc.record(
    {
      text: fc.option(fc.string({ unit: 'grapheme' })),
      number: fc.option(fc.double()),
      id: fc.option(fc.bigInt(2n ** 53n, 2n ** 63n - 1n)),
      flag: fc.option(fc.boolean()),
      when: fc.option(fc.date({ noInvalidDate: true })),
      nested: fc.option(fc.record({ ids: fc.array(fc.bigInt(2n ** 53n, 2n ** 70n)) })),
    },
    { noNullPrototype: true },
  );
  const groups = fc.array(fc.array(row, { maxLength: 5 }), { maxLength: 4 });
  const compressions = fc.constantFrom(undefined, 'gzip');
  const cuts = fc.integer({ min: 300, max: 3000 });
  const property = fc.asyncProperty(groups, compressions, cuts, async (groups, compression, splitBytes) => {
    const found = await read(await inGroups(groups, { compression }), 'parquet', { splitBytes, located: true });
    expect(found).toEqual(groups.flat().map((row, index) => [index + 1, row]));
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
});

test("a column's type may first show in a later row group", async () => {
  const rows = [
    { a: null, b: null, c: null },
    { a: 1.5, b: true, c: [1] },
  ];
  expect(await read(await inGroups([[rows[0]], [rows[1]]]), 'parquet')).toEqual(rows);
});

test('small and huge ids share a column exactly', async () => {
  const rows = [{ id: 1 }, { id: 2n ** 53n + 1n }, { id: 3 }];
  expect(await read(await writeRecords('parquet', rows), 'parquet')).toEqual(rows);
});

test('equal rows share no Date, bytes or JSON value, so a change to one stays there', async () => {
  const make = () => ({ day: new Date(0), at: new Date(5), bytes: Uint8Array.of(1), json: { list: [1] } });
  const types = { day: 'date', at: 'timestamp', bytes: 'bytes', json: 'json' };
  const rows = await read(await inGroups([Array.from({ length: 400 }, make)], { types }), 'parquet');
  for (const { day, at, bytes, json } of rows) {
    day.setUTCDate(day.getUTCDate() + 30);
    at.setTime(at.getTime() + 1);
    bytes[0] += 1;
    json.list.push(2);
  }
  const changed = rows.map(({ day, at, bytes, json }) => `${day.toISOString()} ${+at} ${bytes[0]} ${json.list}`);
  expect(new Set(changed)).toEqual(new Set(['1970-01-31T00:00:00.000Z 6 2 1,2']));
});

test('a row is copied when it is written', async () => {
  const row = { bytes: Uint8Array.of(255), list: [1] };
  const file = await write('parquet', (writer) => (writer.record(row), row.bytes.fill(0), row.list.pop()));
  const [{ bytes, list }] = await read(file, 'parquet');
  expect([[...bytes], list]).toEqual([[255], [1]]);
});

test.each([
  [[{ a: 1 }, { a: 'x' }], /"a" holds both numbers and strings/],
  [[{ a: 0.5 }, { a: 2n ** 60n }], /both fractions and integers/],
  [[{ a: 2n ** 63n }], /64-bit/],
  [[{ a: new Map() }], /Map/],
  [['line'], /must be an object/],
])('what a column cannot hold is an error (%#)', (rows, message) =>
  expect(writeRecords('parquet', rows)).rejects.toThrow(message),
);

test('only the chosen columns are read, and a missing one is named', async () => {
  const file = await write('parquet', (writer) => writer.pair('k', 1));
  expect(await read(file, { format: 'parquet', columns: ['value'] })).toEqual([{ value: 1 }]);
  expect(await failureOf(read(file, { format: 'parquet', columns: ['v'] }))).toMatchObject({
    message: expect.stringContaining('no column "v"'),
    hint: 'It has key, value.',
  });
});

test('a file of another kind, or one cut short, is named', async () => {
  const file = await writeRecords('parquet', [{ a: 1 }]);
  expect((await failureOf(read('a,b\n', 'parquet'))).message).toMatch(/in\.dat: it is not a Parquet file/);
  expect((await failureOf(read(file.subarray(0, -6), 'parquet'))).message).toMatch(/in\.dat: it is damaged/);
  expect((await failureOf(read(file, 'lines'))).hint).toMatch(/'parquet'/);
});
