// The durable part of the state as a stream of JSON values. One value for all of it would not fit in a string.
import assert from 'node:assert/strict';
import type { PassTasks, TaskKind } from '../../plan/pass.js';
import { addAttempt, addJob, addPass } from './entries.js';
import { tasksOf } from './queries.js';
import { moveTask, PENDING, setResult } from './stage.js';
import { freshLease } from './state.js';
import type { Attempt, AttemptEnd, Job, Pass, State, Task } from './state.js';

export const SNAPSHOT_VERSION = 2;

type Derived = 'pluginConfirmed' | 'turnMs' | 'plan' | 'passes' | 'open' | 'attempts' | 'running';
export type StoredJob = Omit<Job, Derived | 'keptAttemptIds'> & { keptAttemptIds: number[] };
type StoredPass = Omit<Pass, 'job' | 'number' | 'stages' | 'plan'> & { plan: Omit<PassTasks, 'maps'>; open: boolean };
type StoredAttempt = Omit<Attempt, 'task' | 'status'> & { end?: AttemptEnd };
export type StoredTask = Omit<Task, 'stage' | 'state' | 'history'> & {
  kind: TaskKind;
  acceptedId?: number;
  history: StoredAttempt[];
};

/** A pass follows the splits of its maps, and is followed by its tried tasks. */
export type PassEntry = { splits: PassTasks['maps'][number] } | { pass: StoredPass } | { task: StoredTask };
/** A job is followed by its passes. */
export type SnapshotEntry = { version: number } | { job: StoredJob } | PassEntry;

export function* snapshotEntries(state: State): Generator<SnapshotEntry> {
  yield { version: SNAPSHOT_VERSION };
  for (const job of state.jobs.values()) {
    yield { job: storeJob(job) };
    for (const pass of job.passes) {
      for (const splits of pass.plan.maps) yield { splits };
      yield { pass: storePass(pass) };
      for (const task of tasksOf(pass)) if (task.attemptCount > 0) yield { task: storeTask(task) };
    }
  }
}

/** Fills an empty state. Running attempts get a fresh lease. */
export function restore(state: State, entries: Iterable<SnapshotEntry>): void {
  let restoreEntry!: (entry: PassEntry) => void;
  for (const entry of entries) {
    if ('version' in entry) {
      assert(
        entry.version === SNAPSHOT_VERSION,
        `snapshot version ${entry.version} is not one that this release knows`,
      );
    } else if ('job' in entry) {
      restoreEntry = passRestorer(
        state,
        addJob(state, { ...entry.job, keptAttemptIds: new Set(entry.job.keptAttemptIds) }),
      );
    } else restoreEntry(entry);
  }
}

export function restorePasses(state: State, job: Job, entries: readonly PassEntry[]): void {
  entries.forEach(passRestorer(state, job));
}

function passRestorer(state: State, job: Job): (entry: PassEntry) => void {
  let maps: PassTasks['maps'] = [];
  return (entry) => {
    if ('splits' in entry) return void maps.push(entry.splits);
    if ('task' in entry) return restoreTask(state, job.passes[job.passes.length - 1], entry.task);
    const { plan, plannedAtMs, report, discarded, open } = entry.pass;
    const pass = Object.assign(addPass(job, entry.pass, { ...plan, maps }, plannedAtMs), { report, discarded });
    if (!open) job.open.delete(pass);
    maps = [];
  };
}

function storeJob(job: Job): StoredJob {
  const { id, requestId, spec, staging, submittedAtMs, phase, adopted, failing, restored, lossHorizon } = job;
  const { nextAttemptId, skippedIds, failedAttempts, backupAttempts, lastFailure } = job;
  return {
    ...{ id, requestId, spec, staging, submittedAtMs, phase, adopted, failing, restored, lossHorizon },
    ...{
      nextAttemptId,
      skippedIds,
      failedAttempts,
      backupAttempts,
      lastFailure,
      keptAttemptIds: [...job.keptAttemptIds],
    },
  };
}

export function storePass(pass: Pass): StoredPass {
  const { job, step, round, plannedAtMs, report, discarded } = pass;
  const { reducers, sample, nodes, shuffles, sources, shares, parents, conform } = pass.plan;
  const plan = { reducers, sample, nodes, shuffles, sources, shares, parents, conform };
  return { step, round, plan, plannedAtMs, report, discarded, open: job.open.has(pass) };
}

export function storeTask({
  stage,
  index,
  state,
  result,
  history,
  attemptCount,
  charges,
  deaths,
  losses,
}: Task): StoredTask {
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
  if (attempt) moveTask(task, { status: 'accepted', attempt });
  else moveTask(task, attempts.length > 0 ? { status: 'running', attempts } : PENDING);
  setResult(task, result);
}
