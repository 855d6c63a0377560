import { s3Error, startFakeS3 } from '../support/fake-s3.js';
import { awsSettings } from '../support/minio.js';
import { folder, mr, until } from '../support/mr.js';
import { replicatedCluster } from '../support/replicated.js';

let store: Awaited<ReturnType<typeof startFakeS3>>;
beforeEach(async () => void (store = await startFakeS3()));
afterEach(() => store.stop());

test.each([
  ['S3', ['--state', 's3://test/state']],
  ['a folder', ['--state', 'state', '--standby']],
])(
  'on %s, a running attempt and its log carry on while the leader is frozen, deposed, and leads again',
  async (_, flags) => {
    const cluster = await replicatedCluster(flags, awsSettings(store.endpoint));
    await cluster.startCoordinator(0);
    await cluster.startCoordinator(1);
    const [first, second] = cluster.coordinators;
    const worker = cluster.addWorker({ HOLD: 'map 3', SAY: 'map (2|4)' });
    const client = cluster.submit();
    await worker.waits();
    await until(async () => (await cluster.calls[0]('JobService/GetLogs')).logs.length > 0);
    expect([await cluster.health(0), await cluster.health(1)]).toEqual(['SERVING', 'NOT_SERVING']);
    await expect(cluster.calls[1]('JobService/ListJobs')).rejects.toThrow('standby');

    first.kill('SIGSTOP');
    await cluster.leads(1);
    await worker.says(/reached the coordinator/);
    first.kill('SIGCONT');
    await first.says(/has taken over[^]*standing by/);

    second.kill('SIGTERM');
    expect((await second.exited).code).toBe(0);
    worker.letGo();
    await cluster.endsExact(client);
    const { tasks } = await cluster.calls[0]('JobService/ListTasks');
    expect(tasks.map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1, 1]);
    expect((await cluster.calls[0]('JobService/GetJob')).job.attempts).toBe(5);
    expect((await cluster.calls[0]('JobService/GetLogs')).logs).toMatchObject([{ text: 'at map 2\nat map 4\n' }]);
  },
);

test.each([
  ['passed over If-None-Match', ({ headers }) => void delete headers['if-none-match']],
  ['passed over If-Match', ({ headers }) => void delete headers['if-match']],
  ['refused a write', ({ headers }) => Boolean(headers['if-match']) && s3Error(501, 'NotImplemented')],
])('a store that %s is refused, and left empty', async (reason, intercept) => {
  store.intercept = intercept;
  const args = ['coordinator', '--state', 's3://test/state', '--listen', '127.0.0.1:0'];
  const { code, stderr } = await mr(args, { cwd: folder(), env: awsSettings(store.endpoint) });
  expect(stderr).toContain(`does not honour conditional writes: it ${reason}`);
  expect([code, store.objects.size]).toEqual([2, 0]);
});
