import { readdirSync } from 'node:fs';
import { filesIn, ledgerJob } from '../support/ledger-job.js';
import { resultLines, summaryOf } from '../support/mr.js';

/** So long that only noticing the loss itself can finish a test. */
const NO_LEASE = ['--task-timeout', '600s'];

test('counters are exact when an attempt is killed half-way, and a finished map is lost later with its disk', async () => {
  const job = await ledgerJob({ maps: 1, idsPerMap: 10, flags: NO_LEASE });
  const first = job.addWorker({ HOLD: 'map 6' });
  await first.waits();
  await first.dieWithDisk();

  const second = job.addWorker({ HOLD: 'reduce 0' });
  await second.waits();
  await second.dieWithDisk();

  job.addWorker();
  await job.endsExact();
  expect((await job.tasks())[0].attempts).toBe(3);
});

test('every id comes out once when a map with random keys is lost after a reduce has finished', async () => {
  const job = await ledgerJob({ maps: 2, idsPerMap: 50, flags: [...NO_LEASE, '--param', 'keys=random'] });
  const first = job.addWorker({ HOLD: 'reduce 1' });
  await first.waits();
  expect((await job.state()).passes[0].reduce.accepted).toBe(1);
  await first.dieWithDisk();

  job.addWorker();
  await job.succeeds();
  const lines = resultLines(job.output);
  const ids = lines.flatMap((line) => line.split(' ')[1].split(',').map(Number));
  expect(ids.sort((a, b) => a - b)).toEqual(job.ids);
  expect(summaryOf(job.output).counters).toEqual({ records: 100, keys: lines.length });
});

test('a draining worker hands back its task and its segments, uncharged, and leaves nothing on its disk', async () => {
  const job = await ledgerJob({ flags: [...NO_LEASE, '--max-attempts', '1'] });
  const leaving = job.addWorker({ HOLD: 'map 8' });
  await leaving.waits();
  await job.until(async () => (await job.state()).passes[0].map.accepted === 1);
  expect(leaving.segments()).toHaveLength(1);
  leaving.kill('SIGTERM');
  expect((await leaving.exited).code).toBe(0);
  expect(filesIn(leaving.scratch)).toEqual([]);
  expect(await job.failureCodes()).toEqual(['drained']);

  job.addWorker();
  await job.endsExact();
  expect((await job.tasks()).map(({ attempts }) => attempts)).toEqual([2, 2, 1, 1]);
  expect(summaryOf(job.output).attempts.failed).toBe(0);
});

test("a worker keeps its work through a coordinator's restart, and clears up after a killed worker", async () => {
  const job = await ledgerJob({ flags: NO_LEASE });
  const killed = job.addWorker({ HOLD: 'map 1' });
  await killed.waits();
  killed.kill('SIGKILL');
  const [leftBehind] = readdirSync(killed.scratch);
  await job.until(async () => (await job.failureCodes()).includes('worker-lost'));

  const worker = job.addWorker({ HOLD: 'map 3' }, { scratch: killed.scratch });
  await worker.waits();
  await job.until(() => !readdirSync(worker.scratch).includes(leftBehind));
  const segments = worker.segments().length;
  job.coordinator.kill('SIGKILL');
  await job.coordinator.exited;
  worker.letGo();
  await job.until(() => worker.segments().length > segments);

  job.restartCoordinator();
  await job.endsExact();
  expect((await job.tasks()).map(({ attempts }) => attempts)).toEqual([2, 1, 1, 1]);
});
