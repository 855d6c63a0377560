// Jobs on text and JSON, beside Spark, DuckDB and a plain Node script.
import { withCluster } from './support/cluster.mjs';
import { benchFile, digestOf } from './support/outputs.mjs';
import { memoryRow, outputOf, printRace, race, ratioRows } from './support/race.mjs';

export const CASES = {
  wordcount: { input: ({ data }) => data('text'), ofSpark: 0.65, ofDuckDb: 1 },
  sort: { input: ({ data }) => data('records'), ofSpark: 0.5, ofDuckDb: 1.2 },
  aggregate: { input: ({ data }) => data('logs'), ofSpark: 0.5, ofDuckDb: 2 },
  sessions: { input: ({ data }) => data('logs'), ofSpark: 0.5, ofDuckDb: 2 },
  events: { input: ({ data }) => data('events'), ofSpark: 0.5, ofDuckDb: 2 },
  'events-gzip': { input: ({ gzipped, megabytes }) => gzipped('events', megabytes / 2), ofSpark: 0.5, ofDuckDb: 1.3 },
};
const CLUSTER = 'Millrace on a cluster';
const BUNDLED = 'Millrace, bundled wc';

function contendersOf(name, input, address, options) {
  const workload = name.replace('-gzip', '');
  const output = outputOf(options);
  const mr = (plugin, ...flags) => [[process.execPath, options.cli, 'run', plugin, input, '-o', output, ...flags]];
  const job = benchFile(`jobs/${workload}.mjs`);
  const peerArgs = [workload, input, output];
  return {
    Millrace: mr(job),
    ...(workload === 'wordcount' && { [BUNDLED]: mr('wc') }),
    [CLUSTER]: mr(job, '--coordinator', address),
    Spark: [['python', benchFile('peers/spark.py'), ...peerArgs]],
    DuckDB: [['bash', benchFile('peers/duckdb.sh'), ...peerArgs]],
    'Node script': [[process.execPath, '--max-old-space-size=8000', benchFile('peers/script.mjs'), ...peerArgs]],
  };
}

export function measure(options) {
  return withCluster(options, async ({ address, processes }) => {
    const rows = [];
    await options.eachCase(async (name, { input, ofSpark, ofDuckDb }) => {
      const read = (output) => digestOf(output, { isSorted: name === 'sort' });
      const contenders = contendersOf(name, input(options), address, options);
      const results = await race(name, contenders, { read, beside: { [CLUSTER]: processes } }, options);
      printRace(name, results);
      rows.push(
        ...ratioRows(name, results, ['Millrace', 'Spark'], `<= ${ofSpark}`),
        ...ratioRows(name, results, ['Millrace', 'DuckDB'], `<= ${ofDuckDb}`),
        ...ratioRows(name, results, ['Millrace', 'Node script'], '< 1'),
        ...ratioRows(name, results, [BUNDLED, 'DuckDB'], '< 1'),
        ...ratioRows(name, results, [CLUSTER, 'Millrace'], '<= 1.25'),
        memoryRow(name, results.Millrace),
      );
    });
    return rows;
  });
}
