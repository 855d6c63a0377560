// Two coordinators on one state in MinIO. Each reaches the store through a proxy of its own, which can cut it off.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { chaosSeeds, dice } from '../support/chaos.js';
import { range } from '../support/ledger-job.js';
import { awsSettings, BUCKET, isWrite, startMinio, startProxy } from '../support/minio.js';
import { until } from '../support/mr.js';
import { replicatedCluster } from '../support/replicated.js';
import { expectExactSales, SALES, SALES_FLAGS, salesInputs } from '../support/sales-job.js';

const SIZE = { maps: 16, idsPerMap: 25 };
const REDUCERS = 4;

let minio: Awaited<ReturnType<typeof startMinio>>;
let proxies: Awaited<ReturnType<typeof startProxy>>[];

beforeAll(async () => void (minio = await startMinio()));
afterAll(() => minio.stop());
beforeEach(async () => void (proxies = [await startProxy(minio.endpoint), await startProxy(minio.endpoint)]));
afterEach(() => proxies.forEach((proxy) => proxy.stop()));

async function twoCoordinators(name: string, input: object = SIZE) {
  const cluster = await replicatedCluster(['--state', `s3://${BUCKET}/${name}`], awsSettings(minio.endpoint), input);
  const startOne = (index: number) => cluster.startCoordinator(index, awsSettings(proxies[index].endpoint));
  await startOne(0);
  await startOne(1);
  return Object.assign(cluster, { startOne });
}

/** Each ends with the other coordinator in the lead, and this one standing by. */
const LEADER_FAULTS = {
  async kill(cluster, leader: number) {
    cluster.coordinators[leader].kill('SIGKILL');
    await cluster.leads(1 - leader);
    await cluster.startOne(leader);
  },
  async freeze(cluster, leader: number) {
    cluster.coordinators[leader].kill('SIGSTOP');
    await cluster.leads(1 - leader);
    cluster.coordinators[leader].kill('SIGCONT');
  },
  async 'cut off from the store'(cluster, leader: number) {
    proxies[leader].faultFor = () => 'silence';
    await cluster.leads(1 - leader);
    proxies[leader].faultFor = () => undefined;
  },
};

test.each(chaosSeeds())('a job stays exact while its leaders are killed, frozen and cut off, seed %d', async (seed) => {
  const roll = dice(seed);
  const cluster = await twoCoordinators(`chaos-${seed}`);
  // The last reduce is held until every fault has struck, so that none of them can miss the job.
  const workers = range(2).map(() => cluster.addWorker({ PACE_MS: '12', HOLD: `reduce ${REDUCERS - 1}` }));
  const client = cluster.submit(REDUCERS);
  await client.says(/submitted/);

  const faults = Object.values(LEADER_FAULTS).map((strike) => ({ strike, accepted: 1 + roll(SIZE.maps) }));
  let leader = 0;
  for (const { strike, accepted } of faults.sort((a, b) => a.accepted - b.accepted)) {
    await until(async () => (await cluster.calls[leader]('JobService/GetJob')).job.passes[0].map.accepted >= accepted);
    await strike(cluster, leader);
    await cluster.standsBy(leader);
    leader = 1 - leader;
  }
  for (const worker of workers) worker.letGo();
  await cluster.endsExact(client);
  expect((await cluster.calls[leader]('JobService/GetJob')).job.failedAttempts).toBe(0);
});

test.each(chaosSeeds())(
  'a pipeline with joins stays exact while its workers and leaders die, seed %d',
  async (seed) => {
    const roll = dice(seed);
    const cluster = await twoCoordinators(`pipeline-${seed}`, { files: salesInputs() });
    const workers = range(2).map(() => cluster.addWorker());
    const gate = join(cluster.cwd, 'gate');
    const client = cluster.start(
      'run',
      SALES,
      ...SALES_FLAGS,
      '-o',
      'out',
      '--param',
      'pace=50',
      '--param',
      `gate=${gate}`,
    );
    await client.says(/submitted/);

    let leader = 0;
    async function killWorker() {
      workers.splice(roll(workers.length), 1, cluster.addWorker())[0].kill('SIGKILL');
    }
    async function deposeLeader() {
      await Object.values(LEADER_FAULTS)[roll(3)](cluster, leader);
      await cluster.standsBy(leader);
      leader = 1 - leader;
    }
    // Every stage of the joins is planned before the gate, so no fault can miss the job.
    const faults = [killWorker, killWorker, killWorker, deposeLeader].map((strike) => ({
      strike,
      passes: 3 + roll(5),
    }));
    for (const { strike, passes } of faults.sort((a, b) => a.passes - b.passes)) {
      await until(async () => (await cluster.calls[leader]('JobService/GetJob')).job.passes.length >= passes);
      await sleep(roll(300));
      await strike();
    }
    writeFileSync(gate, '');
    expect(await client.exited).toMatchObject({ code: 0, stderr: expect.not.stringContaining('not deterministic') });
    expectExactSales(join(cluster.cwd, 'out'));
  },
);

test('lost replies and an outage of the store depose nobody, and the client is told of the outage', async () => {
  const cluster = await twoCoordinators('outage');
  let writes = 0;
  const loseSomeReplies = (request) => (isWrite(request) && ++writes % 5 === 0 ? 'drop-reply' : undefined);
  proxies[0].faultFor = loseSomeReplies;
  const worker = cluster.addWorker({ HOLD: 'map 30' });
  const client = cluster.submit();
  await worker.waits();

  for (const proxy of proxies) proxy.faultFor = () => 503;
  worker.letGo();
  await client.says(/warning: the coordinator is waiting for the store/);
  proxies[1].faultFor = () => undefined;
  proxies[0].faultFor = loseSomeReplies;
  await cluster.endsExact(client);
  expect(cluster.coordinators[1].output.stderr).not.toContain('leading');
});
