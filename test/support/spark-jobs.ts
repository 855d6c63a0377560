// Runs a job on the native engine and on a real Spark.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, mr, resultFiles, ROOT, start, summaryOf, until } from './mr.js';
import { sparkEnvironment } from './spark.mjs';

export const LOCAL_CLUSTER = 'local-cluster[2,1,1024]';
export const fixture = (name) => join(ROOT, 'test/fixtures/spark', name);

const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');

/** The text is large enough for a run to cross Spark's shuffle in several blocks. */
export const inputs = () =>
  folder({
    'text.txt': lines(12_000, (i) => `w${(i * 7919) % 503} é${i % 11} ${(Math.imul(i, 0x9e3779b1) >>> 0).toString(2)}`),
    'events.jsonl': lines(20_000, (i) => JSON.stringify({ user: `u${i % 97}`, ts: (i * 7919) % 100_003 })),
    'users.csv': `id,name\n${lines(100, (i) => `u${i},"User, ${i}"`)}`,
    'the gap #1.txt': '600',
    'pipeline.mjs': readFileSync(fixture('pipeline.mjs')),
  });

const SMALL_TASKS = '-r 2 --split-size 400KiB';
const jobOf = (name, args, ...more) => [
  name,
  [fixture(`${name}.mjs`), ...`${args} ${SMALL_TASKS}`.split(' '), ...more],
];

/** Each submission costs a JVM or three, so the tests that add least run only with SPARK_MATRIX=1. */
export const inMatrix = (cases) => (process.env.SPARK_MATRIX ? cases : []);

export const JOBS = [
  jobOf(
    'everything',
    '--input text=text.txt --input events=events.jsonl --input users=users.csv',
    '--file',
    'gap=the gap #1.txt',
  ),
  ...inMatrix([
    jobOf('wc', 'text.txt'),
    jobOf('sort', 'text.txt'),
    jobOf('sessions', 'events.jsonl'),
    jobOf('join', '--input events=events.jsonl --input users=users.csv'),
  ]),
];

export function startOnSpark(cwd, master, args) {
  // These jobs are over before the JVM's optimising compiler would pay.
  const env = { ...sparkEnvironment(folder()), JAVA_TOOL_OPTIONS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC' };
  const settings = ['spark.ui.enabled=false', 'spark.locality.wait=0', 'spark.shuffle.io.maxRetries=0'];
  const spark = [
    '--engine',
    'spark',
    ...(master ? ['--master', master] : []),
    ...settings.flatMap((setting) => ['--conf', setting]),
  ];
  return start(['run', ...args, '-o', 'spark', ...spark], { cwd, env });
}

/** Runs a job that calls `pauseOnce`, and kills the executor of the task that pauses. */
export async function killingAnExecutor(cwd, master, args) {
  const marker = join(cwd, 'paused');
  const job = startOnSpark(cwd, master, [...args, '--param', `pause=${marker}`]);
  const paused = () => existsSync(marker) && readFileSync(marker, 'utf8');
  const runner = await until(paused, () => `a pause in:\n${job.output.stderr}`, 240_000);
  const parentOf = (pid) => Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
  const executor = parentOf(parentOf(runner));
  expect(readFileSync(`/proc/${executor}/cmdline`, 'utf8')).toContain('CoarseGrainedExecutorBackend');
  process.kill(executor, 'SIGKILL');
  return job.exited;
}

export const expectSuccess = ({ code, stderr }) => expect(code === 0 ? '' : `exit ${code}\n${stderr}`).toBe('');

/** Checks the result of `startOnSpark` against the native engine's, and returns its summary. */
export async function expectNativeResult(cwd, args) {
  expectSuccess(await mr(['run', ...args, '-o', 'native'], { cwd }));
  const [spark, native] = ['spark', 'native'].map((name) => join(cwd, name));
  const { counters, outputs, steps, tasks } = summaryOf(native);
  expect(summaryOf(spark)).toMatchObject({
    outputs,
    tasks,
    steps: steps.map((step) => ({ ...step, ms: expect.any(Number) })),
  });
  expect(summaryOf(spark).counters).toEqual(counters);
  expect(resultFiles(spark)).toEqual(resultFiles(native));
  return summaryOf(spark);
}
