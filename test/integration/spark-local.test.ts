import { jest } from '@jest/globals';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { folder } from '../support/mr.js';
import {
  expectNativeResult,
  expectSuccess,
  inMatrix,
  inputs,
  JOBS,
  LOCAL_CLUSTER,
  startOnSpark,
} from '../support/spark-jobs.js';

jest.setTimeout(300_000);

const ALL = [...JOBS, ['a pipeline', ['pipeline.mjs', '--split-size', '400KiB']]];
const CASES = [...ALL.map((job) => ['local[2]', ...job]), ...inMatrix(ALL.map((job) => [LOCAL_CLUSTER, ...job]))];

test.each(CASES)("in %s, %s gives the native engine's bytes and counters", async (master, name, args) => {
  const cwd = inputs();
  const job = startOnSpark(cwd, master, args);
  expectSuccess(await job.exited);
  expect(job.output.stderr.includes('events: 20000\n')).toBe(name === 'everything' && master === 'local[2]');
  const { attempts } = await expectNativeResult(cwd, args);
  expect(attempts.failed).toBe(0);
  expect(readdirSync(job.tmp)).toEqual([]);
});

test('with no master, a task is retried, its error has its place and its stack, and nothing is published', async () => {
  const cwd = folder({
    'in.jsonl': '{"a":{}}\n{}\n',
    'job.ts': `export default {\n  input: 'jsonl',\n  map: (row: any) => row.a.b,\n};`,
  });
  const { code, stderr } = await startOnSpark(cwd, undefined, ['job.ts', 'in.jsonl', '--max-attempts', '2']).exited;
  expect(stderr).toMatch(/map failed on in.jsonl, line 2 \(2 attempts\)\n +TypeError: Cannot read.*\n +at .*job.ts:3:/);
  expect(stderr).not.toContain('org.apache.spark');
  expect(code).toBe(1);
  expect(existsSync(join(cwd, 'spark'))).toBe(false);
});
