// Ordinary jobs on TPC-H's tables, and copies of its largest, beside DuckDB.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { duckdbCommand, quoted } from './support/duckdb.mjs';
import { areSameRows, benchFile, filesOf, rowsOf } from './support/outputs.mjs';
import { memoryRow, outputOf, printRace, race, ratioRows } from './support/race.mjs';
import { coldPeers } from './support/tpch.mjs';

const mrRun = (options, ...args) => [[process.execPath, options.cli, 'run', ...args, '-o', outputOf(options)]];

function query(number, job, format, tables) {
  return (data, options) => {
    const inputs = tables.flatMap((table) => ['--input', `${table}=${join(data, format, `${table}.${format}`)}`]);
    const Millrace = mrRun(options, benchFile(`jobs/${job}.mjs`), ...inputs);
    return [
      { Millrace, ...coldPeers(number, data, format, options) },
      { read: rowsOf, areSame: areSameRows },
    ];
  };
}

function copy(format) {
  return (data, options) => {
    const tables = join(data, 'parquet');
    const plugin = benchFile('pipelines/copy.mjs');
    const Millrace = mrRun(options, plugin, join(tables, 'lineitem.parquet'), '--param', `format=${format}`);
    const DuckDB = [duckdbCommand('FROM lineitem', tables, join(outputOf(options), `part-0.${format}`))];
    return [{ Millrace, DuckDB }, { read: (output) => fingerprint(output, format) }];
  };
}

/** DuckDB reads the copy back: a column of each type, row by row. */
function fingerprint(output, format) {
  const row = 'l_orderkey::BIGINT, l_extendedprice::DECIMAL(15, 2), l_shipdate::DATE, l_comment';
  const sql = `SELECT count(*), sum(hash(${row})) FROM read_${format}([${filesOf(output).map(quoted)}])`;
  return execFileSync('duckdb', ['-csv', '-noheader', '-c', sql], { encoding: 'utf8' });
}

export const CASES = {
  'q1-parquet': { setUp: query('1', 'q1-parquet', 'parquet', ['lineitem']), target: '<= 6' },
  'q3-parquet': { setUp: query('3', 'q3-parquet', 'parquet', ['customer', 'orders', 'lineitem']) },
  'q1-csv': { setUp: query('1', 'q1-csv', 'csv', ['lineitem']), target: '<= 1' },
  'write-parquet': { setUp: copy('parquet'), target: '<= 2' },
  'write-csv': { setUp: copy('csv'), target: '<= 2' },
};

export async function measure(options) {
  const rows = [];
  await options.eachCase(async (name, { setUp, target }) => {
    const results = await race(name, ...setUp(options.tpch(), options), options);
    printRace(name, results);
    rows.push(...ratioRows(name, results, ['Millrace', 'DuckDB'], target), memoryRow(name, results.Millrace));
  });
  return rows;
}
