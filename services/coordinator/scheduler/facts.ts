import type { Failure } from '../../lib/job/failure.js';
import type { JobSpec, TaskResult } from '../../lib/job/spec.js';
import type { PassReport, PassTasks, Position, TaskKind } from '../../plan/pass.js';
import type { PassEntry } from './snapshot.js';
import type { AdoptedPlugin, Attempt, Ending, Job, Progress, Publication, Time, Worker } from './state.js';

/** What may change when a job is resumed, as none of it changes the result. */
export interface Amendment {
  maxAttempts: number;
  stallMs: number;
  overwrite: boolean;
}

/** The finished tasks of a failed job. */
export interface KeptWork {
  tasks: number;
  nextAttemptId: number;
  skippedIds?: number;
  entries: PassEntry[];
}

/** Which of its task's limits a failed attempt counts against. */
export type Blame = 'charge' | 'death' | 'none';

/**
 * A decision, as it is journaled in JSON. Applying one involves no policy, so a later release may schedule
 * differently and still replay these. They are a stored format: a change to one needs a case in `upgrade.ts`.
 */
export type Fact = { jobId: string } & (
  | { type: 'job-submitted'; requestId: string; spec: JobSpec; staging: string; atMs: number }
  | ({ type: 'work-restored' } & KeptWork)
  | { type: 'job-amended'; amendment: Amendment }
  /** With `afresh`, the work done so far does not fit the plugin, and is dropped. */
  | { type: 'plugin-adopted'; plugin: AdoptedPlugin; plan: PassTasks; afresh: boolean; atMs: number }
  | { type: 'pass-planned'; position: Position; plan: PassTasks; atMs: number }
  | {
      type: 'attempt-started';
      attemptId: number;
      pass: number;
      kind: TaskKind;
      index: number;
      workerId: string;
      address: string;
      requestId: string;
      atMs: number;
    }
  /** An earlier leader may have handed out this many ids that never reached the journal. */
  | { type: 'attempt-ids-skipped'; count: number }
  /** Drops the task's other attempt. */
  | { type: 'attempt-accepted'; attemptId: number; result: TaskResult; atMs: number }
  | { type: 'attempt-ended'; attemptId: number; failure: Failure; blame: Blame; atMs: number }
  | { type: 'segments-lost'; attemptIds: number[]; cause: string; counted: boolean }
  | { type: 'reduces-rolled-back'; pass: number; mapIndex: number; atMs: number }
  /** Drops the pass's attempts, which were making lost segments again. If no pass is left unfinished, it drops all. */
  | { type: 'pass-finished'; pass: number; report: PassReport; atMs: number }
  /** A task of a finished pass was redone with other bytes, so the passes that followed from it are discarded. */
  | { type: 'pass-reopened'; pass: number; discarded: number[]; atMs: number }
  /** Drops their attempts. */
  | { type: 'passes-closed'; passes: number[]; atMs: number }
  | { type: 'tasks-forgotten'; pass: number }
  | { type: 'publishing-started'; publication: Publication }
  /** Both drop every running attempt. */
  | { type: 'job-failing'; ending: Ending; atMs: number }
  | { type: 'job-ended'; ending: Ending; atMs: number }
  | { type: 'output-released'; keptTasks?: number }
  | { type: 'job-forgotten' }
);

export type FactOf<Type extends Fact['type']> = Extract<Fact, { type: Type }>;

/** A change to soft state. Losing it costs time at most, so it is not journaled. */
export type Note =
  | { type: 'time-passed'; time: Time }
  | { type: 'heartbeat'; attempt: Attempt; progress?: Progress }
  | { type: 'pace-judged'; attempt: Attempt; lagging: boolean }
  | { type: 'plugin-confirmed'; job: Job }
  | { type: 'publishing-delayed'; job: Job; failure: Failure }
  | { type: 'worker-changed'; workerId: string; changes: Partial<Omit<Worker, 'id'>> }
  | { type: 'worker-left'; workerId: string; why?: 'hung-up' | 'silent' | 'drained' };

export type Change = Fact | Note;

export function isFact(change: Change): change is Fact {
  return 'jobId' in change;
}
