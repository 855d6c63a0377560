import { idle, withJob, type Rig } from './rig.js';

const told = async (rig: Rig) => (await rig.job()).notices.map(({ kind, message }) => `${kind}: ${message}`);
const lostWorkers = async (rig: Rig) => (await rig.coordinator.listWorkers({})).losses.map(({ workerId }) => workerId);

test('a worker that dies holding only finished maps is told of, also by the next coordinator', async () => {
  const rig = await withJob({ files: 2 });
  const hangUp = rig.standBy('w1');
  await rig.succeed(await rig.take('w1'));
  await rig.take('w2');
  await hangUp();
  const expected = [
    'worker-lost: lost worker w1 at w1:1: its connection broke',
    'output-lost: lost the output of 1 map task: worker w1 went away',
  ];
  expect(await told(rig)).toEqual(expected);
  await rig.start();
  expect(await told(rig)).toEqual(expected);
  expect(await lostWorkers(rig)).toEqual(['w1']);
  await rig.poll('w1');
  expect(await lostWorkers(rig)).toEqual([]);
});

test.each([
  ['a worker that lives', false, 'Open the port.'],
  ['a worker that is lost', true, ''],
])('a failed fetch from %s has the hint that fits', async (_, isLost, hint) => {
  const rig = await withJob();
  const hangUp = rig.standBy('w1');
  await rig.succeed(await rig.take('w1'));
  const reduce = await rig.take('w2');
  if (isLost) await hangUp();
  await rig.fail(reduce, 'worker-unreachable', { workerId: 'w1', hint: 'Open the port.' });
  expect((await rig.job()).notices).toContainEqual(expect.objectContaining({ kind: 'fetch-failed', hint }));
});

test('a worker that falls silent is lost, and one that drains is not', async () => {
  const rig = await idle();
  await rig.poll('silent');
  await rig.get('map', 'drained', { standby: { holdings: [], leaving: true } });
  await rig.advance(11);
  expect(await lostWorkers(rig)).toEqual(['silent']);
});

test('many failed attempts are bounded, and push out no other kind, through snapshots too', async () => {
  const rig = await withJob({ maxAttempts: 100 });
  await rig.standBy('gone')();
  for (let count = 0; count < 30; count++) await rig.fail(await rig.take('w1'));
  await rig.start();
  const { notices } = await rig.job();
  expect(notices.map(({ kind }) => kind)).toEqual(['worker-lost', ...Array(20).fill('attempt-failed')]);
  expect([notices[1].attemptId, notices[20].attemptId]).toEqual([11, 30]);
});

test('a publishing error is told once, however often it is met', async () => {
  const rig = await withJob();
  rig.beforeStorageStep = (step) => {
    if (step.startsWith('move')) throw Object.assign(new Error('EROFS: read-only file system'), { code: 'EROFS' });
  };
  await rig.runAll();
  await rig.advance(60);
  expect(await told(rig)).toEqual([expect.stringMatching(/^publishing-delayed: .*read-only/)]);
  rig.beforeStorageStep = () => {};
  await rig.advance(11);
  expect((await rig.job()).state).toBe('succeeded');
});

test('a watcher is told of a journal that hangs, and of nothing that is not yet in it', async () => {
  const rig = await withJob();
  const seen = [];
  void (async () => {
    for await (const { job } of rig.coordinator.watchJob({ jobId: '' })) seen.push(job);
  })();
  await rig.pass(100);
  rig.beforeDiskStep = () => new Promise(() => {});
  void rig.poll('w1');
  await rig.advance(6);
  expect(seen.at(-1)).toMatchObject({ attempts: 0, notices: [{ kind: 'journal-delayed' }] });
});
