import { failure, MillraceError, type Failure } from '../lib/job/failure.js';
import type { NoticeKind } from '../lib/job/notice.js';
import type { Summary } from '../lib/job/summary.js';
import { counted } from '../lib/job/units.js';
import { enumWord } from '../lib/rpc/enum-word.js';
import type { Job, Stage } from '../lib/rpc/generated/mr/v1/jobs.js';

/** A job at one moment. */
export interface JobStatus {
  /** The job's id. */
  job: string;
  name: string;
  state: 'running' | 'publishing' | 'succeeded' | 'failed' | 'cancelled';
  output: string;
  /** ISO 8601. */
  startedAt: string;
  finishedAt?: string;
  /** The steps that have started, with one entry per round of a step that repeats. */
  steps: { name: string; round: number; map: StageStatus; reduce: StageStatus }[];
  /** The totals of the accepted attempts. */
  counters: Record<string, number>;
  attempts: Summary['attempts'];
  /** Why the job failed or, while it runs, why an attempt last did. */
  failure?: Failure;
  /** The latest troubles of each kind, oldest first: lost workers, failed fetches, publishing errors and the like. */
  notices: JobNotice[];
  /** The contents of `_SUCCESS`, once the job has succeeded. */
  summary?: Summary;
}

/** Something that went wrong on the way, and may explain a wait. */
export interface JobNotice {
  /** ISO 8601. */
  at: string;
  kind: NoticeKind;
  message: string;
  /** What to do about it, or empty. */
  hint: string;
}

export interface StageStatus {
  tasks: number;
  accepted: number;
  running: number;
  /** From 0 to 1, running attempts included. */
  fraction: number;
}

/** What one attempt printed. */
export interface AttemptLog {
  attemptId: number;
  /** Such as `map 3`. */
  task: string;
  workerId: string;
  text: string;
  /** Logs are bounded, and keep their end. */
  droppedBytes: number;
}

export function statusOf(job: Job): JobStatus {
  return {
    job: job.jobId,
    name: job.name,
    state: enumWord(job.state) as JobStatus['state'],
    output: job.output,
    startedAt: new Date(job.submittedAtMs).toISOString(),
    finishedAt: job.endedAtMs > 0 ? new Date(job.endedAtMs).toISOString() : undefined,
    steps: job.passes.map(({ step, round, map, reduce }) => ({
      name: step,
      round,
      map: stageOf(map),
      reduce: stageOf(reduce),
    })),
    counters: job.counters,
    attempts: { total: job.attempts, failed: job.failedAttempts, backups: job.backupAttempts },
    failure: job.failure,
    notices: job.notices.map(({ atMs, kind, message, hint }) => {
      return { at: new Date(atMs).toISOString(), kind: kind as NoticeKind, message, hint };
    }),
    summary: job.summaryJson === '' ? undefined : (JSON.parse(job.summaryJson) as Summary),
  };
}

export function hasEnded({ state }: JobStatus): boolean {
  return state !== 'running' && state !== 'publishing';
}

/** The summary of a job that has ended, or else why it has none, thrown. */
export function outcomeOf(status: JobStatus): Summary {
  if (status.summary) return status.summary;
  const cancelled = failure('cancelled', `job ${status.job} was cancelled`);
  throw MillraceError.from(status.state === 'cancelled' ? cancelled : (status.failure ?? cancelled));
}

function stageOf(stage: Stage | undefined): StageStatus {
  const { tasks = 0, accepted = 0, running = 0, fraction = 0 } = stage ?? {};
  return { tasks, accepted, running, fraction };
}

export function restoredNotice(tasks: number): string {
  return `resuming from the failed run, with ${counted(tasks, 'task')} already done; --fresh starts over`;
}
