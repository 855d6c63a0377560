// What the server sends to the page. The page imports only types from here.
import type { Failure } from '../../lib/job/failure.js';
import type { Attempt, Job, JobState, Notice, TaskKind, Worker } from '../../lib/rpc/generated/mr/v1/jobs.js';
import type { HotKey } from '../../lib/rpc/generated/mr/v1/mr.js';

export interface StatusView {
  /** The coordinator's clock, which all other times are on. */
  nowMs: number;
  jobs: JobRow[];
  workers: Worker[];
  /** Of workers that were lost lately. */
  losses: Notice[];
  /** Absent if there is no such job. */
  selected?: JobView;
}

export interface JobRow {
  jobId: string;
  name: string;
  state: JobState;
  submittedAtMs: number;
  endedAtMs: number;
  /** Of its current pass, from 0 to 1. */
  fraction: number;
}

export interface JobView {
  job: Omit<Job, 'summaryJson'>;
  timeline: Timeline;
  /** Of the attempt that was asked for. */
  details?: AttemptDetails;
}

export interface AttemptDetails {
  attemptId: number;
  /** False if the job never had it. */
  exists: boolean;
  failure?: Failure;
  log?: LogTail;
}

export interface Timeline {
  startMs: number;
  endMs: number;
  /** In order of their start. Of a huge job, only the running, failed, repeated and slowest ones. */
  attempts: TimelineAttempt[];
  totalAttempts: number;
  /** Tasks that ran again because their output was lost. */
  redoneTasks: number;
  /** How many tasks were accepted in each of equal slices of the job's time. */
  acceptedPerSlice: number[];
  stages: StageTiming[];
  hotKeys: TaskHotKey[];
  /** All of them, of which the groups may hold fewer. */
  failedAttempts: number;
  failures: FailureGroup[];
}

export interface AttemptRef {
  attemptId: number;
  task: string;
  workerId: string;
}

export interface TaskHotKey extends HotKey {
  pass: number;
  /** Absent once the tasks of its pass are forgotten. */
  by?: AttemptRef;
}

export interface TimelineAttempt extends Omit<Attempt, 'failure'> {
  pass: number;
  kind: TaskKind;
  /** Such as "map 3". */
  task: string;
  inputs: string;
  inputBytes?: number;
  durationMs: number;
  retry: boolean;
  /** It was accepted, and what it left on its worker was lost later. */
  outputLost: boolean;
  /** The attempt whose lost output it makes again. */
  redoes?: Omit<AttemptRef, 'task'>;
  straggler: boolean;
  error: string;
}

export interface StageTiming {
  pass: number;
  kind: TaskKind;
  durationMs: number;
  /** Of its accepted attempts. */
  medianMs: number;
}

/** Attempts that failed in the same way. */
export interface FailureGroup {
  failure: Failure;
  count: number;
  /** The others' texts differ from that of the first. */
  varies: boolean;
  /** The first few. */
  attempts: AttemptRef[];
  /** What the first one printed. */
  log?: LogTail;
}

export interface LogTail {
  text: string;
  truncated: boolean;
}
