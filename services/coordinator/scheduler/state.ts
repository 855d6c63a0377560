import type { Failure } from '../../lib/job/failure.js';
import type { JobShape, JobSpec, StagedFile, TaskResult, TaskStats } from '../../lib/job/spec.js';
import type { Summary } from '../../lib/job/summary.js';
import type { PassRecord, TaskKind } from '../../plan/pass.js';
import type { Plan } from '../../plan/plan.js';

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
  /** Follows from the spec and the adopted plugin. */
  plan: Plan;
  passes: Pass[];
  /** The passes in which a task may still run: see `openPasses`. */
  open: Set<Pass>;
  /** How the job will end, once the passes that undo its effects have run. */
  failing?: { ending: Ending; atMs: number };
  /** What it took over from a failed run, whose attempts have lower ids. */
  restored?: { tasks: number; belowAttemptId: number };
  /** Attempts with a lower id started before a segment was last lost. */
  lossHorizon: number;
  /** Soft: when its latest attempt ended, plus as long again as that ran. The earliest wins a tie for a slot. */
  turnMs: number;
  nextAttemptId: number;
  /** Ids below that one that stand for no known attempt. */
  skippedIds: number;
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
  | { name: 'ended'; ending: Ending; atMs: number; released: boolean; keptTasks?: number };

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

/** The two kinds of Get and Report call. A sample task travels as a map task. */
export type CallKind = 'map' | 'reduce';

export interface Pass extends PassRecord {
  readonly job: Job;
  readonly plannedAtMs: number;
  /** They have no tasks, once those of a closed pass are forgotten. */
  readonly stages: Record<TaskKind, Stage>;
}

/** The tasks of one kind in one pass, with the indexes and totals that let no event scan them. */
export interface Stage {
  readonly pass: Pass;
  readonly kind: TaskKind;
  tasks: Task[];
  /** Pending tasks that have been tried before, oldest first. */
  readonly retries: Set<Task>;
  /** Soft: running tasks that should get a second attempt. */
  readonly lagging: Set<Task>;
  /** The accepted attempts of each worker. */
  readonly acceptedOn: Map<string, Set<Attempt>>;
  readonly count: Record<TaskState['status'], number>;
  /** Totals over the tasks that have a result. */
  readonly stats: TaskStats;
  /** Added up as results arrive, so fit for showing progress only. */
  readonly counters: Map<string, number>;
  readonly tallies: Map<string, number>;
  badRecords: number;
  /** The total running time of the accepted attempts. */
  acceptedMs: number;
  /** Changes whenever the set of accepted attempts does. */
  revision: number;
  /** Tasks are first started nearly in index order, so this one number stands for the whole queue. */
  untriedFrom: number;
}

export interface Task {
  readonly stage: Stage;
  readonly index: number;
  state: TaskState;
  /** It outlives a lost segment, as reducers may have read that segment, and stands if a redo makes the same again. */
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

export interface Progress {
  ticks: number;
  fraction: number;
  activity: string;
  inputBytes?: number;
  callsServices?: boolean;
}

/** Soft. Its times are readings of `Time.awakeMs`. */
export interface Pulse extends Progress {
  startedMs: number;
  heardMs: number;
  advancedMs: number;
}

/** Its times are readings of `Time.awakeMs`. */
export interface Worker {
  readonly id: string;
  address: string;
  /** 0 for a caller such as grpcurl, which cannot be counted on to ask again. */
  slots: number;
  /** The latest version of a plan that it can read. */
  planVersion: number;
  knownUntilMs: number;
  /** A lease of its ran out, and it has not called since. */
  silent: boolean;
  /** Tasks that it failed and others passed, since it last passed one. */
  strikes: number;
  asideUntilMs: number;
}

export type WorkerInfo = Pick<Worker, 'address' | 'slots'> & Partial<Pick<Worker, 'planVersion'>>;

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

export function freshLease({ time: { awakeMs } }: State): AttemptStatus {
  const pulse = { startedMs: awakeMs, heardMs: awakeMs, advancedMs: awakeMs, ticks: 0, fraction: 0, activity: '' };
  return { outcome: 'running', pulse };
}
