// The reader's short cuts against the plain way: all rows with no options, then converted and filtered one by one.
import fc from 'fast-check';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { valueConverter } from '../../../services/lib/formats/types/convert.js';
import { parseColumns } from '../../../services/lib/job/column-types.js';
import { read } from './in-memory.js';

const DAY_MS = 86_400_000;
const SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const int64s = fc.oneof(fc.bigInt(-9n, 9n), fc.bigInt(-SAFE, SAFE), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n));
const texts = fc.oneof(
  fc.constantFrom('', ' ', 'NA', '12', '1.5', 'true', '2026-03-04'),
  fc.string({ unit: 'grapheme' }),
);

/** By the writer's name for a type: its values, and the types that a reader may ask for. */
const KINDS = {
  BOOLEAN: [fc.boolean(), ['boolean', 'string', 'int32']],
  INT32: [fc.integer(), ['int32', 'int64', 'number', 'bigint', 'string', 'float32', 'decimal(9,2)', 'timestamp']],
  INT64: [int64s, ['int32', 'int64', 'number', 'bigint', 'string', 'json', 'timestamp']],
  DOUBLE: [fc.oneof(fc.double({ noNaN: true }), fc.integer()), ['number', 'int64', 'float32', 'string']],
  STRING: [texts, ['string', 'int32', 'number', 'boolean', 'date', 'json']],
  TIMESTAMP: [fc.nat(9).map((halves) => new Date((halves * DAY_MS) / 2)), ['timestamp', 'date', 'number']],
} as const;

/** Rows pick from a few values or many, so that columns come with and without a dictionary. */
const columnOf = (name: string, rows: number) =>
  fc.constantFrom(...Object.keys(KINDS)).chain((type) =>
    fc
      .record({
        values: fc.array(KINDS[type][0], { minLength: 1, maxLength: 30 }),
        picks: fc.array(fc.nat(999), { minLength: rows, maxLength: rows }),
        nullEvery: fc.constantFrom(1, 3, 40, Infinity),
        wanted: fc.tuple(fc.constantFrom(...KINDS[type][1]), fc.constantFrom('', '!')),
        isPlain: fc.boolean(),
      })
      .map(({ values, picks, nullEvery, wanted, isPlain }) => ({
        name,
        type,
        encoding: isPlain ? 'PLAIN' : undefined,
        data: picks.map((pick) => ((pick + 1) % nullEvery === 0 ? null : values[pick % values.length])),
        wanted: wanted.join(''),
      })),
  );

const tables = fc.integer({ min: 1, max: 120 }).chain((rows) =>
  fc.record({
    columnData: fc.tuple(columnOf('a', rows), columnOf('b', rows), columnOf('c', rows)),
    rowGroupSize: fc.constantFrom(7, 50, 1000),
    pageSize: fc.constantFrom(20, 200, 2 ** 20),
    codec: fc.constantFrom('SNAPPY', 'UNCOMPRESSED'),
  }),
);
const cuts = fc.record({ splitBytes: fc.constantFrom(900, Infinity) });

const fileOf = (table) => Buffer.from(parquetWriteBuffer(table));
const exact = (value) => (typeof value === 'bigint' && value >= -SAFE && value <= SAFE ? Number(value) : value);
const rowsOf = ({ columnData }) =>
  columnData[0].data.map((_, row) => Object.fromEntries(columnData.map(({ name, data }) => [name, exact(data[row])])));
const demandOf = (names: string[], tests = []) => ({
  fields: new Map(names.map((name) => [name, 'all'])),
  shareable: new Set(names),
  tests,
});
const holds = (property) => fc.assert(property, { seed: 15, numRuns: 120 });

test("another writer's file gives its rows, or the fields in use", () =>
  holds(
    fc.asyncProperty(tables, cuts, async (table, cut) => {
      const [file, rows] = [fileOf(table), rowsOf(table)];
      expect(await read(file, 'parquet', cut)).toEqual(rows);
      const some = await read(file, { format: 'parquet', demand: demandOf(['c', 'a']) }, cut);
      expect(some).toEqual(rows.map(({ a, c }) => ({ a, c })));
    }),
  ));

test('types give each row the values, or the fault, that converting it alone does', () =>
  holds(
    fc.asyncProperty(tables, fc.constantFrom([], ['NA']), fc.boolean(), async (table, nulls, shares) => {
      const types = Object.fromEntries(table.columnData.map(({ name, wanted }) => [name, wanted]));
      const converters = parseColumns(types).map((column) => [column.name, valueConverter(column, { nulls })] as const);
      const expected = rowsOf(table).map((row, index) => {
        try {
          return Object.fromEntries(converters.map(([name, convert]) => [name, convert(row[name])]));
        } catch ({ message }) {
          return expect.objectContaining({ bad: message, at: index + 1 });
        }
      });
      const demand = shares ? demandOf(['a', 'b', 'c']) : undefined;
      expect(await read(fileOf(table), { format: 'parquet', types, nulls, demand })).toEqual(expected);
    }),
  ));

test('tests that run before the other columns are read drop only rows that the code would drop', () =>
  holds(
    fc.asyncProperty(tables, cuts, fc.nat(119), async (table, cut, pick) => {
      const rows = rowsOf(table);
      const { a, b } = rows[pick % rows.length];
      const passesA = (value) => value.valueOf() <= a;
      const passesB = (value) => value >= b;
      const outcomes = (located) =>
        located.flatMap(([number, row]) => {
          if (row.a === null) return [[number, 'throws']];
          return passesA(row.a) && passesB(row.b) ? [[number, row]] : [];
        });
      const tests = [
        { field: 'a', passes: passesA },
        { field: 'b', passes: passesB },
      ];
      const options = { format: 'parquet', demand: demandOf(['a', 'b', 'c'], tests) };
      const found = await read(fileOf(table), options, { ...cut, located: true });
      expect(outcomes(found)).toEqual(outcomes(rows.map((row, index) => [index + 1, row])));
    }),
  ));

test('statistics skip no group that holds a row for where', () =>
  holds(
    fc.asyncProperty(tables, fc.nat(119), fc.constantFrom('is', 'from', 'before'), async (table, pick, how) => {
      const rows = rowsOf(table);
      const { a } = rows[pick % rows.length];
      const isRange = how !== 'is' && a !== null && typeof a !== 'boolean' && typeof a !== 'string';
      const passes = ({ a: value }) => {
        if (value === null || a === null) return value === a;
        return !isRange ? value >= a && value <= a : how === 'from' ? value >= a : value < a;
      };
      const where = { a: isRange ? { [how]: a } : a };
      expect(await read(fileOf(table), { format: 'parquet', where })).toEqual(rows.filter(passes));
    }),
  ));

test('a row that does not fit its types is saved as it was stored', async () => {
  const file = fileOf({ columnData: [{ name: 'n', type: 'STRING', data: ['1', 'x', '1', 'x'] }] });
  const [, bad] = await read(file, { format: 'parquet', types: { n: 'int32' } });
  expect(bad).toMatchObject({ text: "{ n: 'x' }", at: 2 });
});

test('a shared Date behaves as any other', async () => {
  const day = new Date('2026-03-04');
  const file = fileOf({ columnData: [{ name: 'day', type: 'TIMESTAMP', data: [day, day, day, day] }] });
  const [first, second] = await read(file, { format: 'parquet', demand: demandOf(['day']) });
  const uses = (date) => [+date, `${date}`, date + '', date < new Date(), JSON.stringify(date), { ...date }];
  expect(first.day).toBe(second.day);
  expect(uses(first.day)).toEqual(uses(day));
});
