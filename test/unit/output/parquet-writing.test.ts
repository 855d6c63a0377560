import fc from 'fast-check';
import { specOf } from '../../../services/lib/job/column-types.js';
import { ByteRanges } from '../../../services/lib/formats/byte-ranges.js';
import { parquetColumns } from '../../../services/lib/formats/parquet/file-columns.js';
import { read } from '../formats/in-memory.js';
import { FLUSH, writeAgreed, writeTable } from './tables.js';

const PARQUET = { format: 'parquet' };
const NESTED = { format: 'parquet', nested: true };

async function typesOf(bytes) {
  const handle = { read: async (target, position) => bytes.copy(target, 0, position), close: async () => {} };
  const file = { path: 'out', location: 'out', bytes: bytes.length, version: '' };
  const columns = await parquetColumns(await ByteRanges.open(file, handle, 4096));
  return columns.map(({ name, type }) => [name, specOf(type)]);
}

/** With nulls left out of objects, as a missing field comes back as null. */
function plain(value) {
  if (ArrayBuffer.isView(value)) return { bytes: [...value] };
  if (Array.isArray(value)) return Array.from(value, plain);
  if (typeof value !== 'object' || value === null) return value;
  if ('getTime' in value) return { ms: value.getTime() };
  return Object.fromEntries(
    Object.entries(value).flatMap(([name, field]) => (field === null ? [] : [[name, plain(field)]])),
  );
}

async function expectAgreed(options, parts, types?) {
  const files = await writeAgreed(options, parts);
  const schemas = await Promise.all(files.map(({ bytes }) => typesOf(bytes)));
  expect(schemas).toEqual(files.map(() => (types ? Object.entries(types) : schemas[0])));
  const rows = await Promise.all(files.map(({ bytes }) => read(bytes, 'parquet')));
  expect(plain(rows)).toEqual(plain(parts.map((part) => part.filter((row) => row !== FLUSH))));
  return files;
}

test('declared types are kept, by a file with no rows too', async () => {
  const types = {
    flag: 'boolean!',
    small: 'int32',
    id: 'int64!',
    price: 'decimal(9,2)',
    total: 'decimal(15,2)',
    wide: 'decimal(38,10)',
    day: 'date',
    at: 'timestamp',
    raw: 'bytes',
    doc: 'json',
    vector: ['float32!'],
    lines: [{ sku: 'string', n: 'number' }],
  };
  const row = {
    flag: true,
    small: -(2 ** 31),
    id: -(2 ** 53) + 1,
    price: -1234567.89,
    total: 0.07,
    wide: '-1234567890123456789012345678.0123456789',
    day: new Date('1969-12-31'),
    at: new Date(-1),
    raw: Uint8Array.of(0, 255),
    doc: { a: [1, 'x'] },
    vector: [0.5, -2],
    lines: [{ sku: 'é', n: 1.5 }, null, { sku: null, n: 2 }],
  };
  const files = await expectAgreed({ ...PARQUET, types }, [[row, { flag: false, id: 0, lines: [] }], []], types);
  expect(files.map(({ rewritten }) => rewritten)).toEqual([false, false]);
});

test.each([
  ['an empty part', [[], [{ a: 'x' }]], { a: 'string' }],
  ['a part with nulls alone', [[{ a: null }], [{ a: new Date(5) }]], { a: 'timestamp' }],
  ['one id beyond 2^53', [[{ a: 1 }], [{ a: 2n ** 53n + 1n }], [{ a: 3 }]], { a: 'int64' }],
  ['such an id in a later row group', [[{ a: 1 }, FLUSH, { a: 2n ** 60n }, FLUSH, { a: 3 }]], { a: 'int64' }],
  ['whole numbers', [[{ a: 1 }], [{ a: 2 }]], { a: 'number' }],
  ['columns in another order', [[{ a: 1, b: 'x' }], [{ b: 'y', a: 2 }]], { a: 'number', b: 'string' }],
  ['a column that appears late', [[{ a: 1 }, FLUSH, { a: 2 }, { b: true }]], { a: 'number', b: 'boolean' }],
  ["a job's arrays and objects", [[{ a: [1] }, { a: { b: 2 } }], [{ a: null }]], { a: 'json' }],
])('all parts agree, with %s', async (_, parts, types) => void (await expectAgreed(PARQUET, parts, types)));

test('a column that is null for whole row groups costs no second writing', async () => {
  const [file] = await expectAgreed(PARQUET, [[{ a: null }, FLUSH, { a: 'x' }]], { a: 'string' });
  expect(file.rewritten).toBe(false);
});

test('lists and structs follow from all rows, a hinted column always exists, and hints give way to types', async () => {
  const parts = [[{ n: 1, m: 1, tags: [], user: {} }], [{ tags: [['a']], user: { id: 1 } }, { user: { name: 'x' } }]];
  const options = {
    ...NESTED,
    hints: Object.entries({ n: 'int64!', m: 'int64', absent: 'date' }),
    types: { m: 'int32' },
  };
  await expectAgreed(options, parts, {
    n: 'int64',
    m: 'int32',
    tags: [['string']],
    user: { id: 'number', name: 'string' },
    absent: 'date',
  });
});

test('a Float32Array is a list of floats, until a double joins it', async () => {
  const vector = { v: Float32Array.of(0.5, 2) };
  expect(await typesOf((await writeTable(PARQUET, [vector])).bytes)).toEqual([['v', ['float32']]]);
  const { bytes } = await writeTable(NESTED, [vector, { v: [0.1] }]);
  expect(plain(await read(bytes, 'parquet'))).toEqual([{ v: [0.5, 2] }, { v: [0.1] }]);
});

test('folders hold one table if they are partitions or have the same columns, and otherwise one each', async () => {
  const files = await writeAgreed(PARQUET, {
    'users/day=1/f': [{ id: 1 }],
    'users/day=2/f': [{ name: 'x' }],
    'orders/f': [{ id: 'o1' }],
    'a/f': [{ n: null }],
    'b/f': [{ n: 1 }],
    'refunds/f': [{ id: true }],
  });
  const types = await Promise.all(files.map(async ({ bytes }) => Object.fromEntries(await typesOf(bytes))));
  const user = { id: 'number', name: 'string' };
  expect(types).toEqual([user, user, { id: 'string' }, { n: 'number' }, { n: 'number' }, { id: 'boolean' }]);
});

test.each([
  [undefined, [1, 'x'], /"a" holds both numbers and strings/],
  [undefined, [0.5, 2n ** 60n], /"a" holds both fractions and integers beyond 2\^53/],
  [undefined, [2n ** 63n], /"a" takes 64-bit integers/],
  [undefined, [[1], { b: 1 }], /"a" holds both lists and objects/],
  [undefined, [{ b: [1, 'x'] }], /"a.b\[\]" holds both/],
  [undefined, [new Map()], /column "a", cannot write a Map/],
  [undefined, [new Date(NaN)], /"a" takes valid Dates/],
  [undefined, ['\ud800'], /"a" has a string with half/],
  ['int32', [2 ** 31], /"a" takes 32-bit integers, not 2147483648/],
  ['int64', [1.5], /"a" takes 64-bit integers, not 1.5/],
  ['int64', [2 ** 60], /only as bigints/],
  ['int64', ['7'], /not '7'/],
  ['number', [2n ** 53n + 1n], /only up to 2\^53/],
  ['float32', [1e39], /32-bit floats/],
  ['decimal(4,2)', [100], /at most 2 digits before the point/],
  ['decimal(4,2)', [1.005], /at most 2 digits after the point/],
  ['decimal(38,2)', ['1.001'], /after the point/],
  ['decimal(4,2)', [NaN], /finite numbers/],
  ['date', [new Date(1)], /midnight UTC/],
  ['date', ['2026-02-30'], /valid Dates/],
  ['timestamp', ['2026-01-01T00:00'], /its zone/],
  ['string!', ['x', null], /"a" has no value/],
  [['string'], ['x'], /"a" takes arrays/],
  [{ b: 'string' }, [{ c: 1 }], /unknown column "a.c"/],
])('as %j, the values of case %# are refused with their column', async (type, values, message) => {
  const options = { ...NESTED, types: type && { a: type } };
  await expect(
    writeTable(
      options,
      values.map((a) => ({ a })),
    ),
  ).rejects.toThrow(message);
});

test('parts that cannot agree, and a value that holds itself, are refused', async () => {
  await expect(writeAgreed(PARQUET, [[{ a: 1 }], [{ a: 'x' }]])).rejects.toThrow(
    /cannot share a schema: the column "a"/,
  );
  const loop = { a: {} };
  loop.a = loop;
  await expect(writeTable(NESTED, [loop])).rejects.toThrow(/holds itself/);
});

const LEAVES = [
  fc.string({ unit: 'grapheme', maxLength: 3 }),
  fc.constantFrom('', 'a', 'ab', 'abcde', 'abcdf', '\ufeffx'),
  fc.double(),
  fc.oneof(fc.maxSafeInteger(), fc.constantFrom(2n ** 63n - 1n, -(2n ** 63n))),
  fc.integer({ min: 0, max: 3 }),
  fc.boolean(),
  fc.date({ noInvalidDate: true }),
  fc.uint8Array({ maxLength: 3 }),
];
const orNull = (values) => fc.option(values, { freq: 3 });
/** Arbitraries of values that share a type. */
const { column } = fc.letrec((tie) => ({
  column: fc.oneof(
    { maxDepth: 3 },
    fc.constantFrom(...LEAVES).map(orNull),
    tie('column').map((item) => orNull(fc.array(item, { maxLength: 3 }))),
    fc.tuple(tie('column'), tie('column')).map(([x, y]) => orNull(fc.record({ x, y }, { requiredKeys: [] }))),
  ),
}));

test('any rows, cut into any files and row groups, come back as they were under one schema', async () => {
  const parts = fc.tuple(column, column, column).chain(([a, b, c]) => {
    const row = fc.record({ a, b, c }, { requiredKeys: ['b'] });
    const rows = fc.array(fc.oneof({ arbitrary: row, weight: 12 }, fc.constant(FLUSH)), { maxLength: 40, size: 'max' });
    return fc.array(rows, { minLength: 1, maxLength: 3 });
  });
  const property = fc.asyncProperty(parts, fc.constantFrom(undefined, 'gzip', 'zstd'), async (rows, compression) => {
    await expectAgreed({ ...NESTED, compression }, rows);
  });
  await fc.assert(property, { seed: 12, numRuns: 100 });
});

test.each([1, 2, 257, 4000, 9000])(
  'a column of %i different values comes back, with a dictionary if it pays',
  async (count) => {
    const rows = Array.from({ length: 20_000 }, (_, i) => ({ n: (i * 7919) % count, s: `v${(i * 7919) % count}` }));
    const { bytes } = await writeTable(PARQUET, rows);
    expect(JSON.stringify(await read(bytes, 'parquet'))).toBe(JSON.stringify(rows));
  },
);
