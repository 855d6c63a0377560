// What people are told of the scheduler's decisions: the operator in the log, and whoever waits for a job in notices.
import { briefFailure } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import type { NoticeKind } from '../lib/job/notice.js';
import { counted, formatDuration } from '../lib/job/units.js';
import { passTitle } from '../plan/plan.js';
import { CLUSTER, type Noticed } from './notices.js';
import { isFact, type Change, type Fact, type FactOf, type Note } from './scheduler/facts.js';
import { hasOtherWorker } from './scheduler/offers.js';
import { taskName } from './scheduler/queries.js';
import type { Job, State } from './scheduler/state.js';

interface Line {
  message: string;
  /** Makes it a warning, and a notice. */
  trouble?: NoticeKind;
  hint?: string;
  fields?: { worker?: string; attempt?: number; code?: string };
}

const DEPARTURES = { 'hung-up': 'its connection broke', silent: 'it stopped calling' };

/** Call it just before the change is applied. */
export function narrate(state: State, change: Change, log: Log): Noticed[] {
  const job = isFact(change) ? state.jobs.get(change.jobId) : 'job' in change ? change.job : undefined;
  const line = isFact(change) ? describeFact(state, job!, change) : describeNote(state, change);
  if (line === undefined) return [];
  const { message, trouble: kind, hint = '', fields } = line;
  const jobId = isFact(change) ? change.jobId : job?.id;
  const needsName = job && state.runningJobs.size > 1 && !message.includes(job.id);
  log(kind ? 'warn' : 'info', needsName ? `job ${job.id}: ${message}` : message, {
    ...(jobId && { job: jobId }),
    ...fields,
  });
  if (kind === undefined) return [];
  const { worker: workerId = '', attempt: attemptId = 0 } = fields ?? {};
  const notice = { atMs: state.time.wallMs, kind, message, hint, workerId, attemptId };
  const concerned = job ? [job.id] : [CLUSTER, ...[...state.runningJobs].map(({ id }) => id)];
  return concerned.map((jobId) => ({ type: 'noticed', jobId, notice }));
}

function describeNote(state: State, note: Note): Line | undefined {
  if (note.type === 'publishing-delayed') {
    const { job, failure } = note;
    // Of an ended job, only the staging folder is left to remove.
    if (job.phase.name === 'ended') return undefined;
    const hint =
      failure.hint || 'The finished work is kept, and publishing is tried again. Mend the output to let it end.';
    return {
      trouble: 'publishing-delayed',
      message: `job ${job.id} could not be published yet: ${failure.message}`,
      hint,
    };
  }
  if (note.type !== 'worker-changed' && note.type !== 'worker-left') return undefined;
  const { workerId: worker } = note;
  const known = state.workers.get(worker);
  if (note.type === 'worker-left') {
    if (!known?.slots || note.why === undefined) return undefined;
    if (note.why === 'drained') return { message: `worker ${worker} has drained and left`, fields: { worker } };
    const hint = hasOtherWorker(state, worker) ? '' : 'No other worker is taking tasks.';
    const message = `lost worker ${worker} at ${known.address}: ${DEPARTURES[note.why]}`;
    return { trouble: 'worker-lost', message, hint, fields: { worker } };
  }
  const { slots, asideUntilMs } = note.changes;
  if (slots && !known?.slots) {
    return { message: `worker ${worker} joined with ${counted(slots, 'slot')}`, fields: { worker } };
  }
  if (asideUntilMs === undefined) return undefined;
  const time = formatDuration(asideUntilMs - state.time.awakeMs);
  const message = `worker ${worker} is set aside for ${time}, as it cannot be reached or fails where others do not`;
  return { trouble: 'worker-set-aside', message, fields: { worker } };
}

function describeFact(state: State, job: Job, fact: Fact): Line | undefined {
  switch (fact.type) {
    case 'job-submitted':
      return { message: `job ${fact.jobId} (${fact.spec.name}) started` };
    case 'plugin-adopted': {
      const message = 'the plugin has changed since the job was interrupted: starting afresh';
      return job.adopted && { trouble: 'work-redone', message };
    }
    case 'pass-planned': {
      const { plan, position } = fact;
      const tasks = `${counted(plan.maps.length, 'map task')} and ${counted(plan.reducers, 'reduce task')}`;
      const comma = job.plan.steps.get(position.step)?.repeat ? ',' : '';
      return { message: `${passTitle(job.plan, position)}${comma} has ${tasks}` };
    }
    case 'attempt-started': {
      const task = job.passes[fact.pass].stages[fact.kind].tasks[fact.index];
      if (task.state.status !== 'running') return undefined;
      const message = `${taskName(task)} is slow on worker ${task.state.attempts[0].workerId}: starting a backup on ${fact.workerId}`;
      return { trouble: 'backup-started', message, fields: { attempt: fact.attemptId, worker: fact.workerId } };
    }
    case 'attempt-ended':
      return describeEnd(state, job, fact);
    case 'segments-lost': {
      const message = `lost the output of ${counted(fact.attemptIds.length, 'map task')}: ${fact.cause}`;
      return { trouble: 'output-lost', message, fields: { worker: job.attempts.get(fact.attemptIds[0])!.workerId } };
    }
    case 'reduces-rolled-back':
      return notDeterministic(`map ${fact.mapIndex}`, 'every reduce of its step');
    case 'pass-reopened':
      return notDeterministic(
        `a task of ${passTitle(job.plan, job.passes[fact.pass])}`,
        'every stage that follows from it',
      );
    case 'work-restored':
      return { message: `job ${job.id} goes on from the ${counted(fact.tasks, 'finished task')} of a failed run` };
    case 'job-ended': {
      const { ending } = fact;
      const how = ending.outcome === 'failed' ? `failed: ${briefFailure(ending.failure)}` : ending.outcome;
      return { message: `job ${job.id} ${ending.outcome === 'cancelled' ? 'was cancelled' : how}` };
    }
    default:
      return undefined;
  }
}

function describeEnd(state: State, job: Job, { attemptId, failure, blame }: FactOf<'attempt-ended'>): Line {
  const { task, workerId } = job.attempts.get(attemptId)!;
  const what = blame === 'charge' ? 'failed' : 'is requeued';
  const message = `${taskName(task)} ${what} (attempt #${attemptId}, worker ${workerId}): ${briefFailure(failure)}`;
  const fields = { attempt: attemptId, worker: workerId, code: failure.code };
  if (failure.code === 'worker-unreachable') {
    // The hint is about the network, which is not at fault if that worker is gone.
    const hint = state.workers.has(failure.workerId) ? failure.hint : '';
    return { trouble: 'fetch-failed', message, hint, fields };
  }
  return { trouble: blame === 'none' ? undefined : 'attempt-failed', message, fields };
}

function notDeterministic(task: string, redone: string): Line {
  const message = `${task} gave other output when it ran again, so the plugin is not deterministic: redoing ${redone}`;
  return { trouble: 'work-redone', message };
}
