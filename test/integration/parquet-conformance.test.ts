// Apache's parquet-testing files, which come from many writers and cover every encoding. DuckDB's reading is the answer.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { types } from 'node:util';
import { folder } from '../support/mr.js';
import { duckdb, python } from '../support/peers.js';
import { failureOf } from '../unit/formats/in-memory.js';
import { readAll } from '../unit/formats/on-disk.js';

if (!process.env.DATA_DIR) throw new Error('DATA_DIR must name a folder that holds parquet-testing/');
const cwd = join(process.env.DATA_DIR, 'parquet-testing');
const FILES = readdirSync(cwd).filter((name) => name.endsWith('.parquet'));
const CORRUPT = FILES.filter((name) => name.includes('corrupt-checksum'));
/** DuckDB lacks their codec or encoding, so pyarrow writes them again for it. */
const BEYOND_DUCKDB = /hadoop_lz4|byte_stream_split_extended/;
const REWRITE = 'import sys, pyarrow.parquet as p; p.write_table(p.read_table(sys.argv[1]), sys.argv[2])';
/** Their values are those that their writers put in, as DuckDB refuses the one and wraps the other's far years. */
const STATED = ['int96_from_spark.parquet', 'map_no_value.parquet'];

const read = (name: string, options = {}) => readAll(cwd, [name], { format: 'parquet', ...options }, 50_000);

const withoutZeros = (digits: string) => (digits.includes('.') ? digits.replace(/\.?0*$/, '') : digits);

/** By DuckDB's type: the SQL that gives a value as text, and what makes that text and our value comparable. */
const KINDS = [
  { type: /[\])]$(?<!^DECIMAL\(\d+,\d+\))/, sql: 'to_json($)', theirs: parseWithTimes, ours: asJson },
  { type: /^BLOB$/, sql: 'lower(hex($))', theirs: String, ours: (bytes) => Buffer.from(bytes).toString('hex') },
  { type: /^(TIMESTAMP|DATE)/, sql: 'epoch_ms($)', theirs: Number, ours: (date) => date.getTime() },
  {
    type: /^(FLOAT|DOUBLE)$/,
    sql: '$::DOUBLE',
    theirs: (text) => Number(text.replace('inf', 'Infinity')),
    ours: (number) => number,
  },
  { type: /^DECIMAL/, sql: '$', theirs: withoutZeros, ours: (value) => withoutZeros(String(value)) },
  { type: /^VARCHAR$/, sql: '$', theirs: String, ours: (text) => text },
  { type: /^/, sql: '$', theirs: String, ours: String },
];

function parseWithTimes(json: string) {
  const time = /^(\d+)(-\d\d-\d\d) ([\d:]+)$/;
  const iso = (_, year, day, clock) => `${year.length > 4 ? `+${year.padStart(6, '0')}` : year}${day}T${clock}.000Z`;
  return JSON.parse(json, (_, part) => (typeof part === 'string' ? part.replace(time, iso) : part));
}

function asJson(value: unknown) {
  const plain = (_, part) =>
    typeof part === 'bigint' ? Number(part) : types.isUint8Array(part) ? Buffer.from(part).toString() : part;
  return JSON.parse(JSON.stringify(value, plain));
}

test('the set is whole', () => {
  expect([FILES.length >= 60, CORRUPT.length]).toEqual([true, 2]);
});

test.each(FILES.filter((name) => ![...CORRUPT, ...STATED].includes(name)))('%s', async (name) => {
  const judged = BEYOND_DUCKDB.test(name) ? join(folder(), name) : name;
  if (judged !== name) python(cwd, REWRITE, name, judged);
  const columns = duckdb(cwd, `FROM (DESCRIBE FROM '${judged}')`).map(({ column_name, column_type }) => ({
    name: column_name,
    ...KINDS.find(({ type }) => type.test(column_type)),
  }));
  const cells = columns.map(({ name, sql }, index) => `(${sql.replace('$', `"${name}"`)})::TEXT AS c${index}`);
  const expected = duckdb(cwd, `SELECT ${cells} FROM '${judged}'`);
  const rows = await read(name);
  expect(rows.length).toBe(expected.length);
  for (const [index, { name, ours, theirs }] of columns.entries()) {
    expect({ [name]: rows.map((row) => (row[name] === null ? null : ours(row[name]))) }).toEqual({
      [name]: expected.map(({ [`c${index}`]: text }) => (text === null ? null : theirs(text))),
    });
  }
});

test.each(CORRUPT)('%s is refused', async (name) => {
  expect((await failureOf(read(name))).message).toMatch(new RegExp(`${name}.*checksum`));
});

test("Spark's INT96 times keep their microseconds as text, even beyond the range of a Date", async () => {
  const rows = await read('int96_from_spark.parquet', { types: { a: 'string' } });
  expect(rows.map(({ a }) => a)).toEqual([
    '2024-01-01T20:34:56.123456000Z',
    '2024-01-01T01:00:00.000000000Z',
    '9999-12-31T03:00:00.000000000Z',
    '2024-12-30T23:00:00.000000000Z',
    null,
    '+290000-12-30T23:00:00.000000000Z',
  ]);
});

test('a map with no values has its keys', async () => {
  const keys = [
    [1, 2, 3],
    [4, 5, 6],
    [7, 8, 9],
  ];
  expect(await read('map_no_value.parquet')).toEqual(
    keys.map((list) => {
      const map = Object.fromEntries(list.map((key) => [key, null]));
      return { my_map: map, my_map_no_v: map, my_list: list };
    }),
  );
});
