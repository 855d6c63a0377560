import assert from 'node:assert/strict';
import type { PassTasks } from '../../plan/splits.js';
import { isFact, type Change, type Fact, type FactOf, type Note } from './facts.js';
import { currentPass, jobOf, pulseOf, requestKey, tasksOf } from './queries.js';
import { PENDING } from './stage.js';
import { freshLease, newJob, newPass } from './state.js';
import type { Attempt, AttemptEnd, Job, Pass, Phase, State } from './state.js';

const HISTORY_PER_TASK = 8;
const NO_TASKS: PassTasks = { maps: [], reducers: 0 };

/** Changes the state. A fact that does not fit it is a broken invariant, and throws. */
export function apply(state: State, change: Change): void {
  if (!isFact(change)) return applyNote(state, change);
  if (change.type === 'job-submitted') {
    const { jobId: id, requestId, spec, staging, atMs: submittedAtMs } = change;
    assert(!state.jobs.has(id), `job ${id} exists already`);
    return addJob(state, newJob({ id, requestId, spec, staging, submittedAtMs }));
  }
  const job = state.jobs.get(change.jobId);
  assert(job, `there is no job ${change.jobId}`);
  applyToJob(state, job, change);
}

function applyToJob(state: State, job: Job, fact: Exclude<Fact, { type: 'job-submitted' }>): void {
  switch (fact.type) {
    case 'job-amended': {
      const { spec } = job;
      const { overwrite, ...settings } = fact.amendment;
      job.spec = { ...spec, output: { ...spec.output, overwrite }, settings: { ...spec.settings, ...settings } };
      return;
    }
    case 'plugin-adopted':
      return adoptPlugin(state, job, fact);
    case 'pass-planned':
      return void job.passes.push(newPass(job, job.passes.length, fact.position, fact.plan));
    case 'attempt-started':
      return startAttempt(state, job, fact);
    case 'attempt-accepted':
      return acceptAttempt(state, attemptOf(job, fact.attemptId), fact);
    case 'attempt-ended':
      return failAttempt(state, attemptOf(job, fact.attemptId), fact);
    case 'segments-lost':
      return loseSegments(job, fact);
    case 'reduces-rolled-back':
      return rollBackReduces(state, passOf(job), fact.atMs);
    case 'pass-finished':
      dropAttempts(state, job.running, fact.atMs);
      return void job.reports.push(fact.report);
    case 'tasks-forgotten':
      return replacePass(job.passes[fact.pass], NO_TASKS);
    case 'publishing-started':
      return enterPhase(state, job, { name: 'publishing', publication: fact.publication });
    case 'job-ended':
      dropAttempts(state, job.running, fact.atMs);
      return enterPhase(state, job, { name: 'ended', ending: fact.ending, atMs: fact.atMs, released: false });
    case 'output-released':
      assert(job.phase.name === 'ended');
      job.phase.released = true;
      return;
    case 'job-forgotten':
      return void state.jobs.delete(job.id);
    default:
      assert.fail(`"${(fact satisfies never as Fact).type}" is not a fact that this release knows`);
  }
}

function applyNote(state: State, note: Note): void {
  switch (note.type) {
    case 'time-passed':
      state.time = note.time;
      return;
    case 'heartbeat': {
      const pulse = pulseOf(note.attempt);
      pulse.heardMs = state.time.awakeMs;
      if (note.progress && note.progress.ticks !== pulse.ticks) pulse.advancedMs = state.time.awakeMs;
      return void Object.assign(pulse, note.progress);
    }
    case 'pace-judged': {
      const { task } = note.attempt;
      return void (note.lagging ? task.stage.lagging.add(task) : task.stage.lagging.delete(task));
    }
    case 'plugin-confirmed':
      note.job.pluginConfirmed = true;
      return;
    case 'publishing-delayed':
      note.job.lastFailure = note.failure;
      return;
    case 'worker-changed': {
      const { workerId: id, changes } = note;
      if (!state.workers.has(id)) {
        state.workers.set(id, {
          id,
          address: '',
          slots: 0,
          knownUntilMs: 0,
          silent: false,
          strikes: 0,
          asideUntilMs: 0,
        });
      }
      return void Object.assign(state.workers.get(id)!, changes);
    }
    case 'worker-left':
      return void state.workers.delete(note.workerId);
  }
}

export function addJob(state: State, job: Job): void {
  state.jobs.set(job.id, job);
  if (job.phase.name === 'running') state.runningJobs.add(job);
}

function enterPhase(state: State, job: Job, phase: Phase): void {
  assert(job.phase.name !== 'ended', `job ${job.id} has ended already`);
  job.phase = phase;
  state.runningJobs.delete(job);
}

/** Enters an attempt in its task's history, and in every index. */
export function addAttempt(state: State, attempt: Attempt): void {
  const job = jobOf(attempt);
  // Not push, which would reserve room for 17 attempts in each of a million tasks.
  attempt.task.history = attempt.task.history.concat(attempt);
  job.attempts.set(attempt.id, attempt);
  if (attempt.status.outcome !== 'running') return;
  job.running.add(attempt);
  if (attempt.requestId !== '') state.requests.set(requestKey(attempt.workerId, attempt.requestId), attempt);
}

function attemptOf(job: Job, attemptId: number): Attempt {
  const attempt = job.attempts.get(attemptId);
  assert(attempt, `job ${job.id} has no attempt ${attemptId}`);
  return attempt;
}

function passOf(job: Job): Pass {
  const pass = currentPass(job);
  assert(pass, `job ${job.id} is not running a pass`);
  return pass;
}

function adoptPlugin(state: State, job: Job, { plugin, plan, afresh, atMs }: FactOf<'plugin-adopted'>): void {
  job.adopted = plugin;
  if (afresh) {
    dropAttempts(state, job.running, atMs);
    replacePass(passOf(job), plan);
    job.keptAttemptIds.clear();
  } else passOf(job).plan = plan;
}

function replacePass(pass: Pass, plan: PassTasks): void {
  const { job, number } = pass;
  for (const { history, result } of tasksOf(pass)) {
    const hasFiles = result !== undefined && (result.outputs.length > 0 || result.badRecordsFile !== undefined);
    for (const { id, status } of history) {
      job.attempts.delete(id);
      if (hasFiles && status.outcome === 'accepted') job.keptAttemptIds.add(id);
    }
  }
  job.passes[number] = newPass(job, number, pass, plan);
}

function startAttempt(state: State, job: Job, fact: FactOf<'attempt-started'>): void {
  const { attemptId: id, workerId, address, requestId, atMs: startedAtMs } = fact;
  const task = passOf(job).stages[fact.kind].tasks[fact.index];
  assert(id >= job.nextAttemptId, `attempt id ${id} was used before`);
  assert(task.state.status !== 'accepted', 'an accepted task needs no attempt');
  const rivals = task.state.status === 'running' ? task.state.attempts : [];
  const backup = rivals.length > 0;
  const attempt = { task, id, workerId, address, requestId, startedAtMs, backup, status: freshLease(state) };

  if (task.history.length >= HISTORY_PER_TASK) {
    const lastAccepted = task.history.findLast(({ status }) => status.outcome === 'accepted');
    const oldest = task.history.findIndex((old) => old !== lastAccepted && old.status.outcome !== 'running');
    job.attempts.delete(task.history.splice(oldest, 1)[0].id);
  }
  addAttempt(state, attempt);
  job.nextAttemptId = id + 1;
  if (backup) job.backupAttempts++;
  task.attemptCount++;
  task.stage.move(task, { status: 'running', attempts: [...rivals, attempt] });
}

function acceptAttempt(state: State, attempt: Attempt, { result, atMs }: FactOf<'attempt-accepted'>): void {
  const { task } = attempt;
  endAttempt(state, attempt, { outcome: 'accepted', atMs });
  if (task.state.status === 'running') dropAttempts(state, task.state.attempts, atMs);
  task.stage.move(task, { status: 'accepted', attempt });
  task.stage.setResult(task, result);
}

function failAttempt(state: State, attempt: Attempt, { failure, blame, atMs }: FactOf<'attempt-ended'>): void {
  endAttempt(state, attempt, { outcome: blame === 'none' ? 'dropped' : 'failed', atMs, failure });
  if (blame === 'none') return;
  const job = jobOf(attempt);
  job.failedAttempts++;
  job.lastFailure = failure;
  if (blame === 'charge') attempt.task.charges++;
  else attempt.task.deaths++;
}

function dropAttempts(state: State, attempts: Iterable<Attempt>, atMs: number): void {
  for (const attempt of [...attempts]) endAttempt(state, attempt, { outcome: 'dropped', atMs });
}

function endAttempt(state: State, attempt: Attempt, end: AttemptEnd): void {
  const { task } = attempt;
  assert(attempt.status.outcome === 'running' && task.state.status === 'running', 'an ended attempt stays ended');
  attempt.status = end;
  jobOf(attempt).running.delete(attempt);
  state.requests.delete(requestKey(attempt.workerId, attempt.requestId));
  const attempts = task.state.attempts.filter((other) => other !== attempt);
  task.stage.move(task, attempts.length > 0 ? { status: 'running', attempts } : PENDING);
}

function loseSegments(job: Job, { attemptIds, counted }: FactOf<'segments-lost'>): void {
  for (const attemptId of attemptIds) {
    const { task } = attemptOf(job, attemptId);
    assert(task.state.status === 'accepted' && task.state.attempt.id === attemptId, 'only a live segment can be lost');
    task.stage.move(task, PENDING);
    if (counted) task.losses++;
  }
  passOf(job).lossHorizon = job.nextAttemptId;
}

function rollBackReduces(state: State, { stages: { reduce } }: Pass, atMs: number): void {
  for (const task of reduce.tasks) {
    if (task.state.status === 'running') dropAttempts(state, task.state.attempts, atMs);
    if (task.state.status !== 'accepted') continue;
    const { attempt } = task.state;
    reduce.move(task, PENDING);
    reduce.setResult(task, undefined);
    attempt.status = { outcome: 'dropped', atMs };
  }
}
