import { ENDED_JOBS_KEPT } from '../../../services/coordinator/scheduler/consequences.js';
import { isMap } from '../../simulation/model-worker.js';
import { idle, status, withJob } from './rig.js';

const ioError = () => Object.assign(new Error('the disk hiccuped'), { code: 'EIO' });

test('counters add up in task order, whatever order the tasks finish in, and any name is a name', async () => {
  const rig = await withJob({ files: 3 });
  const maps = [await rig.take('w1'), await rig.take('w1'), await rig.take('w1')];
  for (const map of maps.reverse()) {
    await rig.succeed(map, { counters: JSON.parse(`{"sum": ${[0.1, 0.2, 0.3][map.index]}, "__proto__": 1}`) });
  }
  await (await rig.start()).runAll();
  const { counters } = JSON.parse((await rig.job()).summaryJson);
  expect(Object.entries(counters)).toEqual([
    ['sum', 0.1 + 0.2 + 0.3],
    ['__proto__', 3],
  ]);
});

test.each([
  [6, 'succeeded'],
  [5, 'failed'],
])('--max-bad-records %i spans tasks and steps: the job has %s', async (maxBadRecords, state) => {
  const rig = await withJob({ rounds: 1, settings: { maxBadRecords } });
  await rig.runAll((task) => ({ badRecords: isMap(task) ? 2 : 0 }));
  expect((await rig.job()).state).toBe(state);
});

test('too many counter names over all tasks fail the job', async () => {
  const rig = await withJob();
  const names = (prefix: number) => Object.fromEntries(Array.from({ length: 600 }, (_, at) => [`${prefix}.${at}`, 1]));
  await rig.runAll(({ attemptId }) => ({ counters: names(attemptId) }));
  expect((await rig.job()).failure?.message).toBe('the job has more than 1,000 counters');
});

test('a sample task comes before any map, and leaves its boundaries and nothing else', async () => {
  const rig = await withJob({ range: true, reducers: 2 });
  const sample = await rig.take('w1');
  expect(sample).toMatchObject({ sample: true });
  expect(await rig.poll('w2')).toBeUndefined();
  await rig.succeed(sample, { boundaries: ['bQ=='], counters: { seen: 1 }, badRecords: 1 });
  await rig.start();
  expect(JSON.parse((await rig.take('w1')).planJson).boundaries).toEqual(['bQ==']);
  const { counters, badRecords } = await rig.job();
  expect([counters, badRecords]).toEqual([{}, 0]);
});

test('a step that does not settle fails at its last round, having seen each round before', async () => {
  const rig = await withJob({ rounds: 1 });
  const seen: unknown[] = [];
  await rig.runAll((task) => {
    if (!isMap(task) || task.index > 0) return {};
    seen.push(JSON.parse(task.planJson).counters.again);
    return { counters: { again: 10 + task.pass } };
  });
  expect(seen).toEqual([undefined, 10, 11, 12, 13]);
  expect((await rig.job()).failure?.message).toMatch(/"loop" did not settle in 5 rounds/);
});

test('a free slot goes to the job that holds the fewest', async () => {
  const rig = await idle();
  const big = await rig.submit({ name: 'big', files: 9 });
  for (let count = 0; count < 2; count++) await rig.take('w1');
  const small = await rig.submit({ name: 'small', files: 9 });
  const order = [];
  for (let count = 0; count < 5; count++) order.push((await rig.take('w1')).jobId);
  expect(order).toEqual([small, small, big, small, big]);
});

test('a cancel ends the attempts and frees the output', async () => {
  const rig = await withJob();
  const task = await rig.take('w1');
  expect(rig.coordinator.blobsInUse().size).toBe(1);
  expect((await rig.coordinator.cancelJob({ jobId: task.jobId })).job?.state).toBe('JOB_STATE_CANCELLED');
  expect(await rig.succeed(task)).toBe('abandon');
  expect(rig.coordinator.blobsInUse().size).toBe(0);
  expect(await status(rig.submit())).toBe('OK');
});

test('publishing outlasts a storage fault, and cannot be cancelled', async () => {
  const rig = await withJob();
  rig.beforeStorageStep = (step) => (step.startsWith('move') ? Promise.reject(ioError()) : undefined);
  await rig.runAll();
  await rig.advance(60);
  await rig.coordinator.cancelJob(await rig.job());
  expect(await rig.job()).toMatchObject({ state: 'publishing', failure: { message: 'the disk hiccuped' } });
  rig.beforeStorageStep = () => {};
  await rig.advance(10);
  expect(await rig.job()).toMatchObject({ state: 'succeeded', failure: undefined });
});

test('a single job that cannot publish stops its coordinator, and a restart finishes it', async () => {
  const rig = await withJob({ singleJob: true });
  rig.beforeStorageStep = (step) => (step.startsWith('move') ? Promise.reject(ioError()) : undefined);
  await rig.runAll();
  await rig.advance(1);
  expect((await rig.coordinator.crashed).message).toBe('the disk hiccuped');
  rig.beforeStorageStep = () => {};
  expect((await (await rig.start()).job()).state).toBe('succeeded');
});

test('a submission is safe to repeat, at once or after a restart; another for its output is refused', async () => {
  const rig = await idle();
  const submit = (requestId: string) => rig.coordinator.submitJob({ requestId, specJson: JSON.stringify(rig.spec()) });
  const [first, twin] = await Promise.all([submit('r'), submit('r')]);
  await rig.start();
  expect([twin, await submit('r')]).toEqual([first, first]);
  expect(await status(submit('other'))).toBe('FAILED_PRECONDITION');
});

test.each([
  ['"version":1', '"version":3', /different releases/],
  ['"fileName":"model.mjs"', '"fileName":"../x"', /plugin.fileName/],
  ['"files":{}', '"files":{"__proto__":{"digest":"../x"}}', /digest/],
  ['"location":"/out/job"', '"location":"out"', /absolute path/],
  ['"reducers":1', '"reducers":1e9', /reducers/],
  ['"from":""', '"from":"toString"', /no input or earlier step/],
  ['"from":""', '"from":0', /no input or earlier step/],
  ['{', '', /not JSON/],
])('a spec in which %s becomes %s is refused', async (good, bad, message) => {
  const rig = await idle();
  const specJson = JSON.stringify(rig.spec()).replace(good, bad);
  await expect(rig.coordinator.submitJob({ requestId: '', specJson })).rejects.toMatchObject({
    status: 'INVALID_ARGUMENT',
    message: expect.stringMatching(message),
  });
});

test('only the latest ended jobs are kept, and a running one is never dropped', async () => {
  const rig = await idle();
  const running = await rig.submit({ name: 'running' });
  const ended = [];
  for (let count = 0; count < ENDED_JOBS_KEPT + 3; count++) {
    ended.unshift(await rig.submit());
    await rig.coordinator.cancelJob({ jobId: ended[0] });
  }
  const { jobs } = await (await rig.start()).coordinator.listJobs({});
  expect(jobs.map(({ jobId }) => jobId)).toEqual([...ended.slice(0, ENDED_JOBS_KEPT), running]);
});

test('a watch sends changes only, and ends with the summary', async () => {
  const rig = await withJob();
  const sent = [];
  const watching = (async () => {
    for await (const { job } of rig.coordinator.watchJob({ jobId: '' })) sent.push(job!);
  })();
  await rig.advance(2);
  const map = await rig.take('w1');
  await rig.advance(2, [map], () => ({ fraction: 0.5 }));
  await rig.succeed(map);
  await rig.runAll();
  await watching;
  expect(sent.map(({ passes }) => passes[0].map.fraction)).toEqual([0, 0, 0.5, 1]);
  expect(sent.at(-1).summaryJson).toBe(rig.storage.textsUnder('/out/job')._SUCCESS);
});

test('tasks are listed in pages, each with its input, state, worker and age', async () => {
  const rig = await withJob({ files: 2 });
  await rig.take('w1');
  await rig.advance(3);
  const first = await rig.coordinator.listTasks({ jobId: '', pageSize: 2, pageToken: '' });
  expect(first.tasks).toMatchObject([
    { inputs: ['/in/job-0'], state: 'TASK_STATE_RUNNING', workerId: 'w1', attempts: 1, ageMs: 3000 },
    { inputs: ['/in/job-1'], state: 'TASK_STATE_PENDING', workerId: '', attempts: 0, ageMs: 0 },
  ]);
  const rest = await rig.coordinator.listTasks({ jobId: '', pageSize: 2, pageToken: first.nextPageToken });
  expect(rest).toMatchObject({ tasks: [{ kind: 'TASK_KIND_REDUCE', index: 0 }], nextPageToken: '' });
});

test('logs ignore repeats, restart after a gap, keep their end, and are bounded in all', async () => {
  const rig = await withJob({ files: 10 });
  const print = (task, offset: number, text: string) =>
    rig.report(task, { state: 'ATTEMPT_STATE_RUNNING', log: { offset, data: Buffer.from(text) } });
  const read = async (attemptId: number) => (await rig.coordinator.getLogs({ jobId: '', attemptId })).logs;
  const task = await rig.take('w1');
  for (const [offset, text] of [
    [0, 'ab'],
    [0, 'ab'],
    [1, 'bcd'],
  ] as const)
    await print(task, offset, text);
  expect(await read(1)).toEqual([{ attemptId: 1, task: 'map 0', workerId: 'w1', text: 'abcd', droppedBytes: 0 }]);
  await print(task, 10, 'z');
  expect(await read(1)).toMatchObject([{ text: 'z', droppedBytes: 10 }]);
  for (let count = 0; count < 9; count++) await print(await rig.take('w1'), 0, `${'x'.repeat(2 ** 21)}end`);
  const ends = (await read(0)).map(
    ({ attemptId, text, droppedBytes }) => `${attemptId} ${text.slice(-3)} ${droppedBytes}`,
  );
  expect(ends).toEqual([4, 5, 6, 7, 8, 9, 10].map((id) => `${id} end 3`));
});
