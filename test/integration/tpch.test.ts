// TPC-H's queries as pipelines, against DuckDB's answers.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { areSameRows, rowsOf } from '../bench/support/outputs.mjs';
import { folder, mr, ROOT } from '../support/mr.js';

const SCALE = 0.01;
const QUERIES = Array.from({ length: 22 }, (_, index) => index + 1);
const data = mkdtempSync(join(tmpdir(), 'mr-tpch-'));

beforeAll(() => execFileSync(process.env.TPCH_MAKE!, [String(SCALE), data]), 240_000);
afterAll(() => rmSync(data, { recursive: true }));

function answerOf(query) {
  const sql = `FROM read_csv('${query}.csv', all_varchar = true, header = true)`;
  return JSON.parse(execFileSync('duckdb', ['-json', '-c', sql], { cwd: join(data, 'answers'), encoding: 'utf8' }));
}

// The least memory has the larger joins shuffle, as they do at a real scale.
test.each([
  ['parquet', []],
  ['csv', ['--memory', '1MiB', '--split-size', '2MiB']],
])('all queries give the answers from %s', async (format, flags) => {
  const cwd = folder({
    'all.ts': `
      import { outputs } from 'millrace';
      ${QUERIES.map((query) => `import q${query} from ${JSON.stringify(join(ROOT, `test/tpch/q${query}.ts`))};`).join('\n')}
      export default (given) => outputs({ ${QUERIES.map((query) => `q${query}: q${query}(given)`)} });`,
  });
  const params = Object.entries({ tables: join(data, format), format, fraction: 0.0001 / SCALE });
  const args = [...params.flatMap(([name, value]) => ['--param', `${name}=${value}`]), ...flags];
  const { code, stderr } = await mr(['run', 'all.ts', ...args, '-o', 'out'], { cwd });
  expect(code === 0 ? '' : stderr).toBe('');
  for (const query of QUERIES) {
    const [found, wanted] = [rowsOf(join(cwd, `out/q${query}`)), answerOf(query).map(Object.values)];
    // Typed CSV drops the spaces around a value.
    if (format === 'csv') for (const row of wanted) row.forEach((cell, place) => (row[place] = cell?.trim() ?? null));
    expect(wanted.length).toBeGreaterThan(0);
    expect({ query, rows: areSameRows(found, wanted) ? wanted : found }).toEqual({ query, rows: wanted });
  }
});
