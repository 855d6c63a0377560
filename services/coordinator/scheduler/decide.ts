// The scheduler's entry point. It has no clock, no random source and no I/O: time and ids arrive in events.
import { failure, type Failure } from '../../lib/job/failure.js';
import type { JobSpec } from '../../lib/job/spec.js';
import { buildSummary } from '../../plan/results.js';
import { planVersionOf } from '../../plan/stage-plan.js';
import type { Changes } from '../output/changes.js';
import { adoptPlugin, type Greeting } from './adoption.js';
import { apply } from './apply.js';
import { attemptEnded, jobFailed, jobStopped } from './blame.js';
import { consequences } from './consequences.js';
import { isFact, type Amendment, type Change, type Fact, type KeptWork } from './facts.js';
import { chooseTask, hasOtherWorker, type Asker } from './offers.js';
import { awaitsPublishing, callKindOf, jobOf, requestKey, taskName } from './queries.js';
import { Refusal } from './refusal.js';
import { decideReport, type Report, type Verdict } from './reports.js';
import type { Attempt, CallKind, Job, State } from './state.js';
import { decideTick } from './timeouts.js';
import { endAttemptsOf, segmentsLost, workerHeard, workerLost } from './workers.js';

const MAX_RUNNING_JOBS = 1000;

export type Event =
  | { type: 'tick' }
  | { type: 'skip-attempt-ids'; count: number }
  | { type: 'submit'; jobId: string; requestId: string; spec: JobSpec; staging: string; kept?: KeptWork }
  | { type: 'amend'; job: Job; amendment: Amendment }
  | { type: 'cancel'; job: Job }
  | ({ type: 'greet' } & Greeting)
  | ({ type: 'ask'; kind: CallKind; requestId: string } & Asker)
  | ({ type: 'report' } & Report)
  | { type: 'offer-undelivered'; attempt: Attempt }
  | { type: 'worker-lost' | 'worker-drained' | 'worker-restarted' | 'worker-dismissed'; workerId: string }
  | { type: 'segments-missing'; job: Job; attemptIds: readonly number[] }
  | OutputEvent;

/** How the work on a job's output went. A cancel may have overtaken it. */
export type OutputEvent = { job: Job } & (
  | { type: 'published' }
  | { type: 'released'; keptTasks?: number }
  | ({ type: 'old-result-listed' } & Changes)
  | { type: 'output-delayed' | 'output-failed'; failure: Failure }
);

export type Offer = { job: Job; attemptId: number } | 'ask-other' | Refusal;

export interface Decision {
  changes: Change[];
  /** The reply to `ask`, if there is work. */
  offer?: Offer;
  /** The reply to `report`. */
  verdict?: Verdict;
}

/** Decides an event, then applies each change and what follows from it. `record` sees each just before it applies. */
export function step(state: State, event: Event, record: (change: Change) => void): Decision {
  const enact = (changes: readonly Change[]): void => {
    for (const change of changes) {
      record(change);
      apply(state, change);
    }
    for (const change of changes) if (isFact(change)) enact(consequences(state, change));
  };
  const decision = decide(state, event);
  enact(decision.changes);
  return decision;
}

/** Changes nothing. A call that breaks the protocol throws a `Refusal`. */
export function decide(state: State, event: Event): Decision {
  switch (event.type) {
    case 'ask':
      return decideAsk(state, event);
    case 'report':
      return decideReport(state, event);
    default:
      return { changes: changesFor(state, event) };
  }
}

function changesFor(state: State, event: Exclude<Event, { type: 'ask' | 'report' }>): Change[] {
  const atMs = state.time.wallMs;
  switch (event.type) {
    case 'tick':
      return decideTick(state);
    case 'skip-attempt-ids':
      return [...state.runningJobs].map(({ id }) => ({ type: 'attempt-ids-skipped', jobId: id, count: event.count }));
    case 'submit': {
      if (state.runningJobs.size >= MAX_RUNNING_JOBS) {
        throw new Refusal('busy', `${MAX_RUNNING_JOBS} jobs are running already: wait for one to end`);
      }
      const { kept, ...job } = event;
      const submitted: Fact = { ...job, type: 'job-submitted', atMs };
      return kept ? [submitted, { type: 'work-restored', jobId: job.jobId, ...kept }] : [submitted];
    }
    case 'amend':
      return [{ type: 'job-amended', jobId: event.job.id, amendment: event.amendment }];
    case 'cancel': {
      const { id: jobId, phase } = event.job;
      if (phase.name !== 'running') return [];
      const ending = { outcome: 'cancelled', failure: failure('cancelled', 'the job was cancelled') } as const;
      // With no worker to undo its effects, whoever cancels would wait for ever.
      return [
        hasOtherWorker(state, '') ? jobStopped(state, event.job, ending) : { type: 'job-ended', jobId, ending, atMs },
      ];
    }
    case 'greet':
      return [
        ...[...state.runningJobs].flatMap((job) => adoptPlugin(state, job, event)),
        workerHeard(state, event.workerId, event.waitMs, event.info),
      ];
    case 'offer-undelivered': {
      const { attempt } = event;
      const cause = failure('drained', `worker ${attempt.workerId} hung up before it got ${taskName(attempt.task)}`);
      return attempt.status.outcome === 'running' ? [attemptEnded(state, attempt, cause)] : [];
    }
    case 'worker-lost':
      return workerLost(state, event.workerId, true);
    case 'worker-drained':
      return workerLost(state, event.workerId, false);
    case 'worker-restarted':
      return endAttemptsOf(state, event.workerId, 'none');
    case 'worker-dismissed':
      return [{ type: 'worker-left', workerId: event.workerId }];
    case 'segments-missing':
      return segmentsLost(event.job, event.attemptIds, 'it is missing or damaged', false);
    default:
      return decideOutput(state, event);
  }
}

function decideAsk(state: State, ask: Extract<Event, { type: 'ask' }>): Decision {
  const { workerId, requestId } = ask;
  const earlier = state.requests.get(requestKey(workerId, requestId));
  const task = earlier?.task ?? chooseTask(state, ask);
  if (task === undefined) return { changes: [] };
  if (callKindOf(task) !== ask.kind) return { changes: [], offer: 'ask-other' };
  if (earlier && task.stage.kind === 'reduce' && earlier.id < jobOf(earlier).lossHorizon) {
    // The first reply listed every segment. One has been lost since, so the same reply cannot be given again.
    const cause = failure('drained', `a segment was lost before worker ${workerId} got ${taskName(task)}`);
    return { changes: [attemptEnded(state, earlier, cause)], offer: 'ask-other' };
  }
  if (earlier) {
    // The first reply was lost, so the worker's lease should start with this one.
    return {
      changes: [{ type: 'heartbeat', attempt: earlier }],
      offer: { job: jobOf(earlier), attemptId: earlier.id },
    };
  }
  const { kind, pass } = task.stage;
  const attemptId = pass.job.nextAttemptId;
  const worker = state.workers.get(workerId);
  if (worker && worker.planVersion < planVersionOf(pass.job.plan, pass.plan)) {
    const problem = `worker ${workerId} is too old for job ${pass.job.id} (${pass.job.spec.name})`;
    return {
      changes: [],
      offer: new Refusal('unfit', `${problem}: upgrade it to the coordinator's release of Millrace`),
    };
  }
  const started: Fact = {
    type: 'attempt-started',
    jobId: pass.job.id,
    attemptId,
    pass: pass.number,
    kind,
    index: task.index,
    // The request's own copy of the id would be kept with every attempt.
    workerId: worker?.id ?? workerId,
    address: worker?.address ?? '',
    requestId,
    atMs: state.time.wallMs,
  };
  return { changes: [started], offer: { job: pass.job, attemptId } };
}

function decideOutput(state: State, event: OutputEvent): Change[] {
  const { job } = event;
  const { id: jobId, phase } = job;
  switch (event.type) {
    case 'old-result-listed':
      return awaitsPublishing(job) ? [startPublishing(state, job, event)] : [];
    case 'published': {
      if (phase.name !== 'publishing') return [];
      const ending = { outcome: 'succeeded', summary: phase.publication.summary } as const;
      return [{ type: 'job-ended', jobId, ending, atMs: state.time.wallMs }];
    }
    case 'released':
      return [{ type: 'output-released', jobId, keptTasks: event.keptTasks }];
    case 'output-delayed':
      return [{ type: 'publishing-delayed', job, failure: event.failure }];
    case 'output-failed':
      return phase.name === 'ended' ? [] : [jobFailed(state, job, event.failure)];
  }
}

function startPublishing(state: State, job: Job, { files, oldFiles, outputs }: Changes): Fact {
  const { id: jobId, plan, passes, submittedAtMs: startedAtMs } = job;
  const attempts = {
    total: job.nextAttemptId - 1 - job.skippedIds,
    failed: job.failedAttempts,
    backups: job.backupAttempts,
  };
  const summary = buildSummary(plan, passes, { jobId, startedAtMs, finishedAtMs: state.time.wallMs, attempts });
  return {
    type: 'publishing-started',
    jobId,
    publication: { files, oldFiles, summary: { ...summary, outputs: outputs ?? summary.outputs } },
  };
}
