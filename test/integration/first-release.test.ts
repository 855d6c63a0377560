// The first release, built from this repository's history, beside today's programs.
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { shell } from '../support/checkout.js';
import { gatedJob, INPUTS, RESULT } from '../support/gated-job.js';
import { folder, freeAddress, mr, resultLines, ROOT, start } from '../support/mr.js';

const RELEASE = '985cf89';
const RUN = ['run', 'job.mjs', ...INPUTS, '-o', 'out', '--slots', '1', '-r', '3'];
let home: string, cli: string;

beforeAll(async () => {
  home = mkdtempSync(join(tmpdir(), 'mr-release-'));
  await shell(ROOT, 'sh', '-c', `git archive ${RELEASE} | tar -x -C "$0"`, home);
  symlinkSync(join(ROOT, 'node_modules'), join(home, 'node_modules'));
  await shell(home, process.execPath, 'scripts/build.mjs');
  cli = join(home, 'dist/cli.js');
});
afterAll(() => rmSync(home, { recursive: true, force: true }));

async function interrupt(job: ReturnType<typeof gatedJob>, options) {
  const run = start(RUN, options);
  await job.held();
  run.kill('SIGKILL');
  await run.exited;
  job.letGo();
}

async function startCluster(coordinatorCli?: string) {
  const [cwd, address] = [folder({ in: 'a b a' }), await freeAddress()];
  await start(['coordinator', '--state', 'state', '--listen', address], { cwd, cli: coordinatorCli }).says(/listening/);
  const caller =
    (cli?: string) =>
    (...args: string[]) =>
      start([...args, '--coordinator', address], { cwd, cli });
  return { cwd, old: caller(cli), today: caller() };
}

test.each(['in-3', 'c'])('a job that it was killed in, at %s, resumes and repeats only that task', async (place) => {
  const job = gatedJob(place);
  await interrupt(job, { ...job.options, cli });
  expect(await mr(RUN, job.options)).toMatchObject({ code: 0, stderr: expect.stringContaining('resuming job') });
  expect(resultLines(job.out).sort()).toEqual(RESULT);
  expect(job.calls().filter((call) => INPUTS.includes(call))).toEqual([
    ...INPUTS,
    ...(place === 'in-3' ? [place] : []),
  ]);
});

test("it refuses today's journal, which then still resumes", async () => {
  const job = gatedJob('c');
  await interrupt(job, job.options);
  expect(await mr(RUN, { ...job.options, cli })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('version 2'),
  });
  expect(await mr(RUN, job.options)).toMatchObject({ code: 0, stderr: expect.stringContaining('resuming job') });
  expect(resultLines(job.out).sort()).toEqual(RESULT);
});

test("its client submits to today's cluster, and watches the job", async () => {
  const { old, today } = await startCluster();
  today('worker', '--slots', '1');
  expect(await old('run', 'wc', 'in').exited).toMatchObject({ code: 0, stdout: 'a 2\nb 1\n' });
  expect((await old('status').exited).stdout).toMatch(/wc.*succeeded/);
});

test("its worker runs today's jobs, and is refused one that it is too old for, which another then runs", async () => {
  const { cwd, old, today } = await startCluster();
  const worker = old('worker', '--slots', '1');
  expect(await today('run', 'wc', 'in').exited).toMatchObject({ code: 0, stdout: 'a 2\nb 1\n' });
  await shell(cwd, 'tar', '-cf', 'in.tar', 'in');
  const job = today('run', 'wc', 'in.tar');
  expect(await worker.exited).toMatchObject({ stderr: expect.stringMatching(/is too old for job .*upgrade it/) });
  today('worker', '--slots', '1');
  expect(await job.exited).toMatchObject({ code: 0, stdout: 'a 2\nb 1\n' });
});

test("its coordinator takes a job from today's client, and gives it to today's worker", async () => {
  const { today } = await startCluster(cli);
  today('worker', '--slots', '1');
  expect(await today('run', 'wc', 'in').exited).toMatchObject({ code: 0, stdout: 'a 2\nb 1\n' });
});
