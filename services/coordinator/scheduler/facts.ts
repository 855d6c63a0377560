import type { Failure } from '../../lib/job/failure.js';
import type { PassTasks } from '../../plan/splits.js';
import type { JobSpec, TaskResult } from '../../lib/job/spec.js';
import type { Progress } from '../../lib/rpc/generated/mr/v1/mr.js';
import type { PassReport, Position } from '../../plan/results.js';
import type { AdoptedPlugin, Attempt, Ending, Job, Publication, TaskKind, Time, Worker } from './state.js';

/** What may change when a job is resumed, as none of it changes the result. */
export interface Amendment {
  maxAttempts: number;
  stallMs: number;
  overwrite: boolean;
}

/** Which of its task's limits a failed attempt counts against. */
export type Blame = 'charge' | 'death' | 'none';

/**
 * A decision, as it is journaled in JSON. Applying one involves no policy, so a later release may schedule
 * differently and still replay these. They are a stored format: add to them, and never change them.
 */
export type Fact = { jobId: string } & (
  | { type: 'job-submitted'; requestId: string; spec: JobSpec; staging: string; atMs: number }
  | { type: 'job-amended'; amendment: Amendment }
  /** With `afresh`, the work done so far does not fit the plugin, and is dropped. */
  | { type: 'plugin-adopted'; plugin: AdoptedPlugin; plan: PassTasks; afresh: boolean; atMs: number }
  | { type: 'pass-planned'; position: Position; plan: PassTasks }
  | {
      type: 'attempt-started';
      attemptId: number;
      kind: TaskKind;
      index: number;
      workerId: string;
      address: string;
      requestId: string;
      atMs: number;
    }
  /** Drops the task's other attempt. */
  | { type: 'attempt-accepted'; attemptId: number; result: TaskResult; atMs: number }
  | { type: 'attempt-ended'; attemptId: number; failure: Failure; blame: Blame; atMs: number }
  | { type: 'segments-lost'; attemptIds: number[]; cause: string; counted: boolean }
  | { type: 'reduces-rolled-back'; mapIndex: number; atMs: number }
  /** Drops maps that were being made again. */
  | { type: 'pass-finished'; report: PassReport; atMs: number }
  | { type: 'tasks-forgotten'; pass: number }
  | { type: 'publishing-started'; publication: Publication }
  /** Drops every running attempt. */
  | { type: 'job-ended'; ending: Ending; atMs: number }
  | { type: 'output-released' }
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
  | { type: 'worker-left'; workerId: string };

export type Change = Fact | Note;

export function isFact(change: Change): change is Fact {
  return 'jobId' in change;
}
