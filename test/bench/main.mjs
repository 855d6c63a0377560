// npm run bench: see docs/performance.md.
import { mkdirSync, rmSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { join, resolve } from 'node:path';
import yargs from 'yargs';
import { dataSetsIn } from './support/data.mjs';
import { benchFile } from './support/outputs.mjs';
import { missingPeers } from './support/peers.mjs';
import { report } from './support/targets.mjs';

const PARTS = [
  'tpch',
  'tpch-tenfold',
  'tables',
  'workloads',
  'small-jobs',
  'incremental',
  'services',
  'memory',
  'growth',
  'cores',
  'recovery',
  'standby',
  'scheduler-scale',
  'soak',
  'streaming',
  'spark-engine',
];

const parser = yargs(process.argv.slice(2))
  .scriptName('npm run bench --')
  .command('$0 [parts..]', 'Measure Millrace. Run nothing else meanwhile.', (command) =>
    command.positional('parts', {
      describe: `PART or PART:CASE,CASE; or all. The parts are ${PARTS.join(', ')}`,
      type: 'string',
      array: true,
      default: ['workloads'],
    }),
  )
  .options({
    megabytes: { type: 'number', default: 1000, describe: 'size of each data set' },
    runs: { type: 'number', default: 3, describe: 'runs of which the median is taken' },
    without: { type: 'array', string: true, default: [], describe: 'cases or contenders to leave out, such as spark' },
    'run-once': { type: 'array', default: [], describe: 'slow contenders to run only once, such as script' },
    tpch: { type: 'string', coerce: resolve, describe: 'TPC-H at scale 1: a folder with parquet/, csv/ and sql/' },
    'tpch-tenfold': { type: 'string', coerce: resolve, describe: 'the same at ten times that scale' },
    books: { type: 'string', describe: 'a folder of texts for small-jobs, instead of generated ones' },
    jobs: { type: 'number', default: 500, describe: 'jobs that soak runs' },
    minutes: { type: 'number', describe: 'start no case after this long' },
    dir: { type: 'string', default: '.bench', describe: 'where data sets are kept and results written' },
  })
  .strict();
const flags = parser.parseSync();
const root = resolve(flags.dir);

/** A part with the cases to run. A part that exports no `CASES` runs whole. */
async function choose(typed) {
  const [part, named] = typed.split(':');
  const { measure, CASES = {} } = PARTS.includes(part) ? await import(`./${part}.mjs`) : refuse('part', part, PARTS);
  const known = Object.keys(CASES);
  const names = named?.split(',') ?? known;
  for (const name of names) if (!known.includes(name)) refuse(`case of ${part}`, name, known);
  const cases = names.filter((name) => !flags.without.includes(name)).map((name) => [name, CASES[name]]);
  return { part, measure: measure ?? measureEach, cases };
}

function refuse(kind, name, known) {
  console.error(`${name} is no ${kind}. There are: ${known.join(', ') || 'none'}.`);
  process.exit(2);
}

/** For a part whose cases are functions, each of which gives its own figures. */
async function measureEach(options) {
  const rows = [];
  await options.eachCase(async (name, measure) => {
    console.error(name);
    for (const row of await measure(options)) rows.push({ ...row, name: `${name}: ${row.name}` });
  });
  return rows;
}

const shortfalls = [];

/** A failure is noted and passed over, as the other figures may have taken long to get and are still wanted. */
async function attempt(title, work) {
  if (performance.now() > flags.minutes * 60_000) return shortfalls.push(`${title}: not run, for lack of time`);
  try {
    await work();
  } catch (error) {
    console.error(error);
    shortfalls.push(`${title}: it failed`);
  }
}

const chosen = await Promise.all((flags.parts.includes('all') ? PARTS : flags.parts).map(choose));
const missing = missingPeers(
  chosen.map(({ part }) => part),
  flags.without,
);
if (missing.length > 0) {
  console.error(missing.join('\n'));
  process.exit(2);
}
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.version}`);
for (const { part, measure, cases } of chosen) {
  const workDir = join(root, part);
  rmSync(workDir, { recursive: true, force: true });
  mkdirSync(workDir, { recursive: true });
  async function eachCase(work) {
    for (const [name, value] of cases) await attempt(`${part}:${name}`, () => work(name, value));
  }
  await attempt(part, async () => {
    const startMs = performance.now();
    const options = { ...flags, ...dataSetsIn(root, flags), cli: benchFile('../../dist/cli.js'), workDir, eachCase };
    const rows = await measure(options);
    shortfalls.push(...report(part, rows));
    console.error(`${part} took ${Math.round((performance.now() - startMs) / 1000)} s`);
  });
  rmSync(join(workDir, 'out'), { recursive: true, force: true });
}
if (shortfalls.length > 0) {
  console.log(`\nShort of the targets:\n  ${shortfalls.join('\n  ')}`);
  process.exitCode = 1;
}
