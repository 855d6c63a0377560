import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { mr, summaryOf } from '../support/mr.js';
import { plugin, runPipeline } from '../support/pipelines.js';

const FILES = {
  'orders.csv': 'id,price,day,note\n1,4.5,2026-03-01,a\n2,7,2026-03-02,\n',
  'users.csv': 'id,name\n2,Two\n3,Three\n',
};
const SOURCES = `
  const orders = read.csv('orders.csv', { types: { id: 'int32', price: 'decimal(9,2)', day: 'date' } });
  const users = read.csv('users.csv', { types: { id: 'int64' } });`;
const ORDERS = { id: 'int32', price: 'decimal(9,2)', day: 'date', note: 'string' };

const textsOf = (out: string) =>
  Object.fromEntries(summaryOf(out).outputs.map(({ name }) => [name, readFileSync(join(out, name), 'utf8')]));

test("Parquet keeps the sources' types through each operator that leaves a field as it is", async () => {
  const tables = {
    copied: ['orders', ORDERS],
    empty: ['orders.filter(() => false)', ORDERS],
    renamed: [`orders.select('day', 'id').rename({ id: 'order' }).sortBy('day')`, { day: 'date', order: 'int32' }],
    replaced: ['orders.extend({ price: (row) => row.price / 3 })', { ...ORDERS, price: 'number' }],
    parsed: ['orders.filter((row) => (row.note = row.note.length) >= 0)', { ...ORDERS, note: 'number' }],
    mapped: ['orders.map(({ id }) => ({ id }))', { id: 'number' }],
    joined: [`orders.join(users, { on: 'id', how: 'full' })`, { ...ORDERS, id: 'int64', name: 'string' }],
    united: ['orders.union(users)', { ...ORDERS, id: 'int64', name: 'string' }],
    grouped: [
      `orders.groupBy('day').aggregate({ n: count(), ids: sum('id'), least: min('price') })`,
      { day: 'date', n: 'int64', ids: 'int64', least: 'decimal(9,2)' },
    ],
  };
  const entries = Object.entries(tables);
  const writes = entries.map(([name, [rows]]) => `${name}: ${rows as string}.write.parquet()`);
  const { cwd } = await runPipeline(`${SOURCES} export default outputs({ ${writes.join()} });`, FILES);
  for (const [name, [, types]] of entries) {
    const { stdout } = await mr(['schema', `out/${name}`, '--json'], { cwd });
    expect([name, JSON.parse(stdout).options.types]).toEqual([name, types]);
  }
});

test('a Parquet file with only nulls in a column leaves its type to the other files', async () => {
  const { cwd } = await runPipeline(`export default outputs({
    a: from([{ price: null, tags: [] }]).write.parquet(),
    b: from([{ price: 1.5, tags: [2] }]).write.parquet({ types: { price: 'decimal(9,2)', tags: ['float32'] } }),
  });`);
  writeFileSync(join(cwd, 'copy.ts'), plugin('export default read.parquet().write.parquet();'));
  await mr(['run', 'copy.ts', 'out', '-o', 'copy'], { cwd });
  const { stdout } = await mr(['schema', 'copy', '--json'], { cwd });
  expect(JSON.parse(stdout).options.types).toEqual({ price: 'decimal(9,2)', tags: ['float32'] });
});

test("CSV keeps a source's header even with no rows, and spells values by their types", async () => {
  const { out } = await runPipeline(
    `${SOURCES} export default outputs({
      none: orders.filter(() => false).write.csv(),
      days: orders.write.csv({ partitionBy: 'day' }),
    });`,
    FILES,
  );
  expect(textsOf(out)).toEqual({
    'none/mr-out-0.csv': 'id,price,day,note\n',
    'days/day=2026-03-01/mr-out-0.csv': 'id,price,note\n1,4.50,a\n',
    'days/day=2026-03-02/mr-out-0.csv': 'id,price,note\n2,7.00,""\n',
  });
});

test('CSV keeps columns that are named by numbers in their places', async () => {
  const table = 'land,2025,2024\nNO,1,2\n';
  const { out } = await runPipeline(
    `const years = read.csv('years.csv');
    export default outputs({
      same: years.write.csv(),
      none: years.filter(() => false).write.csv(),
      more: years.rename({ land: 'country' }).extend({ 2025: () => 3, sum: () => 5 }).write.csv(),
    });`,
    { 'years.csv': table },
  );
  expect(textsOf(out)).toEqual({
    'same/mr-out-0.csv': table,
    'none/mr-out-0.csv': 'land,2025,2024\n',
    'more/mr-out-0.csv': 'country,2025,2024,sum\nNO,3,2,5\n',
  });
});

test('a string is written to JSONL as a JSON string', async () => {
  const { out } = await runPipeline(`export default from(['a "b"', '1']);`);
  expect(textsOf(out)).toEqual({ 'mr-out-0.jsonl': '"a \\"b\\""\n"1"\n' });
});

test.each([
  [`'dya'`, /partitionBy, of write.csv at job.ts:4, names "dya", which the rows lack[^]*"day"/],
  [`['day', 'day']`, /names "day" twice/],
  [`['day', 'id']`, /takes every field/],
])('partitionBy: %s is refused before any task runs', async (fields, message) => {
  const body = `${SOURCES} export default orders.select('id', 'day').write.csv({ partitionBy: ${fields} });`;
  const { code, stderr } = await runPipeline(body, FILES);
  expect(stderr).toMatch(message);
  expect(code).toBe(2);
});
