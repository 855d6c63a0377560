// What follows from a worker's report on an attempt.
import { failure, type Failure } from '../../lib/job/failure.js';
import type { TaskResult } from '../../lib/job/spec.js';
import { descendantsOf } from '../../plan/lifetime.js';
import { attemptEnded, blameFor } from './blame.js';
import type { Change } from './facts.js';
import { callKindOf, jobOf, leavesSegments, segmentsOn, suppliersOf, taskName } from './queries.js';
import { Refusal } from './refusal.js';
import type { Attempt, CallKind, Job, Progress, State } from './state.js';
import { judgeWorkers, segmentsLost, setAside, workerHeard } from './workers.js';

export type Verdict = 'continue' | 'accepted' | 'abandon';

export type News =
  | { state: 'running'; progress?: Progress }
  | { state: 'succeeded'; result?: TaskResult }
  | { state: 'failed'; failure?: Failure };

export interface Report {
  job: Job;
  kind: CallKind;
  workerId: string;
  attemptId: number;
  news: News;
}

const EMPTY_RESULT: TaskResult = { counters: {}, outputs: [], digest: '', badRecords: 0, boundaries: [], hotKeys: [] };

export function decideReport(state: State, report: Report): { changes: Change[]; verdict: Verdict } {
  const { job, attemptId, workerId, news } = report;
  const attempt = findAttempt(report);
  if (attempt?.status.outcome !== 'running') {
    // A worker deletes the files of an abandoned attempt, so one that was accepted must never be told "abandon".
    const accepted = attempt?.status.outcome === 'accepted' || job.keptAttemptIds.has(attemptId);
    return { changes: [], verdict: accepted ? 'accepted' : 'abandon' };
  }
  const heard = workerHeard(state, workerId);
  switch (news.state) {
    case 'running':
      return { changes: [heard, { type: 'heartbeat', attempt, progress: news.progress }], verdict: 'continue' };
    case 'succeeded':
      return { changes: [heard, ...accept(state, attempt, news.result)], verdict: 'accepted' };
    case 'failed':
      return { changes: [heard, ...fail(state, attempt, news.failure)], verdict: 'abandon' };
  }
}

/** Undefined for an attempt that ended so long ago that it is forgotten. */
function findAttempt({ job, kind, workerId, attemptId }: Report): Attempt | undefined {
  const attempt = job.attempts.get(attemptId);
  if (attemptId < 1 || attemptId >= job.nextAttemptId || (attempt && callKindOf(attempt.task) !== kind)) {
    throw new Refusal('unknown', `job ${job.id} has no ${kind} attempt ${attemptId}`);
  }
  if (attempt && attempt.workerId !== workerId) {
    throw new Refusal('unfit', `attempt ${attemptId} belongs to worker ${attempt.workerId}`);
  }
  return attempt;
}

function accept(state: State, attempt: Attempt, given: TaskResult | undefined): Change[] {
  const result = given ?? assumedResult(attempt);
  const { task } = attempt;
  const at = { jobId: jobOf(attempt).id, atMs: state.time.wallMs };
  const accepted = (kept: TaskResult): Change[] => [
    ...judgeWorkers(state, attempt),
    { type: 'attempt-accepted', ...at, attemptId: attempt.id, result: kept },
  ];
  if (task.result === undefined || !leavesSegments(task.stage)) return accepted(result);
  // The same segment again, beside the files and counts that later tasks may have used, is the first attempt's work.
  if (task.result.digest === result.digest) return accepted(task.result);

  // The redo may route a record to another partition than the lost segment did. Whatever read the old one would then
  // drop or double it, so all of that is undone, in facts that reach the journal together.
  const { job, number: pass, report, plan } = task.stage.pass;
  if (report)
    return [...accepted(result), { type: 'pass-reopened', ...at, pass, discarded: descendantsOf(job.passes, pass) }];
  const hasOwnReaders = plan.sources.at(0)?.pass === pass;
  return hasOwnReaders
    ? [...accepted(result), { type: 'reduces-rolled-back', ...at, pass, mapIndex: task.index }]
    : accepted(result);
}

/**
 * Someone who tries the protocol by hand reports success with no result. That is harmless for a map, whose segment
 * is found missing and made again, and for a job that has no plugin at all. Elsewhere it would lose output.
 */
function assumedResult(attempt: Attempt): TaskResult {
  const { spec, adopted } = jobOf(attempt);
  const { kind, pass } = attempt.task.stage;
  if ((kind === 'map' && pass.plan.reducers > 0) || !(spec.plugin ?? adopted)) return EMPTY_RESULT;
  throw new Refusal('invalid', `the success of ${taskName(attempt.task)} must come with its result`);
}

function fail(state: State, attempt: Attempt, given: Failure | undefined): Change[] {
  const cause = given?.message
    ? given
    : { ...(given ?? failure('plugin-error', '')), message: `${taskName(attempt.task)} failed, and gave no cause` };
  if (blameFor(cause) !== 'none' || cause.code === 'drained') return [attemptEnded(state, attempt, cause)];

  const { stage } = attempt.task;
  const { job } = stage.pass;
  const unreachable = cause.code === 'worker-unreachable';
  const named = unreachable ? segmentsOn(cause.workerId, suppliersOf(stage)) : cause.mapAttempts;
  // The map may have been made again since this reducer was told where to look, even on the same worker. Only
  // segments older than the reducer are in doubt.
  const doubted = stage.kind === 'reduce' ? named.filter((id) => id < attempt.id) : [];
  const losses = segmentsLost(job, doubted, cause.message);
  // A failed fetch is free because the loss is counted. One that no loss explains could recur for ever.
  const explained = losses.length > 0 || attempt.id < job.lossHorizon;
  return [
    ...(unreachable && losses.length > 0 ? setAside(state, cause.workerId) : []),
    attemptEnded(state, attempt, cause, explained ? 'none' : 'death'),
    ...losses,
  ];
}
