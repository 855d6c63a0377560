// Decisions that depend on a fact having been applied: the next pass, a limit that was reached, what to forget.
import { failure, toFailure } from '../../lib/job/failure.js';
import { afterAttempts, isFatal } from '../../lib/job/retries.js';
import { jobLimitFailure } from '../../plan/job-limits.js';
import { openPasses } from '../../plan/lifetime.js';
import { nextPasses, passesOnFailure, type PlannedPass } from '../../plan/next.js';
import { reportsOf } from '../../plan/pass.js';
import { reportPass } from '../../plan/results.js';
import { chancesLeft, jobFailed, jobStopped, MAX_SEGMENT_LOSSES } from './blame.js';
import type { Fact, FactOf } from './facts.js';
import {
  badRecordCount,
  finalStage,
  isSettled,
  passesInWork,
  stagesInHand,
  taskCount,
  taskName,
  writerStage,
} from './queries.js';
import { isComplete } from './stage.js';
import type { Job, Pass, State } from './state.js';

export const ENDED_JOBS_KEPT = 100;
/** Tasks and input files, over all ended jobs. */
const ENDED_ITEMS_KEPT = 100_000;
const FINISHED_TASKS_KEPT_PER_JOB = 10_000;

export function consequences(state: State, fact: Fact): Fact[] {
  if (fact.type === 'output-released') return forgetJobs(state);
  const job = state.jobs.get(fact.jobId);
  if (job?.phase.name !== 'running') return [];
  switch (fact.type) {
    case 'job-submitted':
      return afterSubmission(state, job);
    case 'pass-finished':
      return afterPass(state, job);
    case 'passes-closed':
      return forgetTasks(job);
    case 'job-failing':
      return passesPlanned(state, job, passesOnFailure(job.plan, job.passes));
    case 'attempt-accepted':
      return afterAccepting(state, job, job.attempts.get(fact.attemptId)!.task.stage.pass);
    case 'attempt-ended':
      return afterFailure(state, job, fact);
    case 'segments-lost':
      return afterLoss(state, job, fact);
    default:
      return [];
  }
}

/** Restored work may be past a limit: the run that left it may have failed for that. */
function afterSubmission(state: State, job: Job): Fact[] {
  const overLimit = limitReached(state, job, true);
  return overLimit ? [overLimit] : planNext(state, job);
}

function afterPass(state: State, job: Job): Fact[] {
  if (job.failing) return passesInWork(job).length > 0 ? [] : [jobStopped(state, job, job.failing.ending)];
  const open = openPasses(job.plan, job.passes);
  const passes = [...job.open].map(({ number }) => number).filter((number) => !open.has(number));
  const closed: Fact[] =
    passes.length > 0 ? [{ type: 'passes-closed', jobId: job.id, passes, atMs: state.time.wallMs }] : [];
  return [...closed, ...planNext(state, job)];
}

function planNext(state: State, job: Job): Fact[] {
  const sizesOf = (pass: number): (string | undefined)[] =>
    writerStage(job.passes[pass]).tasks.map(({ result }) => result!.partitionSizes);
  try {
    return passesPlanned(state, job, nextPasses(job.plan, job.passes, sizesOf));
  } catch (error) {
    return [jobFailed(state, job, toFailure(error))];
  }
}

function passesPlanned(state: State, job: Job, passes: readonly PlannedPass[]): Fact[] {
  return passes.map((pass) => ({ type: 'pass-planned', jobId: job.id, ...pass, atMs: state.time.wallMs }));
}

function afterAccepting(state: State, job: Job, pass: Pass): Fact[] {
  const finishes = !pass.report && isComplete(finalStage(pass));
  const overLimit = job.failing ? undefined : limitReached(state, job, finishes);
  if (overLimit) return [overLimit];
  return finishes ? [passFinished(state, pass)] : [];
}

function passFinished(state: State, pass: Pass): Fact {
  const { job, stages, plannedAtMs } = pass;
  const { wallMs: atMs } = state.time;
  const [map, reduce] = [stages.map, stages.reduce].map(({ tasks }) => tasks.map((task) => task.result!));
  const report = reportPass(job.plan, pass, { map, reduce }, atMs - plannedAtMs);
  return { type: 'pass-finished', jobId: job.id, pass: pass.number, report, atMs };
}

/** The counters of each stage are checked as it grows, and all names together once, at the end of a pass. */
function limitReached(state: State, job: Job, allNames: boolean): Fact | undefined {
  const inHand = stagesInHand(job).map(({ counters }) => counters);
  const reported = (): string[] => reportsOf(job.passes).flatMap(({ counters }) => Object.keys(counters));
  const counterNames = allNames
    ? new Set([...reported(), ...inHand.flatMap((counters) => [...counters.keys()])]).size
    : Math.max(0, ...inHand.map(({ size }) => size));
  const cause = jobLimitFailure({ badRecords: badRecordCount(job), counterNames }, job.spec.settings);
  return cause && jobFailed(state, job, cause);
}

function afterFailure(state: State, job: Job, { attemptId, failure: cause, blame }: FactOf<'attempt-ended'>): Fact[] {
  const { task } = job.attempts.get(attemptId)!;
  // Several attempts can fail in one event, and the first may have stopped the job.
  if (job.failing && !passesInWork(job).includes(task.stage.pass)) return [];
  if (isFatal(cause)) return [jobFailed(state, job, cause)];
  // While another attempt runs, it may yet succeed.
  if (blame === 'none' || task.state.status !== 'pending' || chancesLeft(task) > 0) return [];
  return [jobFailed(state, job, afterAttempts(cause, task.charges + task.deaths))];
}

function afterLoss(state: State, job: Job, { attemptIds, cause }: FactOf<'segments-lost'>): Fact[] {
  const task = attemptIds.map((id) => job.attempts.get(id)!.task).find(({ losses }) => losses >= MAX_SEGMENT_LOSSES);
  if (task === undefined || job.failing) return [];
  const lost = failure('segment-lost', `the output of ${taskName(task)} was lost ${task.losses} times`, {
    detail: cause,
    hint: "Check that the workers can reach each other's addresses, and that their scratch disks are sound.",
  });
  return [jobFailed(state, job, lost)];
}

function forgetTasks(job: Job): Fact[] {
  const closed = job.passes.filter((pass) => !job.open.has(pass));
  return beyondBudget(closed, taskCount, FINISHED_TASKS_KEPT_PER_JOB)
    .filter((pass) => taskCount(pass) > 0)
    .map(({ number }) => ({ type: 'tasks-forgotten', jobId: job.id, pass: number }));
}

function forgetJobs(state: State): Fact[] {
  const endedAt = ({ phase }: Job): number => (phase.name === 'ended' ? phase.atMs : 0);
  const settled = [...state.jobs.values()].filter(isSettled).sort((a, b) => endedAt(a) - endedAt(b));
  const weigh = ({ passes, spec }: Job): number => {
    const sizes = [...passes.map(taskCount), ...Object.values(spec.inputs).map((files) => files.length)];
    return Math.max(
      ENDED_ITEMS_KEPT / ENDED_JOBS_KEPT,
      sizes.reduce((sum, size) => sum + size, 0),
    );
  };
  return beyondBudget(settled, weigh, ENDED_ITEMS_KEPT).map((job) => ({ type: 'job-forgotten', jobId: job.id }));
}

/** The oldest items, which do not fit the budget beside the newer ones. The newest is kept whatever it weighs. */
function beyondBudget<Item>(oldestFirst: readonly Item[], weigh: (item: Item) => number, budget: number): Item[] {
  let total = 0;
  const firstToGo = oldestFirst.findLastIndex((item) => (total += weigh(item)) > budget);
  return oldestFirst.slice(0, Math.min(firstToGo + 1, oldestFirst.length - 1));
}
