// Workers come, go, and earn or lose trust.
import { failure } from '../../lib/job/failure.js';
import { attemptEnded, blameFor } from './blame.js';
import type { Blame, Change, Fact, Note } from './facts.js';
import { leavesSegments, runningAttempts, segmentsOn, taskName, writerStage } from './queries.js';
import type { Attempt, Job, State, WorkerInfo } from './state.js';

const STRIKES_TO_SET_ASIDE = 2;
const LEASES_SET_ASIDE = 3;

/** A worker stays known for one lease beyond the end of its longest open call. */
export function workerHeard(state: State, workerId: string, waitMs = 0, info?: WorkerInfo): Note {
  const knownUntilMs = Math.max(
    state.workers.get(workerId)?.knownUntilMs ?? 0,
    state.time.awakeMs + waitMs + state.leaseMs,
  );
  return { type: 'worker-changed', workerId, changes: { ...info, knownUntilMs, silent: false } };
}

export function endAttemptsOf(state: State, workerId: string, blame: Blame): Fact[] {
  return runningAttempts(state)
    .filter((attempt) => attempt.workerId === workerId)
    .map((attempt) => {
      const cause = failure('worker-lost', `worker ${workerId} went away while it ran ${taskName(attempt.task)}`);
      return attemptEnded(state, attempt, cause, blame);
    });
}

/** A worker that left as it was asked to is `counted` against no task. */
export function workerLost(state: State, workerId: string, counted: boolean): Change[] {
  const cause = `worker ${workerId} ${counted ? 'went away' : 'was drained'}`;
  const losses = [...state.runningJobs].flatMap((job) =>
    segmentsLost(job, segmentsOn(workerId, [...job.open].map(writerStage)), cause, counted),
  );
  return [
    { type: 'worker-left', workerId, why: counted ? 'hung-up' : 'drained' },
    ...endAttemptsOf(state, workerId, counted ? 'death' : 'none'),
    ...losses,
  ];
}

/** Passes over any attempt that is not the live segment of a task in an open pass. */
export function segmentsLost(job: Job, candidates: readonly number[], cause: string, counted = true): Fact[] {
  if (job.phase.name !== 'running') return [];
  const attemptIds = [...new Set(candidates)].filter((id) => {
    const task = job.attempts.get(id)?.task;
    const isLive = task?.state.status === 'accepted' && task.state.attempt.id === id;
    return isLive && leavesSegments(task.stage) && job.open.has(task.stage.pass);
  });
  return attemptIds.length > 0 ? [{ type: 'segments-lost', jobId: job.id, attemptIds, cause, counted }] : [];
}

/** A success shows that the task was sound, so whoever else was charged with failing it is suspect. */
export function judgeWorkers(state: State, winner: Attempt): Note[] {
  const notes: Note[] = [];
  if (state.workers.get(winner.workerId)?.strikes) {
    notes.push({ type: 'worker-changed', workerId: winner.workerId, changes: { strikes: 0 } });
  }
  // A task that is made again after a lost segment has been judged before.
  if (winner.task.result !== undefined) return notes;
  const suspects = winner.task.history.filter(
    ({ workerId, status }) =>
      workerId !== winner.workerId && status.outcome === 'failed' && blameFor(status.failure!) === 'charge',
  );
  for (const workerId of new Set(suspects.map((attempt) => attempt.workerId))) {
    const worker = state.workers.get(workerId);
    if (worker === undefined) continue;
    const strikes = worker.strikes + 1;
    if (strikes < STRIKES_TO_SET_ASIDE) notes.push({ type: 'worker-changed', workerId, changes: { strikes } });
    else notes.push(...setAside(state, workerId));
  }
  return notes;
}

export function setAside(state: State, workerId: string): Note[] {
  if (!state.workers.has(workerId)) return [];
  const asideUntilMs = state.time.awakeMs + LEASES_SET_ASIDE * state.leaseMs;
  return [{ type: 'worker-changed', workerId, changes: { strikes: 0, asideUntilMs } }];
}
