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

  async 'flip a byte of a segment'({ job, workers, roll }) {
    const [choice, place, bit] = [roll(1000), roll(1_000_000), roll(8)];
    await job.until(() => {
      const paths = workers.flatMap((worker) => worker.segments().map((name) => join(worker.scratch, name)));
      const bytes = paths.length > 0 ? readFileSync(paths[choice % paths.length]) : [];
      if (bytes.length === 0) return false;
      bytes[place % bytes.length] ^= 1 << bit;
      writeFileSync(paths[choice % paths.length], bytes, { flag: 'r+' });
      return true;
    });
  },
};

/** Each fault strikes once, when the job has come a chosen way. `placeWorker` gives a new worker's options. */
export async function runChaos(seed: number, faults, { jobOptions = {}, placeWorker = () => ({}) } = {}) {
  const roll = dice(seed);
  const job = await ledgerJob({ ...SIZE, ...jobOptions, flags: ['--task-timeout', `${LEASE_MS}ms`] });
  const workers = [];
  // The last reduce is held until every fault has struck, so that none of them can miss the job.
  const hire = (options = placeWorker()) => {
    const worker = job.addWorker({ PACE_MS: '12', HOLD: `reduce ${SIZE.reducers - 1}` }, options);
    workers.push(Object.assign(worker, { options }));
    return worker;
  };
  range(3).forEach(() => hire());

  const moments = Object.keys(faults).map((name) => ({ name, accepted: 1 + roll(SIZE.maps + SIZE.reducers - 4) }));
  for (const { name, accepted } of moments.sort((a, b) => a.accepted - b.accepted)) {
    await job.until(async () => {
      const [{ map, reduce }] = (await job.state()).passes;
      // Lost maps are not made again once only the held reduce is left.
      return map.accepted + reduce.accepted >= accepted || reduce.accepted === SIZE.reducers - 1;
    });
    await faults[name]({ job, workers, roll, hire });
  }
  for (const worker of workers) worker.letGo();

  await job.endsExact();
  expect(Object.keys(resultFiles(job.output))).toHaveLength(SIZE.reducers);
  for (const worker of workers) {
    expect(await worker.exited).toMatchObject({ code: 0 });
    expect(filesIn(worker.scratch)).toEqual([]);
  }
}
