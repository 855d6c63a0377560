// Rows that are arrays never take the compiled path, so they show what it must write.
import fc from 'fast-check';
import { read } from '../formats/in-memory.js';
import { writeTable } from './tables.js';

const WARM_UP_ROWS = 250;
const day = fc.integer({ min: -800_000, max: 3_000_000 }).map((days) => new Date(days * 86_400_000));
const cents = fc.integer().map((digits) => digits / 100);
const text = fc.oneof(fc.string(), fc.string({ unit: 'grapheme' }), fc.constantFrom('=1+1', ' ', 'a'.repeat(100)));
const integer = fc.oneof(fc.integer(), fc.maxSafeInteger(), fc.constant(-0));
const anything = fc.oneof(integer, fc.double(), cents, text, day, fc.date(), fc.bigInt(-9n, 2n ** 62n), fc.boolean());

/** Each type, with values that mostly fit it. */
const KINDS: [string | undefined, fc.Arbitrary<unknown>][] = [
  ...[text, integer, fc.double(), day].map((values): [undefined, typeof values] => [undefined, values]),
  ['string', text],
  ['string!', text],
  ['int32', fc.integer()],
  ['int64', integer],
  ['number', fc.double()],
  ['date', day],
  ['timestamp', fc.date({ noInvalidDate: true })],
  ['decimal(9,1)', fc.integer({ min: -999_999_999, max: 1_000_000_000 }).map((digits) => digits / 10)],
  ['decimal(15,2)', fc.oneof(cents, fc.constantFrom(0.1 + 0.2, 9_999_999_999_999.99))],
  ['decimal(18,4)', cents],
  ['decimal(30,20)', cents],
];

const column = fc.constantFrom(...KINDS).chain(([type, usual]) => {
  const value = fc.oneof({ arbitrary: usual, weight: 40 }, fc.constantFrom(null, undefined), anything);
  return fc.record({ type: fc.constant(type), values: fc.tuple(usual, ...Array(6).fill(value)) });
});

test.each(['parquet', 'csv'])('compiled %s has the bytes and the refusals of the plain way', async (format) => {
  const outcomes = { written: 0, refused: 0 };
  const property = fc.asyncProperty(fc.array(column, { minLength: 1, maxLength: 3 }), async (table) => {
    const columns = ['b"\\', '__proto__', '7'].slice(0, table.length);
    const types = Object.fromEntries(table.flatMap(({ type }, n) => (type ? [[columns[n], type]] : [])));
    const [first, ...rest] = table[0].values.map((_, row) => table.map(({ values }) => values[row]));
    const arrays = [...Array(WARM_UP_ROWS).fill(first), ...rest];
    const objects = arrays.map((cells) => Object.fromEntries(cells.map((cell, n) => [columns[n], cell])));
    const outcome = (rows) =>
      writeTable({ format, columns, types }, rows).then(({ bytes, schema }) => schema + bytes.toString('hex'), String);
    const expected = await outcome(arrays);
    expect(await outcome(objects)).toBe(expected);
    outcomes[expected.startsWith('TypeError') ? 'refused' : 'written']++;
  });
  await fc.assert(property, { seed: 3, numRuns: 200 });
  expect([outcomes.written > 100, outcomes.refused > 10]).toEqual([true, true]);
});

test('a row with other fields, or with inherited ones, is not taken for one of the usual shape', async () => {
  const usual = Array(WARM_UP_ROWS).fill({ a: 1, b: 2 });
  const heir = Object.assign(Object.create({ b: 9 }), { a: 5 });
  const rows = [...usual, { b: 4, a: 3 }, heir, { a: 6, b: 7 }];
  expect(String((await writeTable({ format: 'csv' }, rows)).bytes).endsWith('1,2\n3,4\n5,\n6,7\n')).toBe(true);
  const { bytes } = await writeTable({ format: 'parquet' }, [...usual, { a: 1, b: 2, c: 3 }, { a: 4, b: 5 }]);
  expect((await read(bytes, 'parquet')).slice(-2)).toEqual([
    { a: 1, b: 2, c: 3 },
    { a: 4, b: 5, c: null },
  ]);
});
