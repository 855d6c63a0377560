// Two coordinators on a state in S3, in simulated time.
import { scenario } from './scenario.js';

async function idlePair() {
  const { cluster, job } = scenario({}, { stateInS3: true });
  cluster.addWorker();
  await cluster.until('the job to end', () => cluster.recordOf(job)?.phase.name === 'ended');
  await cluster.pass(2000);
  return { cluster, bucket: cluster.bucket!, leader: cluster.host };
}

test('an idle cluster makes one write a second, and keeps its leader', async () => {
  const { cluster, bucket, leader } = await idlePair();
  bucket.writes = 0;
  await cluster.pass(100_000);
  expect(bucket.writes).toBeLessThanOrEqual(100);
  expect(cluster.host.name).toBe(leader.name);
});

test.each([
  ['death', ({ leader }) => leader.kill()],
  ['freeze', ({ leader }) => leader.freeze(60_000)],
  ['partition', ({ leader, bucket }) => bucket.cutOff(leader, 60_000)],
])("a standby leads within 5 s of the leader's %s, whenever that comes", async (_, strike) => {
  for (let delayMs = 0; delayMs < 1000; delayMs += 90) {
    const pair = await idlePair();
    await pair.cluster.pass(delayMs);
    strike(pair);
    await pair.cluster.pass(5000);
    expect(pair.cluster.host.epoch).toBe(pair.leader.epoch + 1);
  }
});

test.each([false, true])('no outage of the store deposes the leader; of writes only: %s', async (writesOnly) => {
  const { cluster, bucket, leader } = await idlePair();
  for (let outageMs = 500; outageMs < 20_000; outageMs += 730) {
    bucket.goDown(outageMs, { writesOnly });
    await cluster.pass(outageMs + 5000);
    expect([outageMs, cluster.host.name]).toEqual([outageMs, leader.name]);
  }
});

test('a standby whose clock is set forward and back leaves the leader alone', async () => {
  const { cluster, leader } = await idlePair();
  const standby = cluster.hosts.find((host) => host !== leader && host.alive)!;
  for (let jump = 0; jump < 200; jump++) {
    standby.skewMs += cluster.world.between(-60_000, 60_000);
    await cluster.pass(200);
  }
  expect(cluster.host.name).toBe(leader.name);
});
