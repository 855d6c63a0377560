// Services and the cache where there is no shared folder, and where there is no coordinator.
import { jest } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { awsSettings, BUCKET, startMinio, startProxy } from '../support/minio.js';
import { measureService, mockApi, texts } from '../support/mock-api.js';
import { folder, mr, resultLines, start, summaryOf, until } from '../support/mr.js';
import { expectSuccess, startOnSpark } from '../support/spark-jobs.js';
import { traced, tracedJob } from '../support/traced-job.js';

jest.setTimeout(300_000);

const measuring = (url: string, options: string) => `${measureService(url, options)}
  import { read } from 'millrace';
  export default read.lines('in').mapAsync(async (line) => line + ' ' + await measure(line)).checkpoint('measured').write.text();`;

describe('with the cache on S3', () => {
  let minio: Awaited<ReturnType<typeof startMinio>>;
  let proxy: Awaited<ReturnType<typeof startProxy>>;
  beforeAll(async () => {
    minio = await startMinio();
    proxy = await startProxy(minio.endpoint);
  });
  afterAll(async () => {
    proxy?.stop();
    await minio?.stop();
  });

  test("a killed job's answers serve two jobs at once, with no request for each", async () => {
    const api = await mockApi();
    const { files, expected } = texts(4, 1000);
    const plugin = measuring(api.url, 'batch: 100, concurrency: 2, remember: true');
    const env = awsSettings(proxy.endpoint);
    const cache = ['--cache', `s3://${BUCKET}/answers`];
    const machine = () => {
      const cwd = folder({ ...files, 'p.mjs': plugin });
      const run = () => start(['run', 'p.mjs', '-o', 'out', '--split-size', '16KiB', ...cache], { cwd, env });
      return { out: join(cwd, 'out'), run };
    };

    api.status = () => (api.calls.length <= 25 ? 200 : new Promise(() => {}));
    const killed = machine().run();
    await until(() => api.calls.length === 27);
    killed.kill('SIGKILL');
    api.status = () => 200;
    expectSuccess(await machine().run().exited);
    expect(api.paidTwice()).toBe(0);

    let requests = 0;
    proxy.faultFor = ({ url }) => void (requests += Number(url!.includes('lengths-')));
    const pair = [machine(), machine()];
    for (const ended of await Promise.all(pair.map(({ run }) => run().exited))) expectSuccess(ended);
    for (const { out } of pair) expect(resultLines(out)).toEqual(expected);
    expect(api.paid()).toHaveLength(4000);
    expect(requests).toBeLessThan(400);

    const pruned = await mr(['cache', 'prune', 'lengths', '--json', ...cache], { cwd: folder(), env });
    expect(JSON.parse(pruned.stdout).removed).toMatchObject([{ kind: 'answers', name: 'lengths' }]);
  });

  test('a failed job goes on, and then runs only the task of a new file', async () => {
    const cwd = folder({ 'in/a': 'x y\n', 'in/b': 'y\n', 'job.mjs': tracedJob() });
    const run = (more = {}) =>
      traced(cwd, `run job.mjs in -o out --incremental --slots 1 --max-attempts 1 --cache s3://${BUCKET}/tasks`, {
        ...awsSettings(minio.endpoint),
        ...more,
      });
    expect((await run({ TRIP: 'in/b' })).stderr).toContain('Kept 1 finished task in s3://');
    expect(await run()).toMatchObject({ code: 0, mapped: ['in/b'] });
    writeFileSync(join(cwd, 'in/c'), 'x\n');
    expect(await run()).toMatchObject({ code: 0, mapped: ['in/c'] });
    expect(resultLines(join(cwd, 'out')).sort()).toEqual(['x 2', 'y 2']);
  });

  test('a checkpoint is read where it lies', async () => {
    const api = await mockApi();
    const { files, expected } = texts(1, 5);
    const cwd = folder({ ...files, 'p.mjs': measuring(api.url, 'batch: 5') });
    for (const command of ['sequential', 'run']) {
      const args = [command, 'p.mjs', '--cache', `s3://${BUCKET}/rows`];
      expect((await mr(args, { cwd, env: awsSettings(minio.endpoint) })).stdout).toBe(`${expected.join('\n')}\n`);
    }
    expect(api.calls).toHaveLength(1);
  });
});

test("on Spark a service's limits hold, and its answers and a checkpoint serve the native engine", async () => {
  const api = await mockApi({ latencyMs: 50 });
  const { files, expected } = texts(4, 60);
  const cwd = folder({
    ...files,
    'p.mjs': measuring(api.url, "batch: 4, rate: '20/s', concurrency: 2, remember: true"),
  });
  expectSuccess(await startOnSpark(cwd, 'local[3]', ['p.mjs', '--split-size', '4KiB']).exited);
  expect(resultLines(join(cwd, 'spark'))).toEqual(expected);
  expect(summaryOf(join(cwd, 'spark')).services.lengths.calls).toBe(api.calls.length);
  expect(api.mostInFlight).toBeLessThanOrEqual(2);
  const times = api.calls.map(({ atMs }) => atMs);
  for (const from of times) expect(times.filter((atMs) => atMs >= from && atMs < from + 1000).length).toBeLessThan(23);

  expect((await mr(['run', 'p.mjs'], { cwd })).stderr).toContain('using the checkpoint "measured"');
  expect((await mr(['run', 'p.mjs', '--fresh'], { cwd })).stderr).toContain('0 calls, 240 answers remembered');
});
