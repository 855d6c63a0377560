import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { duckdbCommand } from './duckdb.mjs';
import { benchFile } from './outputs.mjs';
import { outputOf } from './race.mjs';

export const QUERIES = Object.fromEntries(Array.from({ length: 22 }, (_, index) => [index + 1, {}]));

export const sqlOf = (query, data) => readFileSync(join(data, 'sql', `${query}.sql`), 'utf8');

export function pipelineCommand(query, data, options) {
  const plugin = benchFile(`../tpch/q${query}.ts`);
  return [
    process.execPath,
    options.cli,
    'run',
    plugin,
    '--param',
    `tables=${join(data, 'parquet')}`,
    ...(query === '11' ? ['--param', `fraction=${sqlOf(query, data).match(/\* (0\.\d+)/)[1]}`] : []),
    '-o',
    outputOf(options),
  ];
}

/** The peers that start afresh for each query. `format` is the folder of `data` that they read. */
export function coldPeers(query, data, format, options) {
  const [tables, output] = [join(data, format), outputOf(options)];
  const hasPolars = format === 'parquet' && ['1', '3', '6'].includes(query);
  return {
    DuckDB: [duckdbCommand(sqlOf(query, data), tables, join(output, 'part-0.json'))],
    ...(hasPolars && { Polars: [[process.execPath, benchFile('peers/polars.cjs'), query, tables, output]] }),
  };
}
