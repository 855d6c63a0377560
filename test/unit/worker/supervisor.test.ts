// The real supervisor on a real disk. The test plays the coordinator and the runners.
import { readdirSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { silentLog } from '../../../services/lib/job/log.js';
import { RpcError } from '../../../services/lib/rpc/api.js';
import { Scratch } from '../../../services/worker/scratch.js';
import { Supervisor } from '../../../services/worker/supervisor.js';
import { folder, until } from '../../support/mr.js';
import { writeSegment } from '../../support/segments.js';

const away = new RpcError('UNAVAILABLE', 'away');
const started: Supervisor[] = [];
afterEach(() => Promise.all(started.splice(0).map((supervisor) => supervisor.stop({ keepSegments: false }))));

function world(options = {}) {
  const [scratch, staging] = [folder(), folder({ '70-0': "another attempt's" })];
  const calls = [];
  const record = (kindOf) => (request, signal) =>
    new Promise((answer, fail) => {
      calls.push({ kind: kindOf(request), request, answer, fail });
      signal.addEventListener('abort', () => fail(signal.reason));
    });
  const get = record(({ standby }) => (standby ? 'standby' : 'get'));
  const report = record(({ state }) => state.replace('ATTEMPT_STATE_', '').toLowerCase());
  const pool = {
    start({ segmentPath, scratch, attemptId }, { onOutput }) {
      for (const path of [segmentPath, join(scratch, 'spill'), join(staging, `${attemptId}-0`)])
        writeFileSync(path, '');
      let end;
      const outcome = new Promise((resolve) => (end = resolve));
      calls.push({ kind: 'runner', onOutput, succeed: () => end({ ok: true, result: { digest: 'd' } }) });
      const kill = () => end({ ok: false, failure: { code: 'process-died' } });
      return { outcome, kill, progress: () => ({ ticks: 5, fraction: 0.5, activity: 'map' }) };
    },
    retire: (jobId) => calls.push({ kind: 'retire', jobId }),
  };
  const coordinator = { getMapTask: get, getReduceTask: get, reportMapTask: report, reportReduceTask: report };
  const defaults = {
    workerId: 'w',
    coordinator,
    pool,
    slots: 1,
    scratch: new Scratch(scratch),
    shipped: async () => 'job.mjs',
    log: silentLog,
  };
  const supervisor = new Supervisor({ ...defaults, ...options });
  started.push(supervisor);

  async function next(kind: string) {
    const call = await until(
      () => calls.find((call) => call.kind === kind),
      () => kind,
    );
    return calls.splice(calls.indexOf(call), 1)[0];
  }
  const planJson = JSON.stringify({ version: 1, plugin: {}, files: {}, staging, boundaries: [] });
  const task = { jobId: 'job', pass: 0, index: 0, attemptId: 7, workerId: 'w', leaseMs: 50, planJson };
  return {
    supervisor,
    scratch,
    next,
    ended: supervisor.run(),
    give: async (fields = { splits: [] }) =>
      (await next('get')).answer({ instruction: 'INSTRUCTION_RUN', task: { ...task, ...fields } }),
    files: () => [...readdirSync(join(scratch, 'job/pass-0')), ...readdirSync(staging)].sort(),
  };
}

test('a Get keeps its request id until it is answered', async () => {
  const { next } = world();
  const lost = await next('get');
  lost.fail(away);
  const repeat = await next('get');
  repeat.answer({ instruction: 'INSTRUCTION_NOTHING_NOW' });
  expect(repeat.request.requestId).toBe(lost.request.requestId);
  expect((await next('get')).request.requestId).not.toBe(lost.request.requestId);
});

test('heartbeats carry progress, and output until it is confirmed; "abandon" removes all that the attempt wrote', async () => {
  const { next, give, files } = world();
  await give();
  const { onOutput } = await next('runner');
  const first = await next('running');
  onOutput(Buffer.from('one '));
  first.fail(away);
  (await next('running')).fail(away);
  const heard = await next('running');
  expect(heard.request).toMatchObject({ progress: { fraction: 0.5 }, log: { offset: 0, data: Buffer.from('one ') } });
  onOutput(Buffer.from('two'));
  heard.answer({ verdict: 'VERDICT_CONTINUE' });
  const last = await next('running');
  expect(last.request.log).toEqual({ offset: 4, data: Buffer.from('two') });
  last.answer({ verdict: 'VERDICT_ABANDON' });
  await next('get');
  expect(files()).toEqual(['70-0']);
});

test.each([
  ['accepted', 0, 'VERDICT_ACCEPTED', ['7-0', '7.segment', '70-0']],
  ['late', 0, 'VERDICT_ABANDON', ['70-0']],
  ['perhaps accepted before its answer was lost', 2, 'VERDICT_ABANDON', ['7-0', '7.segment', '70-0']],
])('what stays of a success that is %s', async (_, lostAnswers, verdict, kept) => {
  const { next, give, files, supervisor } = world();
  await give();
  (await next('runner')).succeed();
  for (let lost = 0; lost < lostAnswers; lost++) (await next('succeeded')).fail(away);
  (await next('succeeded')).answer({ verdict });
  await Promise.all([...supervisor['attempts']].map(({ finished }) => finished));
  expect(files()).toEqual(kept);
});

test('a slot asks for its next task while its report waits for the journal', async () => {
  const { next, give } = world();
  await give();
  (await next('runner')).succeed();
  await next('succeeded');
  expect((await next('get')).request.workerId).toBe('w');
});

test('a result that the coordinator cannot take becomes a failure that says so', async () => {
  const { next, give } = world();
  await give();
  (await next('runner')).succeed();
  (await next('succeeded')).fail(new RpcError('RESOURCE_EXHAUSTED', 'too large'));
  expect((await next('failed')).request.failure.message).toContain('too large');
});

test('heartbeats go on while a reduce fetches', async () => {
  async function* fetchPartition(_, signal) {
    yield { pieces: [], data: Buffer.alloc(0) };
    await new Promise((_, reject) => signal.addEventListener('abort', () => reject(signal.reason)));
  }
  const { next, give } = world({ dial: () => ({ shuffle: { fetchPartition }, close() {} }) });
  await give({ segments: [{ workerId: 'other', address: 'there', mapIndexes: [0], attemptIds: [1] }] });
  const progress = await until(async () => {
    const { request, answer } = await next('running');
    answer({ verdict: 'VERDICT_CONTINUE' });
    return request.progress.ticks > 0 && request.progress;
  });
  expect(progress).toEqual({ ticks: 1, fraction: 0, activity: 'fetching' });
});

test('releasing a pass kills what is left of it, removes its files and retires its runners', async () => {
  const { next, give, scratch } = world();
  await give();
  await next('runner');
  (await next('standby')).answer({ release: [] });
  const { request, answer } = await next('standby');
  expect(request.standby.holdings).toEqual([{ jobId: 'job', pass: 0 }]);
  answer({ release: request.standby.holdings });
  expect((await next('standby')).request.standby.holdings).toEqual([]);
  expect((await next('retire')).jobId).toBe('job');
  await until(() => readdirSync(scratch).length === 0);
});

test('of an interrupted run it adopts the whole segments alone, and leaves other jobs be', async () => {
  const { next, give, files, scratch, supervisor } = world();
  for (const name of [
    'job/pass-0/1.segment',
    'job/pass-0/2.segment',
    'job/pass-0/attempt-3/x',
    'other/pass-0/1.segment',
  ]) {
    writeSegment(join(scratch, name), ['value']);
  }
  truncateSync(join(scratch, 'job/pass-0/2.segment'), 20);
  await give();
  await next('runner');
  await until(() => !files().includes('2.segment'));
  await supervisor.stop({ keepSegments: true });
  expect(files()).toEqual(['1.segment', '70-0']);
  expect(readdirSync(join(scratch, 'other/pass-0'))).toEqual(['1.segment']);
});

test('a drain ends even if the coordinator never answers', async () => {
  const { next, give, supervisor, ended } = world();
  await give();
  await next('runner');
  void supervisor.drain();
  expect((await next('failed')).request.failure.code).toBe('drained');
  expect(await ended).toBeUndefined();
});
