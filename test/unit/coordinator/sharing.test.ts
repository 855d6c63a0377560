import { encodeSizes } from '../../../services/lib/job/partition-sizes.js';
import { idle, withJob } from './rig.js';

test('with four long jobs on four slots, a new job gets the next free slot for each of its tasks', async () => {
  const rig = await idle();
  const running = [];
  for (const name of ['a', 'b', 'c', 'd']) await rig.submit({ name, files: 50 });
  for (let slot = 0; slot < 4; slot++) running.push(await rig.take('w1'));
  await rig.advance(5, running);
  const newcomer = await rig.submit({ name: 'small' });

  await rig.succeed(running.shift());
  for (const kind of ['splits', 'segments']) {
    const task = await rig.take('w1');
    expect(task).toMatchObject({ jobId: newcomer, [kind]: expect.anything() });
    await rig.advance(0.1);
    await rig.succeed(task);
  }
  expect((await rig.job(newcomer)).state).toBe('succeeded');
});

test('more jobs than slots all take turns', async () => {
  const rig = await idle();
  const turns = new Map<string, number>();
  for (const name of ['a', 'b', 'c']) await rig.submit({ name, files: 50 });
  for (let count = 0; count < 12; count++) {
    const task = await rig.take('w1');
    turns.set(task.jobId, (turns.get(task.jobId) ?? 0) + 1);
    await rig.advance(1);
    await rig.succeed(task);
  }
  expect([...turns.values()]).toEqual([4, 4, 4]);
});

async function mappedOn(sizes: Record<string, number[]>) {
  const rig = await withJob({ files: 2, reducers: 2 });
  const maps = [await rig.take('w1'), await rig.take('w2')];
  const accept = (task) => rig.succeed(task, { partitionSizes: encodeSizes(sizes[task.workerId]) });
  return { rig, finishMaps: async () => void (await accept(maps[0]), await accept(maps[1])) };
}

test('a worker is given the reduce of which it holds the most', async () => {
  const { rig, finishMaps } = await mappedOn({ w1: [10, 9000], w2: [9000, 10] });
  await finishMaps();
  expect([(await rig.take('w1')).index, (await rig.take('w2')).index]).toEqual([1, 0]);
});

test('of two waiting workers, the one that holds the input gets the task, and no slot is left idle', async () => {
  const { rig, finishMaps } = await mappedOn({ w1: [9000, 5000], w2: [10, 10] });
  const waiting = ['empty', 'w1'].map((id) => rig.get('reduce', id, { waitMs: 5000 }));
  await finishMaps();
  expect((await Promise.all(waiting)).map(({ task }) => task.index)).toEqual([1, 0]);
});

test('among many waiting workers, each reduce goes to the one that holds the most of it', async () => {
  const ids = Array.from({ length: 40 }, (_, number) => `w${number}`);
  const rig = await withJob({ files: ids.length, reducers: 2 });
  const maps = [];
  for (const id of ids) maps.push(await rig.take(id));
  const waiting = ids.map((id) => rig.get('reduce', id, { waitMs: 5000 }));
  const sizes = { w37: [9000, 10], w22: [10, 9000] };
  for (const task of maps) await rig.succeed(task, { partitionSizes: encodeSizes(sizes[task.workerId] ?? [10, 10]) });
  await rig.advance(6);
  const given = (await Promise.all(waiting)).flatMap(({ task }) => (task ? [[task.workerId, task.index]] : []));
  expect(given).toEqual([
    ['w22', 1],
    ['w37', 0],
  ]);
});

test('a free slot on the worker that fetches a broadcast goes before one on a worker that would fetch it again', async () => {
  const input = { kind: 'input', name: '', input: '', splittable: false };
  const nodes = [
    { name: 'small', reads: [input], writes: 'rows', cut: 'one-task' },
    { name: 'join', reads: [input, { kind: 'broadcast', from: 0 }], writes: 'fused', cut: 'file-per-task' },
    { name: 'write', reads: [{ kind: 'fused', from: 1 }], writes: 'result' },
  ];
  const rig = await withJob({ files: 2, graph: { nodes, outputs: [{ folder: '', from: [2] }] } });
  const small = await rig.take('w0');
  const worker = (id: string) => ({
    address: `${id}:1`,
    slots: 2,
    pluginDigest: '',
    pluginShapeJson: '',
    planVersion: 2,
  });
  const waiting = ['w1', 'w2', 'w1', 'w2'].map((id) => rig.get('map', id, { waitMs: 5000, worker: worker(id) }));
  await rig.succeed(small, {
    outputs: [{ name: 'rows', staged: `${small.attemptId}-0`, bytes: 900, checksum: '', node: 0 }],
  });
  await rig.advance(6);
  expect((await Promise.all(waiting)).map(({ task }) => task?.index)).toEqual([0, undefined, 1, undefined]);
});
