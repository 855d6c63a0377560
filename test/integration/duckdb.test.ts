import { join } from 'node:path';
import { folder, mr, resultLines } from '../support/mr.js';
import { duckdb } from '../support/peers.js';

const copying = (input, output, row = 'row') => `export default {
  input: ${JSON.stringify(input)},
  output: ${JSON.stringify(output)},
  map: (row, { write }) => write(${row}),
  reducers: 0,
};`;

async function run(cwd, plugin, input, output, ...args) {
  const path = join(folder({ 'job.mjs': plugin }), 'job.mjs');
  const { code, stderr } = await mr(['run', path, input, '-o', output, ...args], { cwd });
  expect(code === 0 || stderr).toBe(true);
}

/** How many rows one side has more often than the other. */
const difference = (cwd, a, b) =>
  duckdb(cwd, `SELECT count(*) AS n FROM ((${a} EXCEPT ALL ${b}) UNION ALL (${b} EXCEPT ALL ${a}))`)[0].n;

const ROWS = `SELECT i AS id, 9007199254740993 + i AS big, i / 7 AS fraction, i % 2 = 0 AS even,
  CASE i % 5 WHEN 0 THEN NULL WHEN 1 THEN 'a,"b"' || chr(10) || i || ',c' ELSE 'é語 ' || i END AS note
  FROM range(10000) AS numbers(i)`;
const TYPED = 'id::BIGINT, big::BIGINT, fraction::DOUBLE, even::BOOLEAN, note';

test("DuckDB's Parquet is read with each codec, each row group once", async () => {
  const cwd = folder();
  const codecs = ['snappy', 'zstd', 'gzip', 'brotli', 'lz4_raw', 'uncompressed'];
  for (const codec of codecs)
    duckdb(cwd, `COPY (${ROWS}) TO '${codec}.parquet' (COMPRESSION ${codec}, ROW_GROUP_SIZE 2048)`);
  await run(cwd, copying('parquet', 'jsonl'), '*.parquet', 'out', '--split-size', '64KiB');
  const expected = `SELECT r.* FROM (${ROWS}) AS r, range(${codecs.length})`;
  expect(difference(cwd, `SELECT ${TYPED} FROM 'out/*.jsonl'`, expected)).toBe(0);
});

test.each(['v1', 'v2'])("DuckDB's types in Parquet %s arrive exactly", async (version) => {
  const cwd = folder();
  const columns = {
    tiny: ['-5::TINYINT', '-5'],
    small_id: ['7::BIGINT', '7'],
    unsigned: ['18446744073709551615::UBIGINT', '18446744073709551615'],
    price: ['-12.34::DECIMAL(9,2)', '-12.34'],
    padded: ['1.5::DECIMAL(38,18)', '1.5'],
    whole: ['9007199254740993::DECIMAL(18,0)', '9007199254740993'],
    long: ['-12345678901234567890.12::DECIMAL(38,2)', '"-12345678901234567890.12"'],
    day: ["DATE '2024-02-29'", '"2024-02-29T00:00:00.000Z"'],
    moment: ["TIMESTAMPTZ '2024-02-29 01:02:03.456+01'", '"2024-02-29T00:02:03.456Z"'],
    uuid: ["'00112233-4455-6677-8899-aabbccddeeff'::UUID", '"00112233-4455-6677-8899-aabbccddeeff"'],
    mood: ["'ok'::ENUM('ok', 'sad')", '"ok"'],
    list: ['[[1.5::DECIMAL(4,1), NULL], []]', '[[1.5,null],[]]'],
    struct: ["{'a': 1::BIGINT, 'b': {'c': NULL::VARCHAR}}", '{"a":1,"b":{"c":null}}'],
    map: ["MAP {'k': 2.5::DECIMAL(4,1)}", '{"k":2.5}'],
    document: [`'{"id":9007199254740993}'::JSON`, '{"id":9007199254740993}'],
    nothing: ['NULL::INTEGER', 'null'],
    blob: ["'\\xFF\\x00'::BLOB", '[255,0]'],
  };
  const selected = Object.entries(columns).map(([name, [sql]]) => `${sql} AS "${name}"`);
  duckdb(cwd, `COPY (SELECT ${selected}) TO 'in.parquet' (PARQUET_VERSION ${version})`);
  await run(cwd, copying('parquet', 'jsonl', '{ ...row, blob: [...row.blob] }'), 'in.parquet', 'out');
  const fields = Object.entries(columns).map(([name, [, json]]) => `"${name}":${json}`);
  expect(resultLines(join(cwd, 'out'))).toEqual([`{${fields}}`]);
});

test.each([
  ['in.csv', ''],
  ['in.csv', "(DELIMITER ';', FORCE_QUOTE *)"],
  ['in.csv.gz', "(DELIMITER '\t')"],
])("DuckDB's %s %s is read, each row once", async (name, options) => {
  const cwd = folder();
  duckdb(cwd, `COPY (${ROWS}) TO '${name}' ${options}`);
  await run(cwd, copying('csv', 'jsonl', '{ ...row, note: row.note || null }'), name, 'out', '--split-size', '100KiB');
  expect(difference(cwd, `SELECT ${TYPED} FROM 'out/*.jsonl'`, ROWS)).toBe(0);
});

test.each([
  [{ format: 'parquet' }, 'parquet'],
  [{ format: 'parquet', compression: 'gzip' }, 'parquet'],
  [{ format: 'parquet', compression: 'zstd' }, 'parquet'],
  [{ format: 'csv' }, 'csv'],
  [{ format: 'jsonl', compression: 'zstd' }, 'jsonl.zst'],
  [{ format: 'tsv', compression: 'gzip' }, 'tsv.gz'],
])('DuckDB reads our %j', async (output, extension) => {
  const cwd = folder();
  duckdb(cwd, `COPY (${ROWS}) TO 'in.jsonl'`);
  await run(cwd, copying('jsonl', output), 'in.jsonl', 'out', '--split-size', '400KiB');
  expect(difference(cwd, `SELECT ${TYPED} FROM 'out/*.${extension}'`, ROWS)).toBe(0);
});

test('DuckDB sees the types of our Parquet, also of a column that is null for a whole row group', async () => {
  const plugin = `export default {
    map(_, { write }) {
      for (let i = 0; i < 20; i++) write({ text: String(i).padEnd(2 ** 20), late: null, at: null, tags: null, raw: null });
      write({ text: 'last', late: 5n, at: new Date(1500), tags: { a: [1] }, raw: Buffer.from('ab') });
    },
    reducers: 0,
    output: 'parquet',
  };`;
  const cwd = folder({ input: 'x\n' });
  await run(cwd, plugin, 'input', 'out');
  const types = duckdb(cwd, "FROM (DESCRIBE FROM 'out/*.parquet')").map(({ column_type }) => column_type);
  expect(types).toEqual(['VARCHAR', 'BIGINT', 'TIMESTAMP', 'JSON', 'BLOB']);
  const totals =
    'count(*) AS n, max(late) AS late, max(epoch_ms("at")) AS ms, max(tags->>\'$.a[0]\') AS tag, max(raw) AS raw';
  expect(duckdb(cwd, `SELECT ${totals} FROM 'out/*.parquet'`)).toEqual([
    { n: 21, late: 5, ms: 1500, tag: '1', raw: 'ab' },
  ]);
});

test.each(['parquet', 'csv'])('DuckDB reads a %s result in which some files have no rows', async (format) => {
  const cwd = folder({ input: 'skip\n'.repeat(3) + 'keep\n' + 'skip\n'.repeat(3) });
  const plugin = `export default {
    map: (word, { write }) => word === 'keep' && write({ word, n: 1.5 }),
    reducers: 0,
    output: { format: '${format}' },
  };`;
  await run(cwd, plugin, 'input', 'out', '--split-size', '12');
  const rows = duckdb(cwd, `FROM read_${format}('out/*.${format}')`);
  expect(rows).toEqual([{ word: 'keep', n: 1.5 }]);
});
