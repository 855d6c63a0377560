import { createHash } from 'node:crypto';
import { methodsOf, statusOf, stubless } from '../support/grpc.js';
import { filesIn } from '../support/ledger-job.js';
import { folder, freeAddress, mr, start, until } from '../support/mr.js';

async function coordinator(...args: string[]) {
  const [cwd, address] = [folder({ 'a.txt': 'a', 'b.txt': 'b' }), await freeAddress()];
  start(['coordinator', ...args, '--listen', address], { cwd });
  const call = stubless(address);
  await until(async () => (await statusOf(call('Health/Check'))) === 'OK');
  return { cwd, address, call };
}

test('a job can be taken through the five calls by hand', async () => {
  const { call } = await coordinator('a.txt', 'b.txt', '-o', 'out', '-r', '1', '--stay', '--task-timeout', '600s');
  const [getMap, reportMap, getReduce, reportReduce, isFinish] = methodsOf('CoordinatorService').map(
    (name) => (request) => call(name, request),
  );
  const finished = () => Promise.all(['Map', 'REDUCE', 'all'].map(async (stage) => (await isFinish({ stage })).finish));
  const about = ({ workerId, jobId, attemptId }, state) => ({
    workerId,
    jobId,
    attemptId,
    state: `ATTEMPT_STATE_${state}`,
  });
  expect(methodsOf('CoordinatorService')).toHaveLength(5);

  const { instruction, task: first } = await getMap({ workerId: 'w1', requestId: 'r1' });
  expect(instruction).toBe('INSTRUCTION_RUN');
  expect(first).toMatchObject({ files: ['a.txt'], reducers: 1, workerId: 'w1', step: 0, index: 0, attemptId: 1 });
  expect(Math.abs(first.startedAtMs - Date.now())).toBeLessThan(60_000);
  expect((await getMap({ workerId: 'w1', requestId: 'r1' })).task).toEqual(first);
  expect(await getReduce({ workerId: 'w2', waitMs: 50_000 })).toMatchObject({ instruction: 'INSTRUCTION_ASK_OTHER' });
  const { task: failing } = await getMap({ workerId: 'w2' });
  expect(await getMap({ workerId: 'w3', waitMs: 20 })).toMatchObject({ instruction: 'INSTRUCTION_NOTHING_NOW' });
  expect(await getReduce({ workerId: 'w3' })).toMatchObject({ instruction: 'INSTRUCTION_NOTHING_NOW', task: null });

  const running = about(first, 'RUNNING');
  expect(await reportMap(running)).toMatchObject({ verdict: 'VERDICT_CONTINUE' });
  expect(await statusOf(reportMap({ ...running, attemptId: 99 }))).toBe('NOT_FOUND');
  expect(await statusOf(reportMap({ ...running, jobId: 'other' }))).toBe('NOT_FOUND');
  expect(await statusOf(reportReduce(running))).toBe('NOT_FOUND');
  expect(await statusOf(reportMap({ ...running, workerId: 'w2' }))).toBe('FAILED_PRECONDITION');
  expect(await statusOf(reportMap({ ...running, state: 0 }))).toBe('INVALID_ARGUMENT');
  expect(await statusOf(reportMap({ ...running, state: 77 }))).toBe('INVALID_ARGUMENT');
  expect(await statusOf(getMap({}))).toBe('INVALID_ARGUMENT');
  expect(await statusOf(isFinish({ stage: 'shuffle' }))).toBe('INVALID_ARGUMENT');
  // The error quotes the stage, which must not break the header that it travels in.
  expect(await statusOf(isFinish({ stage: '😀'.repeat(100_000) }))).toBe('INVALID_ARGUMENT');
  expect(await statusOf(isFinish({ stage: 'map', jobId: 'other' }))).toBe('NOT_FOUND');

  const waiting = getMap({ workerId: 'w3', waitMs: 50_000 });
  await reportMap({ ...about(failing, 'FAILED'), failure: { code: 'plugin-error', message: 'no luck' } });
  const { task: retry } = await waiting;
  expect(retry).toMatchObject({ files: ['b.txt'], attemptId: 3 });
  expect(await reportMap(about(failing, 'SUCCEEDED'))).toMatchObject({ verdict: 'VERDICT_ABANDON' });
  expect(await reportMap(about(first, 'SUCCEEDED'))).toMatchObject({ verdict: 'VERDICT_ACCEPTED' });
  expect(await reportMap(about(first, 'SUCCEEDED'))).toMatchObject({ verdict: 'VERDICT_ACCEPTED' });
  expect(await finished()).toEqual([false, false, false]);
  expect((await call('JobService/ListTasks')).tasks).toMatchObject([
    { inputs: ['a.txt'], state: 'TASK_STATE_ACCEPTED', workerId: 'w1', attempts: 1 },
    { inputs: ['b.txt'], state: 'TASK_STATE_RUNNING', workerId: 'w3', attempts: 2 },
    { kind: 'TASK_KIND_REDUCE', state: 'TASK_STATE_PENDING', attempts: 0 },
  ]);

  await reportMap(about(retry, 'SUCCEEDED'));
  expect(await finished()).toEqual([true, false, false]);
  const { task: reduce } = await getReduce({ workerId: 'w1' });
  expect(reduce).toMatchObject({ index: 0, workerId: 'w1', jobId: first.jobId, attemptId: 4 });
  expect(reduce.segments).toMatchObject([
    { workerId: 'w1', mapIndexes: [0], attemptIds: [1] },
    { workerId: 'w3', mapIndexes: [1], attemptIds: [3] },
  ]);
  const watching = call('JobService/WatchJob');
  expect(await reportReduce(about(reduce, 'SUCCEEDED'))).toMatchObject({ verdict: 'VERDICT_ACCEPTED' });
  expect((await watching).at(-1).job.state).toBe('JOB_STATE_SUCCEEDED');
  expect(await finished()).toEqual([true, true, true]);
  expect(await getMap({ workerId: 'w1', waitMs: 50_000 })).toMatchObject({ instruction: 'INSTRUCTION_SHUT_DOWN' });
  expect((await call('JobService/ListJobs')).jobs).toMatchObject([{ jobId: first.jobId, failedAttempts: 1 }]);
});

test('a standing coordinator keeps blobs, answers for its health, and keeps its port', async () => {
  const { cwd, address, call } = await coordinator('--state', 'state');
  const digest = createHash('sha256').update('two parts').digest('hex');
  const specJson = JSON.stringify({ plugin: { digest, fileName: 'job.mjs' }, files: {} });
  expect(await call('BlobService/HasBlob', { digest })).toEqual({ present: false });
  expect(await statusOf(call('BlobService/GetBlob', { digest }))).toBe('NOT_FOUND');
  await expect(call('JobService/SubmitJob', { requestId: 'r', specJson })).rejects.toThrow('job.mjs has not been sent');
  const parts = ['two ', 'parts'].map((text) => ({ data: Buffer.from(text) }));
  expect(await call('BlobService/PutBlob', parts)).toEqual({ digest });
  expect(await call('BlobService/HasBlob', { digest })).toEqual({ present: true });
  expect(await call('BlobService/GetBlob', { digest })).toEqual([{ data: Buffer.from('two parts') }]);
  expect(await statusOf(call('BlobService/GetBlob', { digest: '../../a.txt' }))).toBe('INVALID_ARGUMENT');

  for (const bad of [specJson, '{', 'null']) {
    expect(await statusOf(call('JobService/SubmitJob', { requestId: 'r', specJson: bad }))).toBe('INVALID_ARGUMENT');
  }
  for (const method of ['GetJob', 'ListTasks', 'GetLogs', 'WatchJob', 'CancelJob']) {
    expect([method, await statusOf(call(`JobService/${method}`, { jobId: 'other' }))]).toEqual([method, 'NOT_FOUND']);
  }

  expect(await call('Health/Check', { service: 'mr.v1.JobService' })).toEqual({ status: 'SERVING' });
  expect(await statusOf(call('Health/Check', { service: 'mr.v1.ShuffleService' }))).toBe('NOT_FOUND');

  const second = await mr(['coordinator', 'a.txt', '-o', 'out', '--listen', address], { cwd });
  expect(second.stderr).toContain(`cannot listen on ${address}: the port is already in use`);
  expect(second.code).toBe(2);
  expect(filesIn(cwd).filter((name) => name.startsWith('out/'))).toEqual([]);
});
