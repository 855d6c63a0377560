// Which failures count against which limit, and what a job says when it reaches one.
import type { Failure, FailureCode } from '../../lib/job/failure.js';
import { passesOnFailure } from '../../plan/next.js';
import type { Blame, Fact } from './facts.js';
import { jobOf } from './queries.js';
import type { Attempt, Ending, Job, State, Task } from './state.js';

const MAX_DEATHS = 20;
export const MAX_SEGMENT_LOSSES = 20;

const DEATHS: readonly string[] = ['process-died', 'lease-expired', 'worker-lost'] satisfies FailureCode[];
const BLAMELESS: readonly string[] = ['drained', 'segment-lost', 'worker-unreachable'] satisfies FailureCode[];

/** A code from a later release is charged, which keeps it from being retried for ever. */
export function blameFor({ code }: Failure): Blame {
  if (BLAMELESS.includes(code)) return 'none';
  return DEATHS.includes(code) ? 'death' : 'charge';
}

/** How many more times the task may fail, going by the nearer of its limits. */
export function chancesLeft({ stage, charges, deaths }: Task): number {
  return Math.min(stage.pass.job.spec.settings.maxAttempts - charges, MAX_DEATHS - deaths);
}

export function attemptEnded(state: State, attempt: Attempt, cause: Failure, blame = blameFor(cause)): Fact {
  const jobId = jobOf(attempt).id;
  return { type: 'attempt-ended', jobId, attemptId: attempt.id, failure: cause, blame, atMs: state.time.wallMs };
}

export function jobFailed(state: State, job: Job, cause: Failure): Fact {
  return jobStopped(state, job, { outcome: 'failed', failure: cause });
}

/** A job with effects to undo runs on for that. If the undoing fails too, the first cause is the one that counts. */
export function jobStopped(state: State, job: Job, ending: Ending): Fact {
  const at = { jobId: job.id, atMs: state.time.wallMs };
  if (job.failing) return { type: 'job-ended', ...at, ending: job.failing.ending };
  const mustUndo = job.phase.name === 'running' && passesOnFailure(job.plan, job.passes).length > 0;
  return { type: mustUndo ? 'job-failing' : 'job-ended', ...at, ending };
}
