// How the TPC-H pipelines grow with ten times the data.
import { areSameRows, rowsOf } from './support/outputs.mjs';
import { memoryRow, race } from './support/race.mjs';
import { coldPeers, pipelineCommand, QUERIES } from './support/tpch.mjs';

export const CASES = QUERIES;

export async function measure(options) {
  const totals = { 1: 0, 10: 0 };
  const rows = [];
  await options.eachCase(async (query) => {
    const results = {};
    for (const scale of [1, 10]) {
      const [data, title] = [options.tpch(scale), `query ${query} at scale ${scale}`];
      const { DuckDB } = coldPeers(query, data, 'parquet', options);
      const contenders = { Millrace: [pipelineCommand(query, data, options)], DuckDB };
      const { Millrace } = await race(title, contenders, { read: rowsOf, areSame: areSameRows }, options);
      results[scale] = Millrace;
      if (scale === 10) rows.push({ name: title, value: Millrace.wall, unit: 's' }, memoryRow(title, Millrace));
    }
    for (const scale in totals) totals[scale] += results[scale].wall;
  });
  return [
    ...rows,
    { name: 'ten times the data', value: totals[10] / totals[1], unit: 'times as long', target: '<= 12' },
  ];
}
