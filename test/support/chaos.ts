// Runs a job through faults that a seed chooses. The seed fixes their kinds, their order and their victims; the timing
// of real processes is its own. CHAOS_SEEDS=7 or CHAOS_SEEDS=1-50 chooses the seeds.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { filesIn, ledgerJob, range } from './ledger-job.js';
import { resultFiles } from './mr.js';

export const LEASE_MS = 1500;
const SIZE = { maps: 16, idsPerMap: 25, reducers: 8 };

export function chaosSeeds() {
  const [first, last = first] = (process.env.CHAOS_SEEDS ?? '1').split('-').map(Number);
  return range(last - first + 1, first);
}

/** Integers below a bound, from a hash of the seed and a count. */
export function dice(seed: number) {
  let rolls = 0;
  return (bound: number) => createHash('sha256').update(`${seed} ${rolls++}`).digest().readUInt32BE() % bound;
}

export const PROCESS_FAULTS = {
  async 'kill a worker with its disk'({ workers, roll, hire }) {
    const [victim] = workers.splice(roll(workers.length), 1);
    await victim.dieWithDisk();
    hire();
  },

  async 'freeze and thaw a worker'({ workers, roll }) {
    const victim = workers[roll(workers.length)];
    victim.kill('SIGSTOP');
    await sleep(LEASE_MS / 2 + roll(LEASE_MS * 1.5));
    victim.kill('SIGCONT');
  },

  async 'kill the coordinator'({ job }) {
    job.coordinator.kill('SIGKILL');
    await job.coordinator.exited;
    job.restartCoordinator();
  },
};

/** Call it while the last map waits at the gate. No reduce has run then, so every byte is still to be read. */
async function flipBitOfSegment({ job, workers, roll }) {
  const [place, bit] = [roll(1_000_000), roll(8)];
  let choice = roll(1000);
  const damaged = await job.until(async () => {
    const accepted = (await job.tasks()).filter(({ state }) => state === 'TASK_STATE_ACCEPTED');
    if (accepted.length < SIZE.maps - 1) return false;
    const { attemptId } = accepted[choice % accepted.length].history.findLast(({ outcome }) =>
      /ACCEPTED/.test(outcome),
    );
    const paths = workers.flatMap((worker) => worker.segments().map((name) => join(worker.scratch, name)));
    const path = paths.find((path) => path.endsWith(`/${attemptId}.segment`));
    // A worker that died while the coordinator was away is missed only when a reduce asks for its segments.
    return path ? { attemptId, path } : void choice++;
  });
  const bytes = readFileSync(damaged.path);
  bytes[place % bytes.length] ^= 1 << bit;
  writeFileSync(damaged.path, bytes, { flag: 'r+' });
  job.openGate();
  const tellsOfIt = ({ failure }) =>
    failure?.code === 'segment-lost' && failure.mapAttempts.includes(damaged.attemptId);
  await job.until(async () => (await job.tasks()).some(({ history }) => history.some(tellsOfIt)));
}

/** Each fault strikes once, when the job has come a chosen way. `placeWorker` gives a new worker's options. */
export async function runChaos(seed: number, faults, { jobOptions = {}, placeWorker = () => ({}) } = {}) {
  const roll = dice(seed);
  const job = await ledgerJob({ ...SIZE, ...jobOptions, flags: ['--task-timeout', `${LEASE_MS}ms`] });
  const workers = [];
  // The last reduce is held until every fault has struck, so that none of them can miss the job.
  const hire = (options = placeWorker()) => {
    const worker = job.addWorker(
      { PACE_MS: '12', GATE: `map ${job.ids.at(-1)}`, HOLD: `reduce ${SIZE.reducers - 1}` },
      options,
    );
    workers.push(Object.assign(worker, { options }));
    return worker;
  };
  range(3).forEach(() => hire());

  const moments = Object.values(faults).map((strike) => ({
    strike,
    accepted: 1 + roll(SIZE.maps + SIZE.reducers - 4),
  }));
  moments.push({ strike: flipBitOfSegment, accepted: SIZE.maps - 1 });
  for (const { strike, accepted } of moments.sort((a, b) => a.accepted - b.accepted)) {
    await job.until(async () => {
      const [{ map, reduce }] = (await job.state()).passes;
      // Lost maps are not made again once only the held reduce is left.
      return map.accepted + reduce.accepted >= accepted || reduce.accepted === SIZE.reducers - 1;
    });
    await strike({ job, workers, roll, hire });
  }
  for (const worker of workers) worker.letGo();

  await job.endsExact();
  expect(Object.keys(resultFiles(job.output))).toHaveLength(SIZE.reducers);
  for (const worker of workers) {
    expect(await worker.exited).toMatchObject({ code: 0 });
    expect(filesIn(worker.scratch)).toEqual([]);
  }
}
