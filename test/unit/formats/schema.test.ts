import { gzipSync } from 'node:zlib';
import { parquetWriteBuffer } from 'hyparquet-writer';
import { findSchema } from '../../../services/lib/formats/schema/find-schema.js';
import { storage } from '../../../services/lib/storage/index.js';
import { folder } from '../../support/mr.js';
import { failureOf } from './in-memory.js';
import { find, jsonl, readAll } from './on-disk.js';

/** Whatever is found must read the files with no bad record. */
async function schemaOf(files) {
  const cwd = folder(files);
  const schema = await findSchema((await find(cwd, ['.'], { format: 'parquet' })).files, {}, 1000, storage);
  return { ...schema, rows: await readAll(cwd, ['.'], schema.options) };
}

test('a column of CSV gets the narrowest type that loses nothing', async () => {
  const { options, columns } = await schemaOf({
    'a.csv.gz': gzipSync(
      'n,big,x,zip,ok,day,at,none,mixed\n' +
        '1,9007199254740993,1.0,01069,TRUE,2026-01-02,2026-01-02 00:00:00,,1\n' +
        'N/A,2,2,90210,false,,2026-01-02,,a\n',
    ),
  });
  const types = { n: 'int64', big: 'bigint', x: 'number', zip: 'string', ok: 'boolean', day: 'date', at: 'timestamp' };
  expect(options).toEqual({ format: 'csv', nulls: ['N/A'], types: { ...types, none: 'string', mixed: 'string' } });
  expect(columns[0]).toEqual({ name: 'n', type: 'int64', nulls: 1, example: '1' });
});

test('the marks and the date format are found where only one fits', async () => {
  const { options, rows } = await schemaOf({ 'a.csv': 'price;day\n1.234,5;03.04.2026\n7;25.12.2026\n' });
  expect(options).toMatchObject({ decimalMark: ',', thousandsMark: '.', dateFormat: '%d.%m.%Y' });
  expect(rows[0]).toEqual({ price: 1234.5, day: new Date('2026-04-03') });
});

test('where two fit, the column stays text and a note names both', async () => {
  const { options, notes } = await schemaOf({ 'a.tsv': 'n\tday\n1,234\t03/04/2026\n' });
  expect(options).toEqual({ format: 'tsv', types: { n: 'string', day: 'string' } });
  expect(notes).toEqual([
    expect.stringMatching(/"n".*thousandsMark.*decimalMark/),
    expect.stringMatching(/%d\/%m.*%m\/%d/),
  ]);
});

test('JSON gets lists and structs, and folders get types too', async () => {
  const { options } = await schemaOf({
    'day=2026-01-02/month=01/a': jsonl(
      { id: 1, user: { tags: ['a'] }, any: 1 },
      { id: 2.5, at: '2026-01-02T03:04:05Z', any: 'x' },
    ),
  });
  const types = { id: 'number', user: { tags: ['string'] }, any: 'json', at: 'timestamp', day: 'date', month: 'int64' };
  expect(options).toEqual({ format: 'jsonl', partitions: true, types });
});

test('the records inside a document are found', async () => {
  const { options } = await schemaOf({ 'a.json': JSON.stringify({ next: null, Records: [{ a: 1 }] }, undefined, 2) });
  expect(options).toEqual({ format: 'json', path: 'Records', types: { a: 'int64' } });
});

test("Parquet has its footer's types, widened where a value needs it", async () => {
  const columnData = [
    { name: 'small', data: [1n], type: 'INT64' },
    { name: 'large', data: [2n ** 60n], type: 'INT64' },
  ];
  const { options } = await schemaOf({ part: Buffer.from(parquetWriteBuffer({ columnData })) });
  expect(options).toEqual({ format: 'parquet', types: { small: 'int64', large: 'bigint' } });
});

test('a header alone has columns, and numbers alone have none', async () => {
  expect((await schemaOf({ 'a.csv': 'a,b\n' })).options.types).toEqual({ a: 'string', b: 'string' });
  expect((await failureOf(schemaOf({ 'a.jsonl': '1\n2\n' }))).message).toMatch(/no columns/);
});

test('a CSV part with no header gets a warning, and so does a misspelt field in where', async () => {
  const cwd = folder({ 'a.csv': 'id,region\n1,north\n', 'b.csv': 'region,n\n', 'c.csv': '2,south\n', 'd.csv': '' });
  const warnings = async (names, options) => (await find(cwd, names, { format: 'csv', ...options })).warnings;
  expect(await warnings(['.'])).toEqual([expect.stringMatching(/header of .\/c.csv shares no name/)]);
  expect(await warnings(['.'], { columns: ['id', 'region'] })).toEqual([]);
  expect(await warnings(['a.csv', 'b.csv'], { where: { regoin: 'x' } })).toEqual([
    expect.stringMatching(/regoin.*"region"/),
  ]);
});
