import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { measureJob, measureService, mockApi, texts } from '../support/mock-api.js';
import { folder, mr, resultLines, ROOT, start, summaryOf, until } from '../support/mr.js';
import { standingCluster } from '../support/standing-cluster.js';

const RUN = ['run', 'job.mjs', 'in', '-o', 'out', '--split-size', '4KiB', '--slots', '2'];
const never = () => new Promise<never>(() => {});

test('after a kill, an outage and an edit, only the calls that were in flight are paid again', async () => {
  const api = await mockApi();
  const { files, expected } = texts(4, 240);
  const service = measureService(api.url, 'batch: 8, concurrency: 3, retries: 1, remember: true');
  const job = (reduce: string) => `${service}
    export default { async map(line, { emit }) { emit(line, await measure(line)); }, reduce: (key, [length]) => ${reduce} };`;
  const cwd = folder({ ...files, 'job.mjs': job('lenght') });

  api.status = () => (api.calls.length <= 40 ? 200 : never());
  const killed = start(RUN, { cwd });
  await until(() => api.calls.length === 43);
  killed.kill('SIGKILL');
  await killed.exited;
  expect(api.mostInFlight).toBe(3);

  api.status = () => (api.calls.length <= 80 ? 200 : 503);
  const outage = await mr([...RUN, '--max-bad-records', '1000'], { cwd });
  expect(outage.stderr).toMatch(/a call to the service "lengths" failed 2 times\n +Error: status 503/);
  expect(outage.code).toBe(1);

  api.status = () => 200;
  expect((await mr([...RUN, '--max-attempts', '1'], { cwd })).stderr).toMatch(/lenght is not defined/);
  const calls = api.calls.length;
  expect(api.paidTwice()).toBeLessThanOrEqual(2 * 8);

  writeFileSync(join(cwd, 'job.mjs'), job('length'));
  const mended = await mr(RUN, { cwd });
  expect(mended.stderr).toMatch(/service +lengths: 0 calls, 960 answers remembered, 0 retries, waited 0 ms/);
  expect(api.calls.length).toBe(calls);
  expect(resultLines(join(cwd, 'out')).sort()).toEqual(expected.sort());
  expect(statSync(join(cwd, '.millrace')).mode & 0o777).toBe(0o700);
  expect(readFileSync(join(cwd, '.millrace/.gitignore'), 'utf8')).toBe('*\n');
});

test('a text that the service refuses fails alone, and with no allowance the task is not paid for again', async () => {
  const api = await mockApi();
  const { files, expected } = texts(1, 64);
  const cwd = folder({ ...files, 'job.mjs': measureJob(api.url, 'batch: 64') });
  api.status = (batch) => (batch.includes('text-0-37') ? 400 : 200);

  const failed = await mr(RUN, { cwd });
  expect(failed.stderr).toMatch(/map failed on in\/0.txt, line 38\n +Error: status 400[^]*--max-bad-records/);
  expect(api.paidTwice()).toBe(0);

  expect((await mr([...RUN, '--max-bad-records', '1'], { cwd })).code).toBe(0);
  expect(resultLines(join(cwd, 'out'))).toEqual(expected.toSpliced(37, 1));
  expect(summaryOf(join(cwd, 'out')).services.lengths).toMatchObject({ calls: 13, remembered: 0, retries: 0 });
  expect(existsSync(join(cwd, '.millrace'))).toBe(false);
});

test('a job that waits for its rate, or to try again, is not stalled', async () => {
  const api = await mockApi();
  const { files, expected } = texts(2, 2);
  const cwd = folder({ ...files, 'job.mjs': measureJob(api.url, "batch: 2, rate: '10/m'") });
  api.status = () => (api.calls.length === 1 ? 429 : 200);
  // Shorter than the wait between two calls, and long enough for a runner to start on a busy machine.
  await mr([...RUN, '--stall-timeout', '4s'], { cwd });
  expect(resultLines(join(cwd, 'out'))).toEqual(expected);
  const { services, attempts } = summaryOf(join(cwd, 'out'));
  expect(services.lengths).toMatchObject({ calls: 3, retries: 1 });
  expect(services.lengths.waitedMs).toBeGreaterThan(0);
  expect(attempts).toEqual({ total: 2, failed: 0, backups: 0 });
});

test('a call that hangs with no timeout is a stall, whatever waits behind it', async () => {
  const api = await mockApi();
  const cwd = folder({ ...texts(1, 9).files, 'job.mjs': measureJob(api.url, 'batch: 2, concurrency: 1') });
  api.status = never;
  const { stderr } = await mr([...RUN, '--stall-timeout', '500ms', '--max-attempts', '1'], { cwd });
  expect(stderr).toMatch(/made no progress for 500 ms/);
});

test('on a cluster the concurrency holds while a worker joins, one dies and the coordinator restarts', async () => {
  const api = await mockApi({ latencyMs: 30 });
  const { files, expected } = texts(6, 160);
  const cluster = await standingCluster({
    ...files,
    'job.mjs': measureJob(api.url, "batch: 4, concurrency: 3, rate: '80/s', remember: true"),
  });
  const first = cluster.addWorker(2);
  const run = cluster.start('run', 'job.mjs', 'in', '-o', 'out', '--split-size', '4KiB');
  await until(() => api.calls.length > 10);
  const { job } = await cluster.untilJob('job', ({ job }) => job.tallies['service:calls:lengths'] > 0);
  cluster.addWorker(2);
  await until(() => api.calls.length > 60);
  await cluster.restartCoordinator();
  await until(() => api.calls.length > 120);
  first.kill('SIGKILL');

  expect((await run.exited).code).toBe(0);
  expect(resultLines(join(cluster.cwd, 'out'))).toEqual(expected);
  expect(api.mostInFlight).toBeLessThanOrEqual(3);
  expect(api.paidTwice()).toBeLessThanOrEqual(3 * 4);
  const { services, attempts } = summaryOf(join(cluster.cwd, 'out'));
  expect(attempts.backups).toBe(0);
  const metrics = await (await fetch(`http://${cluster.http}/metrics`)).text();
  expect(metrics).toContain(`service_calls{job_id="${job.jobId}",service="lengths"} ${services.lengths.calls}\n`);
});

test('mr sequential and a plain script share the answers of the working folder', async () => {
  const api = await mockApi();
  const options = 'batch: 10, remember: true';
  const cwd = folder({
    ...texts(1, 20).files,
    'job.mjs': measureJob(api.url, options),
    'script.mjs': `${measureService(api.url, options)}
      console.log(await Promise.all(['text-0-1', 'new', 'newer', 'new'].map(measure)));`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/millrace'));
  expect((await mr(['sequential', 'job.mjs', 'in'], { cwd })).stderr).toMatch(/lengths: 2 calls/);
  const { stdout } = await promisify(execFile)(process.execPath, ['script.mjs'], { cwd });
  expect(stdout).toBe('[ 8, 3, 5, 3 ]\n');
  expect(api.calls.slice(2).map(({ texts }) => texts)).toEqual([['new', 'newer']]);
});
