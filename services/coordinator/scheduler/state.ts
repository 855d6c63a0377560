import type { Failure } from '../../lib/job/failure.js';
import type { PassTasks } from '../../plan/splits.js';
import type { JobShape, JobSpec, StagedFile, TaskResult } from '../../lib/job/spec.js';
import type { Summary } from '../../lib/job/summary.js';
import type { PassReport, Position } from '../../plan/results.js';
import { Stage } from './stage.js';

/** Only `apply` changes any of this. Fields marked soft are not journaled, and start afresh after a restart. */
export interface State {
  readonly leaseMs: number;
  /** Soft. */
  time: Time;
  /** Oldest first. */
  jobs: Map<string, Job>;
  /** Those in the phase `running`. */
  runningJobs: Set<Job>;
  /** Soft. */
  workers: Map<string, Worker>;
  /** Running attempts, by `requestKey`. */
  requests: Map<string, Attempt>;
}

export interface Time {
  /** For people. It may jump. */
  wallMs: number;
  /** For timeouts: how long this coordinator has been able to listen. */
  awakeMs: number;
}

export interface Job {
  readonly id: string;
  readonly requestId: string;
  spec: JobSpec;
  readonly staging: string;
  readonly submittedAtMs: number;
  phase: Phase;
  /** The plugin that the workers brought, if the spec has none. */
  adopted?: AdoptedPlugin;
  /** Soft: a worker has shown that plugin to this coordinator. */
  pluginConfirmed: boolean;
  passes: Pass[];
  /** One for each finished pass. */
  reports: PassReport[];
  nextAttemptId: number;
  failedAttempts: number;
  backupAttempts: number;
  lastFailure?: Failure;
  /** The attempts that tasks still have in their history. */
  attempts: Map<number, Attempt>;
  running: Set<Attempt>;
  /** Accepted attempts of forgotten tasks, whose staged files may still be needed. */
  keptAttemptIds: Set<number>;
}

export type Phase =
  | { name: 'running' }
  | { name: 'publishing'; publication: Publication }
  | { name: 'ended'; ending: Ending; atMs: number; released: boolean };

export type Ending = { outcome: 'succeeded'; summary: Summary } | { outcome: 'failed' | 'cancelled'; failure: Failure };

export interface Publication {
  files: StagedFile[];
  oldFiles: string[];
  summary: Summary;
}

export interface AdoptedPlugin {
  digest: string;
  shape: JobShape;
}

export type TaskKind = 'sample' | 'map' | 'reduce';
/** The two kinds of Get and Report call. A sample task travels as a map task. */
export type CallKind = 'map' | 'reduce';

export interface Pass extends Position {
  readonly job: Job;
  readonly number: number;
  /** No maps and no reducers, once the tasks of a finished pass are forgotten. */
  plan: PassTasks;
  readonly stages: Record<TaskKind, Stage>;
  /** Attempts with a lower id started before a segment was last lost. */
  lossHorizon: number;
}

export interface Task {
  readonly stage: Stage;
  readonly index: number;
  state: TaskState;
  /** Of the attempt that was last accepted. It outlives a lost segment, as reducers may have read that segment. */
  result?: TaskResult;
  /** The latest attempts, oldest first. */
  history: Attempt[];
  attemptCount: number;
  charges: number;
  deaths: number;
  losses: number;
}

export type TaskState =
  { status: 'pending' } | { status: 'running'; attempts: Attempt[] } | { status: 'accepted'; attempt: Attempt };

export interface Attempt {
  readonly task: Task;
  readonly id: number;
  readonly workerId: string;
  /** Of the worker's shuffle service. */
  readonly address: string;
  readonly requestId: string;
  readonly startedAtMs: number;
  readonly backup: boolean;
  status: AttemptStatus;
}

export type AttemptStatus = { outcome: 'running'; pulse: Pulse } | AttemptEnd;

export interface AttemptEnd {
  outcome: 'accepted' | 'failed' | 'dropped';
  atMs: number;
  failure?: Failure;
}

/** Soft. Its times are readings of `Time.awakeMs`. */
export interface Pulse {
  startedMs: number;
  heardMs: number;
  advancedMs: number;
  ticks: number;
  fraction: number;
  activity: string;
}

/** Its times are readings of `Time.awakeMs`. */
export interface Worker {
  readonly id: string;
  address: string;
  /** 0 for a caller such as grpcurl, which cannot be counted on to ask again. */
  slots: number;
  knownUntilMs: number;
  /** A lease of its ran out, and it has not called since. */
  silent: boolean;
  /** Tasks that it failed and others passed, since it last passed one. */
  strikes: number;
  asideUntilMs: number;
}

export function emptyState(leaseMs: number): State {
  return {
    leaseMs,
    time: { wallMs: 0, awakeMs: 0 },
    jobs: new Map(),
    runningJobs: new Set(),
    workers: new Map(),
    requests: new Map(),
  };
}

export function newJob(given: Pick<Job, 'id' | 'requestId' | 'spec' | 'staging' | 'submittedAtMs'>): Job {
  return {
    ...given,
    phase: { name: 'running' },
    pluginConfirmed: false,
    passes: [],
    reports: [],
    nextAttemptId: 1,
    failedAttempts: 0,
    backupAttempts: 0,
    attempts: new Map(),
    running: new Set(),
    keptAttemptIds: new Set(),
  };
}

export function newPass(job: Job, number: number, { step, round }: Position, plan: PassTasks): Pass {
  const stages = {} as Pass['stages'];
  const pass: Pass = { job, number, step, round, plan, stages, lossHorizon: 0 };
  stages.sample = new Stage(pass, 'sample', plan.sample ? 1 : 0);
  stages.map = new Stage(pass, 'map', plan.maps.length);
  stages.reduce = new Stage(pass, 'reduce', plan.reducers);
  return pass;
}

export function freshLease({ time: { awakeMs } }: State): AttemptStatus {
  const pulse = { startedMs: awakeMs, heardMs: awakeMs, advancedMs: awakeMs, ticks: 0, fraction: 0, activity: '' };
  return { outcome: 'running', pulse };
}
