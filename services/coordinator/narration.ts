// What an operator is told of the scheduler's decisions.
import { briefFailure } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { counted, formatDuration } from '../lib/job/units.js';
import { passTitle } from '../plan/plan.js';
import { isFact, type Change, type Fact, type FactOf, type Note } from './scheduler/facts.js';
import { taskName } from './scheduler/queries.js';
import type { Job, State } from './scheduler/state.js';

/** Call it just before the change is applied. */
export function narrate(state: State, change: Change, log: Log): void {
  if (!isFact(change)) return narrateNote(state, change, log);
  if (change.type === 'job-submitted') {
    return log('info', `job ${change.jobId} (${change.spec.name}) started`, { job: change.jobId });
  }
  const job = state.jobs.get(change.jobId)!;
  narrateFact(job, change, (level, message, fields) => {
    log(level, state.runningJobs.size > 1 ? `job ${job.id}: ${message}` : message, { job: job.id, ...fields });
  });
}

function narrateNote(state: State, note: Note, log: Log): void {
  if (note.type === 'publishing-delayed') {
    log('warn', `job ${note.job.id} could not be published yet: ${note.failure.message}`, { job: note.job.id });
  }
  if (note.type !== 'worker-changed') return;
  const { workerId: worker, changes } = note;
  if (changes.slots && !state.workers.get(worker)?.slots) {
    log('info', `worker ${worker} joined with ${counted(changes.slots, 'slot')}`, { worker });
  }
  if (changes.asideUntilMs !== undefined) {
    const time = formatDuration(changes.asideUntilMs - state.time.awakeMs);
    log('warn', `worker ${worker} is set aside for ${time}, as it fails where others do not`, { worker });
  }
}

function narrateFact(job: Job, fact: Fact, log: Log): void {
  switch (fact.type) {
    case 'plugin-adopted':
      return job.adopted && log('warn', 'the plugin has changed since the job was interrupted: starting afresh');
    case 'pass-planned': {
      const { plan, position } = fact;
      const tasks = `${counted(plan.maps.length, 'map task')} and ${counted(plan.reducers, 'reduce task')}`;
      return log('info', `${passTitle(job.plan, position)}${job.plan.steps.get(position.step)?.repeat ? ',' : ''} has ${tasks}`);
    }
    case 'attempt-started': {
      const task = job.passes[fact.pass].stages[fact.kind].tasks[fact.index];
      if (task.state.status !== 'running') return;
      const message = `${taskName(task)} is slow on worker ${task.state.attempts[0].workerId}: starting a backup on ${fact.workerId}`;
      return log('warn', message, { attempt: fact.attemptId, worker: fact.workerId });
    }
    case 'attempt-ended':
      return narrateEnd(job, fact, log);
    case 'segments-lost':
      return log('warn', `lost the output of ${counted(fact.attemptIds.length, 'map task')}: ${fact.cause}`);
    case 'reduces-rolled-back':
      return log(
        'warn',
        `map ${fact.mapIndex} gave other output when it ran again, so the plugin is not deterministic: redoing every reduce of its step`,
      );
    case 'pass-reopened':
      return log(
        'warn',
        `a task of ${passTitle(job.plan, job.passes[fact.pass])} gave other output when it ran again, so the plugin is not deterministic: redoing every stage that follows from it`,
      );
    case 'work-restored':
      return log('info', `job ${job.id} goes on from the ${counted(fact.tasks, 'finished task')} of a failed run`);
    case 'job-ended': {
      const { ending } = fact;
      const how = ending.outcome === 'failed' ? `failed: ${briefFailure(ending.failure)}` : ending.outcome;
      return log('info', `job ${job.id} ${ending.outcome === 'cancelled' ? 'was cancelled' : how}`);
    }
  }
}

function narrateEnd(job: Job, { attemptId, failure, blame }: FactOf<'attempt-ended'>, log: Log): void {
  const { task, workerId } = job.attempts.get(attemptId)!;
  const what = blame === 'charge' ? 'failed' : 'is requeued';
  const message = `${taskName(task)} ${what} (attempt #${attemptId}, worker ${workerId}): ${briefFailure(failure)}`;
  log(blame === 'none' ? 'info' : 'warn', message, { attempt: attemptId, worker: workerId, code: failure.code });
}
