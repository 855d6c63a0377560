// One seed: a random cluster and random jobs, a storm of faults, then a calm in which everything must finish.
import { failure } from '../../services/lib/job/failure.js';
import { Cluster } from './cluster.js';
import type { Host } from './host.js';
import { randomGraph } from './model-graph.js';
import type { JobModel } from './model-job.js';
import type { Conduct, ModelWorker } from './model-worker.js';
import { World } from './world.js';

const LEASE_MS = 1000;

export async function runSeed(seed: number, trace?: (line: string) => void) {
  const world = new World(seed, trace);
  const jobCount = world.chance(0.2) ? 2 : 1;
  const stateInS3 = seed % 4 === 0;
  const cluster = new Cluster(world, {
    leaseMs: LEASE_MS,
    singleJob: jobCount === 1 && world.chance(0.5) && !stateInS3,
    stateInS3,
    compactAfterBytes: world.pick([500, 4000, 1e6]),
    movesByCopy: world.chance(0.3),
  });
  for (let count = world.between(1, 3); count > 0; count--) cluster.addWorker(world.between(1, 2));
  for (let index = 0; index < jobCount; index++) cluster.submit(randomJob(world, `job${index}`));

  const calm = unleash(cluster);
  await world.runUntil(
    () => cluster.jobs.every((job) => cluster.invariants.isPublished(job)),
    world.between(2, 7) * LEASE_MS,
  );
  // Clearing up after the result is open to faults too.
  await cluster.pass(50);
  calm();
  await cluster.finish();
  return world;
}

function randomJob(world: World, name: string): JobModel {
  return {
    name,
    files: world.between(1, 4),
    reducers: world.pick([0, 1, 2, 3, 3]),
    rounds: world.pick([0, 0, 0, 0, 1, 2]),
    range: world.chance(0.2),
    random: world.chance(0.4),
    overwrite: world.pick([false, false, true, 'partitions']),
    graph: world.chance(0.5) ? randomGraph(world) : undefined,
    // So many that the storm cannot fail the job, which lets the calm demand success.
    maxAttempts: 50,
    stallMs: 2 * LEASE_MS,
  };
}

/** Starts the faults, and returns the function that ends them. */
function unleash(cluster: Cluster) {
  const { world, network, bucket } = cluster;
  // Each seed leaves some kinds out altogether. With all at once, a job would seldom get to its later stages.
  const sometimes = (rate: number) => (world.chance(0.5) ? rate * world.random() : 0);
  network.rates = { lost: sometimes(0.06), repeated: sometimes(0.15), late: sometimes(0.06) };

  if (bucket) {
    bucket.rates = { lostReply: sometimes(0.2), lateEffect: sometimes(0.1) };
    // A hasty standby deposes healthy leaders, which must cost nothing but time.
    cluster.haste = world.pick([1, 10, 40]);
  }

  const badAttempts = sometimes(0.4);
  cluster.conductOf = () => (world.chance(badAttempts) ? misconduct(cluster) : cluster.healthyConduct());

  const stepRates = { disk: sometimes(0.015), storage: sometimes(0.08) };
  cluster.beforeStep = (host, device, step) => {
    if (!world.chance(stepRates[device])) return;
    const [name, strike] = world.pick(STEP_FAULTS);
    world.count(`${name} at a ${device} step`, step);
    strike(cluster, host);
  };

  const kinds = Object.entries({ ...TIMED_FAULTS, ...(bucket && STORE_FAULTS) }).filter(() => world.chance(0.5));
  const next = () => {
    const worker = world.pick(cluster.liveWorkers);
    if (kinds.length > 0 && worker) {
      const [name, strike] = world.pick(kinds);
      world.count(name, `(${worker.name})`);
      strike(cluster, worker);
    }
    stop = world.after(world.between(1, LEASE_MS), next);
  };
  let stop = world.after(world.between(100, LEASE_MS), next);

  return () => {
    world.note('calm');
    stop();
    network.heal();
    bucket?.heal();
    cluster.haste = 1;
    cluster.conductOf = () => cluster.healthyConduct();
    cluster.beforeStep = () => {};
  };
}

const aWhile = ({ world }: Cluster) => world.between(LEASE_MS / 10, 2.5 * LEASE_MS);

function misconduct(cluster: Cluster): Conduct {
  const { ms } = cluster.healthyConduct();
  return cluster.world.pick<Conduct>([
    { ms, fails: failure('plugin-error', 'thrown') },
    { ms: ms + LEASE_MS / 3, fails: failure('process-died', 'died') },
    { ms, hangs: true },
    { ms: ms + 2 * LEASE_MS },
  ]);
}

function replace(cluster: Cluster) {
  cluster.world.after(aWhile(cluster) / 4, () => cluster.addWorker(cluster.world.between(1, 2)));
}

/** The first wakes to find that a second has taken its journal. */
function usurp(cluster: Cluster, host: Host) {
  host.freeze(aWhile(cluster));
  cluster.world.after(1, () => cluster.startHost());
}

const STEP_FAULTS: [string, (cluster: Cluster, host: Host) => void][] = [
  ['crash', (_, host) => host.kill()],
  ['power cut', (cluster) => cluster.cutPower()],
  ['takeover', usurp],
  [
    'I/O error',
    () => {
      throw Object.assign(new Error('EIO: injected'), { code: 'EIO' });
    },
  ],
];

const STORE_FAULTS: Record<string, (cluster: Cluster) => void> = {
  'store outage': (cluster) => cluster.bucket!.goDown(aWhile(cluster), { writesOnly: cluster.world.chance(0.3) }),
  'leader cut off from the store': (cluster) => cluster.bucket!.cutOff(cluster.host, 2 * aWhile(cluster)),
};

const TIMED_FAULTS: Record<string, (cluster: Cluster, worker: ModelWorker) => void> = {
  'worker killed': (cluster, worker) => (worker.kill(), replace(cluster)),
  'worker vanishes': (cluster, worker) => (worker.kill({ silently: true }), replace(cluster)),
  'worker drained': (cluster, worker) => (worker.drain(), replace(cluster)),
  'worker frozen': (cluster, worker) => worker.freeze(aWhile(cluster)),
  'segment damaged': ({ world }, { segments }) => segments.delete(world.pick([...segments.keys()])),
  'requests cut off': (cluster, { name }) => cluster.network.cut(name, 'coordinator', aWhile(cluster)),
  'replies cut off': (cluster, { name }) => cluster.network.cut('coordinator', name, aWhile(cluster)),
  'shuffle cut off': (cluster, { name }) => {
    for (const peer of cluster.liveWorkers)
      if (peer.name !== name) cluster.network.cut(name, peer.name, aWhile(cluster));
  },
  'coordinator killed': (cluster) => cluster.host.kill(),
  'coordinator frozen': (cluster) => cluster.host.freeze(aWhile(cluster)),
  'second coordinator': (cluster) => cluster.startHost(),
  'power cut': (cluster) => cluster.cutPower(),
  'clock jumps': ({ host, world }) => (host.skewMs += world.between(-60_000, 60_000)),
  'cancel, one time in four': (cluster) =>
    cluster.world.chance(0.25) && cluster.cancel(cluster.world.pick(cluster.jobs)),
};
