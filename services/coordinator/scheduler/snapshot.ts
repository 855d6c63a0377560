// The durable part of the state as a stream of JSON values. One value for all of it would not fit in a string.
import assert from 'node:assert/strict';
import type { PassTasks } from '../../plan/splits.js';
import { addAttempt, addJob } from './apply.js';
import { tasksOf } from './queries.js';
import { PENDING } from './stage.js';
import { freshLease, newJob, newPass } from './state.js';
import type { Attempt, AttemptEnd, Job, Pass, State, Task, TaskKind } from './state.js';

const SNAPSHOT_VERSION = 1;

type StoredJob = Omit<Job, 'pluginConfirmed' | 'passes' | 'attempts' | 'running' | 'keptAttemptIds'> & {
  keptAttemptIds: number[];
};
type StoredPass = Pick<Pass, 'step' | 'round' | 'lossHorizon'> & Omit<PassTasks, 'maps'>;
type StoredAttempt = Omit<Attempt, 'task' | 'status'> & { end?: AttemptEnd };
type StoredTask = Omit<Task, 'stage' | 'state' | 'history'> & {
  kind: TaskKind;
  acceptedId?: number;
  history: StoredAttempt[];
};

/** A job is followed by its passes. A pass follows the splits of its maps, and is followed by its tried tasks. */
export type SnapshotEntry =
  | { version: number }
  | { job: StoredJob }
  | { splits: PassTasks['maps'][number] }
  | { pass: StoredPass }
  | { task: StoredTask };

export function* snapshotEntries(state: State): Generator<SnapshotEntry> {
  yield { version: SNAPSHOT_VERSION };
  for (const job of state.jobs.values()) {
    yield { job: storeJob(job) };
    for (const pass of job.passes) {
      const { step, round, lossHorizon, plan } = pass;
      for (const splits of plan.maps) yield { splits };
      yield { pass: { step, round, lossHorizon, reducers: plan.reducers, sample: plan.sample } };
      for (const task of tasksOf(pass)) if (task.attemptCount > 0) yield { task: storeTask(task) };
    }
  }
}

/** Fills an empty state. Running attempts get a fresh lease. */
export function restore(state: State, entries: Iterable<SnapshotEntry>): void {
  let job!: Job;
  let maps: PassTasks['maps'] = [];
  for (const entry of entries) {
    if ('version' in entry) {
      assert(
        entry.version === SNAPSHOT_VERSION,
        `snapshot version ${entry.version} is not one that this release knows`,
      );
    } else if ('job' in entry) {
      const { keptAttemptIds, ...rest } = entry.job;
      job = { ...newJob(rest), ...rest, keptAttemptIds: new Set(keptAttemptIds) };
      addJob(state, job);
    } else if ('splits' in entry) {
      maps.push(entry.splits);
    } else if ('pass' in entry) {
      const { reducers, sample, lossHorizon } = entry.pass;
      const pass = newPass(job, job.passes.length, entry.pass, { maps, reducers, sample });
      pass.lossHorizon = lossHorizon;
      job.passes.push(pass);
      maps = [];
    } else restoreTask(state, job.passes[job.passes.length - 1], entry.task);
  }
}

function storeJob(job: Job): StoredJob {
  const { id, requestId, spec, staging, submittedAtMs, phase, adopted, reports } = job;
  const { nextAttemptId, failedAttempts, backupAttempts, lastFailure } = job;
  return {
    ...{ id, requestId, spec, staging, submittedAtMs, phase, adopted, reports },
    ...{ nextAttemptId, failedAttempts, backupAttempts, lastFailure, keptAttemptIds: [...job.keptAttemptIds] },
  };
}

function storeTask({ stage, index, state, result, history, attemptCount, charges, deaths, losses }: Task): StoredTask {
  return {
    kind: stage.kind,
    index,
    acceptedId: state.status === 'accepted' ? state.attempt.id : undefined,
    result,
    history: history.map(({ id, workerId, address, requestId, startedAtMs, backup, status }) => {
      const end = status.outcome === 'running' ? undefined : status;
      return { id, workerId, address, requestId, startedAtMs, backup, end };
    }),
    attemptCount,
    charges,
    deaths,
    losses,
  };
}

function restoreTask(state: State, pass: Pass, { kind, acceptedId, result, history, ...counts }: StoredTask): void {
  const stage = pass.stages[kind];
  const task = Object.assign(stage.tasks[counts.index], counts);
  for (const { id, workerId, address, requestId, startedAtMs, backup, end } of history) {
    addAttempt(state, {
      task,
      id,
      workerId,
      address,
      requestId,
      startedAtMs,
      backup,
      status: end ?? freshLease(state),
    });
  }
  const attempt = task.history.find(({ id }) => id === acceptedId);
  const attempts = task.history.filter(({ status }) => status.outcome === 'running');
  if (attempt) stage.move(task, { status: 'accepted', attempt });
  else stage.move(task, attempts.length > 0 ? { status: 'running', attempts } : PENDING);
  stage.setResult(task, result);
}
