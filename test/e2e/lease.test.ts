// These wait out the real default of 10 s.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { filesIn, ledgerJob } from '../support/ledger-job.js';

const snapshot = (output: string) =>
  filesIn(output)
    .filter((name) => !name.startsWith('.'))
    .map((name) => [name, statSync(join(output, name)).mtimeMs, statSync(join(output, name)).ino]);

test('a frozen reducer loses its task and its segments, and changes nothing when it thaws', async () => {
  const job = await ledgerJob({ maps: 1, reducers: 1 });
  const frozen = job.addWorker({ HOLD: 'reduce 0' });
  await frozen.waits();
  frozen.kill('SIGSTOP');
  frozen.letGo();
  job.addWorker();
  await job.endsExact();

  const [late, fetching] = (await job.tasks())[1].history;
  expect(late).toMatchObject({ workerId: await frozen.id(), failure: { code: 'lease-expired' } });
  expect(late.endedAtMs - late.startedAtMs).toBeGreaterThanOrEqual(10_000);
  expect(fetching.failure).toMatchObject({ code: 'worker-unreachable', workerId: await frozen.id() });
  expect(fetching.failure.message).toContain('silent for 10 s');

  const [published, tasks] = [snapshot(job.output), (await job.tasks()).map(({ history }) => history)];
  frozen.kill('SIGCONT');
  const report = { workerId: late.workerId, jobId: (await job.state()).jobId, attemptId: late.attemptId };
  expect(
    await job.call('CoordinatorService/ReportReduceTask', { ...report, state: 'ATTEMPT_STATE_SUCCEEDED' }),
  ).toMatchObject({
    verdict: 'VERDICT_ABANDON',
  });
  expect((await frozen.exited).code).toBe(0);
  expect(filesIn(frozen.scratch)).toEqual([]);
  expect(snapshot(job.output)).toEqual(published);
  expect((await job.tasks()).map(({ history }) => history)).toEqual(tasks);
});

test('a task that hangs on one worker is taken by another', async () => {
  const job = await ledgerJob({ maps: 1, reducers: 1 });
  const hanging = job.addWorker({ HANG: 'map 3' });
  await hanging.waits();
  const healthy = job.addWorker();
  await job.endsExact();

  const [hung, backup] = (await job.tasks())[0].history;
  expect(hung).toMatchObject({ workerId: await hanging.id(), outcome: 'ATTEMPT_OUTCOME_DROPPED' });
  expect(backup).toMatchObject({ workerId: await healthy.id(), outcome: 'ATTEMPT_OUTCOME_ACCEPTED', backup: true });
  expect(backup.startedAtMs - hung.startedAtMs).toBeGreaterThanOrEqual(10_000);
  expect((await hanging.exited).code).toBe(0);
});
