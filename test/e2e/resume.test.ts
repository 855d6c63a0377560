import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { gatedJob, INPUTS, RESULT } from '../support/gated-job.js';
import { mr, resultLines, start } from '../support/mr.js';

const RUN = ['run', 'job.mjs', ...INPUTS, '-o', 'out', '--slots', '1', '-r', '3'];
const RESULT_FILES = ['_SUCCESS', 'mr-out-0', 'mr-out-1', 'mr-out-2'];
const leftIn = (tmp: string) => readdirSync(tmp).filter((name) => name.startsWith('millrace'));

async function interrupted(holdAt: string, signal: NodeJS.Signals) {
  const job = gatedJob(holdAt);
  const first = start(RUN, job.options);
  await job.held();
  first.kill(signal);
  const { code } = await first.exited;
  job.letGo();
  return { ...job, code };
}

test('after Ctrl-C among the maps, the same job goes on, whatever flags leave its result alone', async () => {
  const job = await interrupted('in-3', 'SIGINT');
  expect(job.code).toBe(130);
  expect(readdirSync(job.out)).toEqual(['.mr-staging']);

  const again = await mr([...RUN, '--max-attempts', '9', '--stall-timeout', '50s'], job.options);
  expect(again).toMatchObject({ code: 0, stderr: expect.stringMatching(/resuming job .* 2 tasks already done/) });
  expect(job.calls().sort()).toEqual(['a', 'b', 'c', 'in-1', 'in-2', 'in-3', 'in-3']);
  expect(resultLines(job.out).sort()).toEqual(RESULT);
  expect(readdirSync(job.out)).toEqual(RESULT_FILES);
  expect(leftIn(job.options.env.TMPDIR)).toEqual([]);
});

test('after kill -9 among the reduces, with a torn journal, only the unfinished tasks run', async () => {
  const job = await interrupted('c', 'SIGKILL');
  appendFileSync(`${job.out}/.mr-staging/journal/log-1`, 'the start of an append that never ended');
  expect(await mr(RUN, job.options)).toMatchObject({ code: 0, stderr: expect.stringContaining('resuming job') });
  expect(job.calls().sort()).toEqual(['a', 'b', 'c', 'c', ...INPUTS]);
  expect(resultLines(job.out).sort()).toEqual(RESULT);
  expect(readdirSync(job.out)).toEqual(RESULT_FILES);
  expect(leftIn(job.options.env.TMPDIR)).toEqual([]);
});

test('a changed plugin, parameter and input are named, and no old work is used', async () => {
  const job = await interrupted('in-3', 'SIGKILL');
  writeFileSync(`${job.cwd}/job.mjs`, readFileSync(`${job.cwd}/job.mjs`, 'utf8').replace('String(', "'x' + ("));
  writeFileSync(`${job.cwd}/in-1`, 'c');
  const again = await mr([...RUN, '--param', 'day=2'], job.options);
  expect(again.stderr).toContain('starting afresh: the plugin, the parameter day and the input in-1 changed');
  expect(resultLines(job.out).sort()).toEqual(['a x2', 'b x2', 'c x2']);
  expect(readdirSync(job.out)).toEqual(RESULT_FILES);
  expect(leftIn(job.options.env.TMPDIR)).toEqual([]);
});

test('a damaged or newer journal is refused and kept, and removing it is a way out', async () => {
  const job = await interrupted('in-3', 'SIGKILL');
  const journal = `${job.out}/.mr-staging/journal`;
  const sound = readFileSync(`${journal}/log-1`, 'latin1');
  const spoiled = {
    'is damaged at byte': sound.replace('in-2', 'in-9'),
    'is of version 3': sound.replace('journal 2', 'journal 3'),
  };
  for (const [message, log] of Object.entries(spoiled)) {
    writeFileSync(`${journal}/log-1`, log, 'latin1');
    const before = readdirSync(job.out, { recursive: true });
    const { code, stderr } = await mr(RUN, job.options);
    expect(code).toBe(2);
    expect(stderr).toContain(message);
    expect(stderr).toContain(`remove ${journal}`);
    expect(readdirSync(job.out, { recursive: true })).toEqual(before);
    expect(readFileSync(`${journal}/log-1`, 'latin1')).toBe(log);
  }
  rmSync(journal, { recursive: true });
  expect((await mr(RUN, job.options)).code).toBe(0);
  expect(readdirSync(job.out)).toEqual(RESULT_FILES);
});

test('a live job refuses a second on its output, and is not disturbed by one on a copy of it', async () => {
  const job = gatedJob('c');
  const first = start(RUN, job.options);
  await job.held();
  const second = await mr([...RUN, '--overwrite'], job.options);
  expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`is running (process ${first.pid} on`) });

  cpSync(job.out, `${job.cwd}/copy`, { recursive: true, filter: (path) => !path.endsWith('.sock') });
  const onCopy = await mr(['run', 'wc', ...INPUTS, '-o', 'copy'], { cwd: job.cwd });
  expect(onCopy).toMatchObject({ code: 0, stderr: expect.stringContaining('the output changed') });
  expect(readdirSync(`${job.cwd}/copy`)).toEqual(['_SUCCESS', 'mr-out-0']);

  job.letGo();
  expect((await first.exited).code).toBe(0);
  expect(resultLines(job.out).sort()).toEqual(RESULT);
});

test('a frozen run is taken over, and changes nothing when it thaws', async () => {
  const job = gatedJob('c');
  const frozen = start(RUN, job.options);
  await job.held();
  frozen.kill('SIGSTOP');
  job.letGo();
  expect(await mr(RUN, job.options)).toMatchObject({ code: 0, stderr: expect.stringContaining('resuming job') });
  const summary = readFileSync(`${job.out}/_SUCCESS`, 'utf8');

  frozen.kill('SIGCONT');
  expect(await frozen.exited).toMatchObject({ code: 1, stderr: expect.stringContaining('has taken over') });
  expect(readdirSync(job.out)).toEqual(RESULT_FILES);
  expect(readFileSync(`${job.out}/_SUCCESS`, 'utf8')).toBe(summary);
  expect(resultLines(job.out).sort()).toEqual(RESULT);
});
