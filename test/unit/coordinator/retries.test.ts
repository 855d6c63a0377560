import type { ReduceTask } from '../../../services/lib/rpc/generated/mr/v1/mr.js';
import { withJob } from './rig.js';

test.each([
  ['plugin-error', 4],
  ['out-of-memory', 4],
  ['a-code-from-the-future', 4],
  ['process-died', 20],
  ['bad-record', 1],
  ['input-changed', 1],
])('%s fails the job after %i attempts, through restarts', async (code, attempts) => {
  const rig = await withJob();
  for (let task; (task = await rig.poll('w1')); await rig.start()) await rig.fail(task, code);
  expect(await rig.job()).toMatchObject({ state: 'failed', attempts, failure: { code } });
  expect(Object.keys(rig.storage.textsUnder('/out'))).toEqual(['job/notes.txt']);
});

test('drains count against nothing, and a task keeps only its latest attempts', async () => {
  const rig = await withJob();
  const first = await rig.take('w1');
  await rig.fail(first, 'drained');
  for (let count = 0; count < 30; count++) await rig.fail(await rig.take('w1'), 'drained');
  expect(await rig.succeed(first)).toBe('abandon');
  await rig.runAll();
  expect(await rig.job()).toMatchObject({ state: 'succeeded', failedAttempts: 0 });
  const { tasks } = await rig.coordinator.listTasks({ jobId: '', pageSize: 0, pageToken: '' });
  expect([tasks[0].attempts, tasks[0].history.length]).toEqual([32, 8]);
});

test.each([
  ['drained', 'succeeded'],
  ['killed', 'failed'],
])('after 25 workers in turn are %s while they hold a segment, the job has %s', async (fate, state) => {
  const rig = await withJob();
  for (let count = 0; count < 25 && (await rig.job()).state === 'running'; count++) {
    const worker = `leaving-${count}`;
    const hangUp = rig.standBy(worker);
    await rig.succeed(await rig.take(worker));
    if (fate === 'drained') await rig.get('map', worker, { standby: { holdings: [], leaving: true } });
    await hangUp();
  }
  await rig.runAll();
  expect((await rig.job()).state).toBe(state);
});

test('a retry goes to another waiting worker, even one that has waited less long', async () => {
  const rig = await withJob();
  const task = await rig.take('w1');
  void rig.get('map', 'w1', { waitMs: 5000 });
  const other = rig.get('map', 'w2', { waitMs: 5000 });
  await rig.fail(task);
  expect((await other).task?.index).toBe(0);
});

test('a retry does not wait beside an idle slot, but the last attempt is kept for a worker that has had none', async () => {
  const rig = await withJob({ files: 2 });
  const busy = await rig.take('healthy');
  for (let count = 0; count < 3; count++) await rig.fail(await rig.take('full'), 'disk-full');
  expect(await rig.poll('full')).toBeUndefined();
  await rig.succeed(busy);
  expect(await rig.succeed(await rig.take('healthy'))).toBe('accepted');
});

test('that last attempt goes ahead once the other worker is gone', async () => {
  const rig = await withJob();
  await rig.get('reduce', 'other');
  for (let count = 0; count < 3; count++) await rig.fail(await rig.take('w1'));
  const last = rig.get('map', 'w1', { waitMs: 60_000 });
  await rig.advance(11);
  expect((await last).task?.attemptId).toBe(4);
});

test('a worker that fails what others pass is set aside for 30 s, unless it is the last one', async () => {
  const rig = await withJob({ files: 5 });
  const leave = rig.standBy('good');
  for (let count = 0; count < 2; count++) {
    await rig.fail(await rig.take('bad'));
    await rig.succeed(await rig.take('good'));
  }
  expect(await rig.poll('bad')).toBeUndefined();
  expect((await rig.coordinator.listWorkers({})).workers).toMatchObject([{ setAside: false }, { setAside: true }]);
  const back = rig.get('map', 'bad', { waitMs: 60_000 }).then(() => rig.world.nowMs);
  await rig.advance(31);
  expect(await back).toBe(30_000);

  await rig.fail(await rig.take('bad'));
  await rig.fail(await rig.take('bad'));
  for (let count = 0; count < 2; count++) await rig.succeed(await rig.take('good'));
  expect(await rig.poll('bad')).toBeUndefined();
  await leave();
  expect(await rig.poll('bad')).toBeDefined();
});

test('a lost segment is not made again while every reducer is already running', async () => {
  const rig = await withJob();
  const die = rig.standBy('w1');
  await rig.succeed(await rig.take('w1'), { counters: { records: 10 } });
  const reduce = await rig.take('w2');
  await die();
  expect(await rig.poll('w3')).toBeUndefined();
  await rig.succeed(reduce);
  expect(await rig.job()).toMatchObject({ state: 'succeeded', attempts: 2, counters: { records: 10 } });
});

test('an unreachable worker loses all its segments, but none that it made since', async () => {
  const rig = await withJob({ files: 2, reducers: 2 });
  const makeMaps = async () => {
    for (let count = 0; count < 2; count++) await rig.succeed(await rig.take('w1'), { counters: { records: 5 } });
  };
  await makeMaps();
  const [early, late] = [await rig.take('w1'), await rig.take('w1')];
  await rig.fail(early, 'worker-unreachable', { workerId: 'w1' });
  await makeMaps();
  await rig.fail(late, 'worker-unreachable', { workerId: 'w1' });
  const { segments } = (await rig.take('w1')) as ReduceTask;
  expect(segments).toEqual([{ workerId: 'w1', address: 'w1:1', mapIndexes: [0, 1], attemptIds: [5, 6] }]);
  expect(await rig.job()).toMatchObject({ failedAttempts: 0, counters: { records: 10 } });
});

test('a repeated Get is never answered with only the segments that are left', async () => {
  const rig = await withJob({ files: 2 });
  const die = rig.standBy('w1');
  for (const worker of ['w1', 'w2']) await rig.succeed(await rig.take(worker));
  await rig.get('reduce', 'w2', { requestId: 'r' });
  await die();
  expect(await rig.get('reduce', 'w2', { requestId: 'r' })).toEqual({ instruction: 'INSTRUCTION_ASK_OTHER' });
  await rig.succeed(await rig.take('w2'));
  expect(await rig.take('w2')).toMatchObject({ segments: [{ mapIndexes: [0, 1] }] });
});
