// Decisions that depend on a fact having been applied: the next pass, a limit that was reached, what to forget.
import { failure, toFailure } from '../../lib/job/failure.js';
import { planPass, stagedInputs } from '../../plan/splits.js';
import { afterAttempts, chancesLeft, isFatal, jobFailed, jobLimitFailure, MAX_SEGMENT_LOSSES } from './blame.js';
import type { Fact, FactOf } from './facts.js';
import { badRecordCount, currentPass, isSettled, shapeOf, stepOf, taskCount, taskName } from './queries.js';
import { nextPosition, reportPass } from '../../plan/results.js';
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
      return planNextPass(state, job);
    case 'pass-finished':
      return [...forgetTasks(job), ...planNextPass(state, job)];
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

function planNextPass(state: State, job: Job): Fact[] {
  const shape = shapeOf(job);
  try {
    const position = nextPosition(shape, job.reports);
    if (position === undefined) return [];
    const stepOutputs = shape.steps.map(({ name }, step) =>
      stagedInputs(job.staging, name, job.reports.findLast((report) => report.step === step)?.outputs ?? []),
    );
    const plan = planPass(job.spec, shape.steps[position.step], position, stepOutputs);
    return [{ type: 'pass-planned', jobId: job.id, position, plan }];
  } catch (error) {
    return [jobFailed(state, job, toFailure(error))];
  }
}

function afterAccepting(state: State, job: Job, pass: Pass): Fact[] {
  const { map, reduce } = pass.stages;
  const isFinished = (reduce.tasks.length > 0 ? reduce : map).complete;
  // Each stage is checked as it grows, and all names together once, at the end of the pass.
  const counterNames = isFinished ? countCounterNames(pass) : Math.max(map.counters.size, reduce.counters.size);
  const overLimit = jobLimitFailure({ badRecords: badRecordCount(job), counterNames }, job.spec.settings);
  if (overLimit) return [jobFailed(state, job, overLimit)];
  if (!isFinished || pass !== currentPass(job)) return [];

  const [maps, reduces] = [map, reduce].map(({ tasks }) => tasks.map((task) => task.result!));
  const report = reportPass({ step: pass.step, round: pass.round, name: stepOf(pass).name }, maps, reduces);
  return [{ type: 'pass-finished', jobId: job.id, report, atMs: state.time.wallMs }];
}

function countCounterNames({ job, stages: { map, reduce } }: Pass): number {
  const earlier = job.reports.flatMap(({ counters }) => Object.keys(counters));
  return new Set([...earlier, ...map.counters.keys(), ...reduce.counters.keys()]).size;
}

function afterFailure(state: State, job: Job, { attemptId, failure: cause, blame }: FactOf<'attempt-ended'>): Fact[] {
  if (isFatal(cause)) return [jobFailed(state, job, cause)];
  const { task } = job.attempts.get(attemptId)!;
  // While another attempt runs, it may yet succeed.
  if (blame === 'none' || task.state.status !== 'pending' || chancesLeft(task) > 0) return [];
  return [jobFailed(state, job, afterAttempts(cause, task.charges + task.deaths))];
}

function afterLoss(state: State, job: Job, { attemptIds, cause }: FactOf<'segments-lost'>): Fact[] {
  const task = attemptIds.map((id) => job.attempts.get(id)!.task).find(({ losses }) => losses >= MAX_SEGMENT_LOSSES);
  if (task === undefined) return [];
  const lost = failure('segment-lost', `the output of ${taskName(task)} was lost ${task.losses} times`, {
    detail: cause,
    hint: "Check that the workers can reach each other's addresses, and that their scratch disks are sound.",
  });
  return [jobFailed(state, job, lost)];
}

function forgetTasks(job: Job): Fact[] {
  return beyondBudget(job.passes, taskCount, FINISHED_TASKS_KEPT_PER_JOB)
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
