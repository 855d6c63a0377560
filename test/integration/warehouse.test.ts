// DuckDB, pyarrow and Spark read our tables with no options.
import { readdirSync, writeFileSync } from 'node:fs';
import { folder, mr } from '../support/mr.js';
import { duckdb, python } from '../support/peers.js';

const TYPES = {
  price: 'decimal(9,2)',
  wide: 'decimal(38,3)',
  day: 'date',
  vector: ['float32'],
  user: { id: 'int32!', tags: ['string'] },
};

/** Each input line is a task. One has no rows, one only nulls, and one alone has an id beyond 2^53 and a late column. */
const plugin = (output, folderOfRow = 'undefined') => `
const ROWS = {
  empty: [],
  nulls: [{ n: 1, id: 1, note: null, at: null, never: null, price: null, wide: null, day: null, vector: null, user: null }],
  plain: [{ note: 'é,"x"', n: 2, id: 2, at: new Date(1500), price: 0.1 + 0.2, wide: '-12345678901234567890.123',
    day: new Date('1969-07-20'), vector: Float32Array.of(0.5, -1), user: { id: 7, tags: ['a', null] } }],
  large: [{ n: 3, id: 2n ** 53n + 1n, note: '', vector: [], user: { id: 8 } }, { n: 4, late: true }],
};
export default {
  output: ${JSON.stringify(output)},
  reducers: 0,
  map(name, { write }) {
    for (const row of ROWS[name]) write(row, ${folderOfRow});
  },
};`;

const NULLS = {
  id: null,
  note: null,
  at: null,
  never: null,
  price: null,
  wide: null,
  day: null,
  vector: null,
  user: null,
  late: null,
};
const ROWS = [
  { ...NULLS, n: 1, id: '1' },
  {
    ...NULLS,
    n: 2,
    id: '2',
    note: 'é,"x"',
    at: 1500,
    price: '0.30',
    wide: '-12345678901234567890.123',
    day: '1969-07-20',
    vector: [0.5, -1],
    user: { id: 7, tags: ['a', null] },
  },
  { ...NULLS, n: 3, id: '9007199254740993', note: '', vector: [], user: { id: 8, tags: null } },
  { ...NULLS, n: 4, late: true },
];
const PARTITIONED = ROWS.map((row) => ({ ...row, part: row.n % 2 }));

const READ_IN_PYTHON = `
import json, sys
import pyarrow.parquet
from pyspark.sql import SparkSession
spark = SparkSession.builder.master('local[1]').config('spark.ui.enabled', 'false').getOrCreate()
def plain(rows):
    rows = [{**row, 'id': row['id'] and str(row['id']), 'at': row['at'] and row['at'].timestamp() * 1000} for row in rows]
    return sorted(rows, key=lambda row: row['n'])
def read(path):
    frame = spark.read.parquet(path)
    return {
        'pyarrow': plain(pyarrow.parquet.read_table(path).to_pylist()),
        'spark': plain(row.asDict(True) for row in frame.collect()),
        'types': dict(frame.dtypes),
        'filtered': [frame.where(test).count() for test in ['id > 2', 'wide < 0', "note = ''", 'price = 0.3']],
    }
print(json.dumps([read(path) for path in sys.argv[1:]], default=str))`;

const JOBS = {
  flat: plugin({ format: 'parquet', types: TYPES }),
  parts: plugin({ format: 'parquet', types: TYPES, compression: 'zstd' }, '`part=${row.n % 2}`'),
  csv: plugin({ format: 'csv', types: TYPES, compression: 'zstd' }),
};
let cwd: string;

beforeEach(() => {
  cwd = folder({ in: 'empty\nnulls\nplain\nlarge\n' });
});

async function run(name: string, job = JOBS[name]) {
  writeFileSync(`${cwd}/job.mjs`, job);
  const { code, stderr } = await mr(['run', 'job.mjs', 'in', '-o', name, '--split-size', '6'], { cwd });
  expect(code === 0 || stderr).toBe(true);
}

test.each([
  ['flat/*.parquet', ROWS],
  ['parts/**/*.parquet', PARTITIONED],
])('DuckDB reads %s', async (files, rows) => {
  await run(files.split('/')[0]);
  const plain = `FROM '${files}' SELECT * REPLACE (id::TEXT AS id, epoch_ms("at") AS "at", price::TEXT AS price, wide::TEXT AS wide)`;
  expect(duckdb(cwd, `SELECT to_json(t) AS row FROM (${plain}) AS t ORDER BY n`).map(({ row }) => row)).toEqual(rows);
  const types = duckdb(cwd, `FROM (DESCRIBE FROM '${files}')`).map((column) => [
    column.column_name,
    column.column_type,
  ]);
  expect(Object.fromEntries(types)).toMatchObject({
    id: 'BIGINT',
    n: 'DOUBLE',
    price: 'DECIMAL(9,2)',
    day: 'DATE',
    vector: 'FLOAT[]',
    user: 'STRUCT(id INTEGER, tags VARCHAR[])',
  });
});

test('DuckDB reads the CSV files, whose columns agree', async () => {
  await run('csv');
  expect(
    duckdb(cwd, `SELECT n::INT AS n, id::TEXT AS id, late::BOOLEAN::INT AS late FROM 'csv/*.csv.zst' ORDER BY n`),
  ).toEqual(ROWS.map(({ n, id, late }) => ({ n, id, late: late && 1 })));
});

test('pyarrow and Spark read both folders, and Spark filters by their statistics', async () => {
  await run('flat');
  await run('parts');
  expect(readdirSync(`${cwd}/flat`)).toHaveLength(5);
  expect(readdirSync(`${cwd}/parts`)).toEqual(['_SUCCESS', 'part=0', 'part=1']);
  const types = { id: 'bigint', at: 'timestamp', wide: 'decimal(38,3)', day: 'date', vector: 'array<float>' };
  expect(python(cwd, READ_IN_PYTHON, 'flat', 'parts')).toEqual(
    [ROWS, PARTITIONED].map((rows) => {
      return { pyarrow: rows, spark: rows, types: expect.objectContaining(types), filtered: [1, 1, 1, 1] };
    }),
  );
});

test("each row group's statistics are those of its values", async () => {
  const values = {
    int32: '(random() - 0.5) * 2 ** 32 | 0',
    bigint: 'BigInt(Math.floor((random() - 0.5) * 2 ** 40)) * 1000003n',
    number: 'random() - 0.5',
    float32: 'Math.floor(random() * 9) - 4',
    'decimal(30,2)': 'Math.floor((random() - 0.5) * 1e9) / 100',
    string: "String.fromCodePoint(32 + Math.floor(random() ** 4 * 50000)) + 'x'.repeat(random() * 9)",
    boolean: 'random() < 0.5',
  };
  const names = Object.keys(values);
  const job = `let state = 1;
    const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
    export default {
      output: { format: 'parquet', types: ${JSON.stringify(Object.fromEntries(names.map((type) => [type, type])))} },
      reducers: 0,
      map(_, { write }) {
        for (let i = 0; i < 150000; i++) write({ ${names.map((type) => `'${type}': random() < 0.1 ? null : ${values[type]}`)} });
      },
    };`;
  writeFileSync(`${cwd}/in`, 'x\n');
  await run('out', job);
  const compare = `
import json, pyarrow.compute as compute, pyarrow.parquet as parquet
file = parquet.ParquetFile('out/mr-out-0.parquet')
def holds(group, index):
    stated, values = file.metadata.row_group(group).column(index).statistics, file.read_row_group(group)[index]
    return [stated.min, stated.max, stated.null_count] == [*compute.min_max(values).as_py().values(), values.null_count]
print(json.dumps([[holds(group, index) for index in range(${names.length})] for group in range(file.num_row_groups)]))`;
  const holds = names.map(() => true);
  expect(python(cwd, compare)).toEqual([holds, holds]);
});
