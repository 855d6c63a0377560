// What the passing of time does to running attempts. It looks at those alone, never at all tasks.
import { failure } from '../../lib/job/failure.js';
import { stallFailure } from '../../lib/job/retries.js';
import { formatDuration } from '../../lib/job/units.js';
import { attemptEnded, chancesLeft, jobStopped } from './blame.js';
import type { Change } from './facts.js';
import { hasOtherWorker } from './offers.js';
import { jobOf, pulseOf, runningAttempts, taskName } from './queries.js';
import type { Attempt, State } from './state.js';

/** A straggler has run this many times as long as the mean accepted attempt of its stage. */
const STRAGGLER_FACTOR = 2;

export function decideTick(state: State): Change[] {
  const changes = runningAttempts(state).flatMap((attempt) => checkAttempt(state, attempt));
  for (const { id, knownUntilMs } of state.workers.values()) {
    if (knownUntilMs < state.time.awakeMs) changes.push({ type: 'worker-left', workerId: id, why: 'silent' });
  }
  // A job that only waits to undo its effects must not hold its output for ever.
  const isDeserted = state.workers.size === 0 && state.time.awakeMs > state.leaseMs && changes.length === 0;
  for (const job of isDeserted ? state.runningJobs : []) {
    if (job.failing) changes.push(jobStopped(state, job, job.failing.ending));
  }
  return changes;
}

function checkAttempt(state: State, attempt: Attempt): Change[] {
  const { task, workerId } = attempt;
  const { heardMs, advancedMs, activity } = pulseOf(attempt);
  if (state.time.awakeMs - heardMs >= state.leaseMs) {
    const message = `worker ${workerId} was silent about ${taskName(task)} for ${formatDuration(state.leaseMs)}`;
    return [
      { type: 'worker-changed', workerId, changes: { silent: true } },
      attemptEnded(state, attempt, failure('lease-expired', message)),
    ];
  }
  // Only heartbeats prove a stall. Going by the clock would charge the plugin with a slow network.
  const { stallMs } = jobOf(attempt).spec.settings;
  if (heardMs - advancedMs >= stallMs)
    return [attemptEnded(state, attempt, stallFailure(taskName(task), stallMs, activity))];
  const lagging =
    mayBackUp(attempt) && (state.time.awakeMs - advancedMs >= state.leaseMs || isStraggler(state, attempt));
  return lagging === task.stage.lagging.has(task) ? [] : [{ type: 'pace-judged', attempt, lagging }];
}

function mayBackUp(attempt: Attempt): boolean {
  // A second attempt would wait for the same permits, and pay for the same calls.
  if (pulseOf(attempt).callsServices) return false;
  const { task } = attempt;
  const isAlone = task.state.status === 'running' && task.state.attempts.length === 1;
  // Backups that keep failing beside a slow attempt must stop. The first is free even under --max-attempts 1.
  const isAffordable = chancesLeft(task) > 1 || task.charges + task.deaths === 0;
  const { job, plan } = task.stage.pass;
  return isAlone && isAffordable && plan.nodes.every((node) => job.plan.nodes[node].backups !== false);
}

/** Far behind its peers, and so far from done that a fresh start at their pace would win. */
function isStraggler(state: State, attempt: Attempt): boolean {
  const { count, tasks, acceptedMs } = attempt.task.stage;
  const { startedMs, fraction } = pulseOf(attempt);
  const ranMs = state.time.awakeMs - startedMs;
  if (ranMs < state.leaseMs || count.accepted * 2 < tasks.length) return false;
  const meanMs = acceptedMs / count.accepted;
  const leftMs = (ranMs * (1 - fraction)) / fraction;
  // Beside itself on the same machine, a backup would only slow it further.
  return ranMs > STRAGGLER_FACTOR * meanMs && leftMs > meanMs && hasOtherWorker(state, attempt.workerId);
}
