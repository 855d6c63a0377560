// Each case at its size and at ten times that. Cost must grow no faster than the job.
import { alternate } from './support/measure.mjs';
import { benchFile, mrRun } from './support/outputs.mjs';

/** `argsOf` gives the arguments of `mr run` for a size, and `rowsOf` the figures beside the time. */
const grown = (baseOf, unit, argsOf, rowsOf) => async (options) => {
  const sizes = options.without.includes('tenfold') ? [baseOf(options)] : [baseOf(options), baseOf(options) * 10];
  const contenders = sizes.map((size) => [`${size} ${unit}`, mrRun(options, argsOf(size, options))]);
  const results = Object.entries(await alternate(Object.fromEntries(contenders), options.runs));
  const rows = results.flatMap(([label, result], index) => [
    { name: label, value: result.wall, unit: 's' },
    ...rowsOf(result, sizes[index]).map((row) => ({ ...row, name: `${label}: ${row.name}` })),
  ]);
  const [base, tenfold] = results.map(([, { wall }]) => wall);
  return tenfold
    ? [...rows, { name: 'ten times the size', value: tenfold / base, unit: 'times as long', target: '<= 12' }]
    : rows;
};

const job = (name) => benchFile(`jobs/${name}.mjs`);
const memory = ({ mebibytes }) => [{ name: 'peak memory', value: mebibytes, unit: 'MiB', target: '< 900' }];
const reading = ({ megabytesRead }, megabytes) => [
  { name: 'read', value: megabytesRead / megabytes, unit: 'times the input', target: '< 2' },
];

export const CASES = {
  // At ten times its size, it needs disk space for thirty times `--megabytes`.
  sort: grown(
    ({ megabytes }) => megabytes,
    'MB',
    (size, { data }) => [job('sort'), data('records', size), '--slots', '2'],
    memory,
  ),
  'bad-records': grown(
    () => 32,
    'MB',
    (size, { data }) => [job('some-bad'), data('logs', size, 1), '--max-bad-records', '100000', '--split-size', '1MiB'],
    reading,
  ),
  csv: grown(
    () => 66,
    'MB',
    (size, { data }) => [job('shops'), data('sales', size, 1)],
    reading,
  ),
  'csv-range': grown(
    () => 66,
    'MB',
    (size, { data }) => [job('shops-in-order'), data('sales', size, 1), '-r', '4'],
    reading,
  ),
  segments: grown(
    () => 1000,
    'maps',
    (maps, { data }) => [job('wordcount'), data('text', (maps * 589) / 1e6, 1), '--split-size', '589', '-r', '1000'],
    ({ wall }, maps) => [
      { name: 'with 1,000 reduces, for each 1,000 maps', value: (wall * 1000) / maps, unit: 's', target: '< 20' },
    ],
  ),
  // Ten times this is the most that a job may have.
  files: grown(
    () => 25_000,
    'files',
    (count, { oneLineFiles }) => [job('wordcount'), oneLineFiles(count)],
    ({ mainMebibytes }) => [{ name: 'memory of the main process', value: mainMebibytes, unit: 'MiB', target: '< 200' }],
  ),
};
