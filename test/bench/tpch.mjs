// TPC-H's queries as pipelines, from Parquet. Each is a cold `mr run`, and Spark has one warm session for all.
import { withCluster } from './support/cluster.mjs';
import { measureCommands } from './support/measure.mjs';
import { areSameRows, benchFile, rowsOf } from './support/outputs.mjs';
import { isNamedBy, memoryRow, race, ratioRows, SPARK_ENV } from './support/race.mjs';
import { coldPeers, pipelineCommand, QUERIES } from './support/tpch.mjs';

export const CASES = QUERIES;
const CLUSTER = 'Cluster';

export async function measure(options) {
  const data = options.tpch();
  const results = {};
  const rowCounts = {};
  await withCluster(options, async ({ address, processes }) => {
    await options.eachCase(async (query) => {
      const ours = pipelineCommand(query, data, options);
      const contenders = {
        Millrace: [ours],
        [CLUSTER]: [[...ours, '--coordinator', address]],
        ...coldPeers(query, data, 'parquet', options),
      };
      function read(output) {
        const rows = rowsOf(output);
        rowCounts[query] = rows.length;
        return rows;
      }
      const check = { read, areSame: areSameRows, beside: { [CLUSTER]: processes } };
      results[query] = await race(`query ${query}`, contenders, check, options);
    });
  });
  const queries = Object.keys(results);
  if (queries.length === 0) return [];
  if (!isNamedBy(options.without)('Spark')) {
    const { printed } = await measureCommands(
      [['python', benchFile('peers/spark_tpch.py'), data, ...queries]],
      SPARK_ENV,
    );
    for (const [query, { wall, rows }] of Object.entries(JSON.parse(printed))) {
      if (rows !== rowCounts[query])
        throw new Error(`Spark gives ${rows} rows on query ${query}, not ${rowCounts[query]}`);
      results[query].Spark = { wall };
    }
  }
  return rowsFor(results);
}

function rowsFor(results) {
  const all = Object.values(results);
  const inEvery = Object.keys(all[0]).filter((name) => all.every((result) => name in result));
  const totalOf = (name) => ({ wall: all.reduce((sum, result) => sum + result[name].wall, 0) });
  const totals = Object.fromEntries(inEvery.map((name) => [name, totalOf(name)]));
  const cells = (result) => ({
    ...Object.fromEntries(Object.entries(result).map(([name, { wall }]) => [name, Number(wall.toFixed(2))])),
    ...(result.Millrace.mebibytes && { 'peak MiB': Math.round(result.Millrace.mebibytes) }),
  });
  console.log('\nTPC-H, in wall seconds: all results agree');
  console.table(
    Object.fromEntries(Object.entries({ ...results, all: totals }).map(([query, result]) => [query, cells(result)])),
  );

  const largest = (rows) => rows.toSorted((a, b) => b.value - a.value).slice(0, 1);
  const eachQuery = (rowsOfQuery) =>
    Object.entries(results).flatMap(([query, result]) => rowsOfQuery(`query ${query}`, result));
  const worst = (peer, target) =>
    largest(eachQuery((title, result) => ratioRows(`worst, ${title}`, result, ['Millrace', peer], target)));
  return [
    ...ratioRows('all', totals, ['Millrace', 'Spark'], '<= 0.5'),
    ...ratioRows('all', totals, ['Millrace', 'DuckDB']),
    ...ratioRows('all', totals, [CLUSTER, 'Millrace'], '<= 1.3'),
    ...worst('Spark', '<= 1'),
    ...worst('DuckDB'),
    ...eachQuery((title, result) => ratioRows(title, result, ['Millrace', 'Polars'])),
    ...largest(eachQuery((title, result) => memoryRow(`worst, ${title}`, result.Millrace))),
  ];
}
