import { StatusReader } from '../../../services/coordinator/status/status-reader.js';
import { attempt, fakeJobs, job, mapTask } from './fake-jobs.js';

const failed = (message, detail = '') =>
  attempt(5, { outcome: 'ATTEMPT_OUTCOME_FAILED', failure: { code: 'plugin-error', message, detail } });

async function timelineOf(...tasks) {
  const { api } = fakeJobs([job({ endedAtMs: 61_000 })], { tasks: tasks.length, taskAt: (index) => tasks[index] });
  return (await new StatusReader(api).read('', 0)).selected.timeline;
}

test('retries, backups and stragglers are told apart', async () => {
  const { attempts, stages } = await timelineOf(
    mapTask(0, attempt(100)),
    mapTask(1, attempt(900)),
    mapTask(2, failed('boom'), attempt(100)),
    mapTask(3, attempt(20_000, { outcome: 'ATTEMPT_OUTCOME_DROPPED' }), attempt(100, { backup: true })),
  );
  const marked = (flag) => attempts.filter((one) => one[flag]).map(({ task, durationMs }) => [task, durationMs]);
  expect(marked('retry')).toEqual([['map 2', 100]]);
  expect(marked('backup')).toEqual([['map 3', 100]]);
  expect(marked('straggler')).toEqual([['map 3', 20_000]]);
  expect(stages).toEqual([{ pass: 0, kind: 'TASK_KIND_MAP', durationMs: 20_000, medianMs: 100 }]);
});

test('failures with one stack form one group', async () => {
  const { failures } = await timelineOf(
    mapTask(0, failed('line 1', 'at parse'), failed('line 1', 'at lookup')),
    mapTask(1, failed('line 9', 'at parse')),
  );
  expect(failures.map(({ failure, count }) => `${count} ${failure.detail}`)).toEqual(['2 at parse', '1 at lookup']);
});

test('an error that names its record is still one group, and the largest groups come first', async () => {
  const rare = Array.from({ length: 25 }, (_, n) => failed('map failed', `Error\n  at rare (job.ts:${n}:1)`));
  const common = ['x', 'y', 'z'].map((id) =>
    failed(`map failed on ${id}`, `Error: 503 for ${id}\n  at map (job.ts:1:1)`),
  );
  const stackless = ['x', 'y'].map((id) => failed(`map failed on ${id}`, `503 for ${id}`));
  const { failures } = await timelineOf(...[...rare, ...stackless, ...common].map((one, n) => mapTask(n, one)));
  expect(failures.map(({ count }) => count)).toEqual([3, 2, ...Array(18).fill(1)]);
});

test('a huge job gives a small view that keeps its failures and its straggler, from one scan for all viewers', async () => {
  const tasks = 50_000;
  const taskAt = (index) => {
    if (index % 1000 === 999) return mapTask(index, failed('map failed', `at line ${index}`), attempt(10));
    return mapTask(index, attempt(index === 43_210 ? 9000 : 10 + (index % 7)));
  };
  const { api, calls } = fakeJobs([job()], { tasks, taskAt });
  const reader = new StatusReader(api);
  const [view] = await Promise.all([reader.read('', 0), reader.read('j1', 0), reader.read('', 0)]);
  const { attempts, totalAttempts, acceptedPerSlice, failures } = view.selected.timeline;

  expect(calls.listTasks).toBe(50);
  expect(JSON.stringify(view).length).toBeLessThan(1_000_000);
  expect([attempts.length, totalAttempts, failures.length]).toEqual([2000, tasks + 50, 20]);
  expect(attempts.filter(({ error }) => error !== '')).toHaveLength(50);
  expect(attempts.filter(({ straggler }) => straggler)).toMatchObject([{ task: 'map 43210' }]);
  expect(acceptedPerSlice.reduce((sum, count) => sum + count)).toBe(tasks);
});

test('a job that is not remembered selects nothing', async () => {
  const view = await new StatusReader(fakeJobs([job()]).api).read('gone', 0);
  expect(view).toMatchObject({ jobs: [{ jobId: 'j1' }], selected: undefined });
});
