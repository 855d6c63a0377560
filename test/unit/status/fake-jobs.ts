import type { JobApi } from '../../../services/lib/rpc/api.js';
import { Attempt, Job, Task, Worker } from '../../../services/lib/rpc/generated/mr/v1/jobs.js';

export const job = (fields = {}) =>
  Job.fromPartial({ jobId: 'j1', name: 'wc', state: 'JOB_STATE_RUNNING', submittedAtMs: 1000, ...fields });

export const attempt = (durationMs, fields = {}) =>
  Attempt.fromPartial({
    workerId: 'w1',
    startedAtMs: 1000,
    endedAtMs: 1000 + durationMs,
    outcome: 'ATTEMPT_OUTCOME_ACCEPTED',
    ...fields,
  });

export const mapTask = (index, ...history) =>
  Task.fromPartial({ kind: 'TASK_KIND_MAP', index, attempts: history.length, history });

/** The reading half of a JobApi, over fixed jobs whose tasks are made on demand. */
export function fakeJobs(jobs: Job[], { tasks = 0, taskAt = mapTask, workers = [] } = {}) {
  const calls = { listTasks: 0 };
  const api: Partial<JobApi> = {
    listJobs: async () => ({ jobs }),
    getJob: async ({ jobId }) => ({ job: jobs.find((job) => job.jobId === jobId) }),
    listWorkers: async () => ({ workers: workers.map((worker) => Worker.fromPartial(worker)), losses: [] }),
    getLogs: async () => ({ logs: [] }),
    async listTasks({ pageToken, pageSize }) {
      calls.listTasks += 1;
      const [start, end] = [Number(pageToken), Math.min(Number(pageToken) + pageSize, tasks)];
      const page = Array.from({ length: end - start }, (_, offset) => taskAt(start + offset));
      return { tasks: page, nextPageToken: end < tasks ? String(end) : '' };
    },
  };
  return { api: api as JobApi, calls };
}
