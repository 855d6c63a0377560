import assert from 'node:assert/strict';
import { SPEC_VERSION } from '../../lib/job/spec.js';
import type { PassTasks } from '../../plan/pass.js';
import { addAttempt, addJob, addPass, planFor, setTasks } from './entries.js';
import { isFact, type Change, type Fact, type FactOf, type Note } from './facts.js';
import { jobOf, pulseOf, requestKey, tasksOf, unfinishedPasses } from './queries.js';
import { restorePasses } from './snapshot.js';
import { moveTask, PENDING, setResult } from './stage.js';
import { freshLease } from './state.js';
import type { Attempt, AttemptEnd, Job, Pass, Phase, State, Task } from './state.js';

const HISTORY_PER_TASK = 8;

/** Changes the state. A fact that does not fit it is a broken invariant, and throws. */
export function apply(state: State, change: Change): void {
  if (!isFact(change)) return applyNote(state, change);
  if (change.type === 'job-submitted') {
    const { jobId: id, requestId, spec, staging, atMs: submittedAtMs } = change;
    assert(!state.jobs.has(id), `job ${id} exists already`);
    return void addJob(state, { id, requestId, spec, staging, submittedAtMs });
  }
  const job = state.jobs.get(change.jobId);
  assert(job, `there is no job ${change.jobId}`);
  applyToJob(state, job, change);
}

function applyToJob(state: State, job: Job, fact: Exclude<Fact, { type: 'job-submitted' }>): void {
  switch (fact.type) {
    case 'work-restored':
      job.nextAttemptId = fact.nextAttemptId;
      job.skippedIds = fact.skippedIds ?? 0;
      job.restored = { tasks: fact.tasks, belowAttemptId: fact.nextAttemptId };
      return restorePasses(state, job, fact.entries);
    case 'job-amended': {
      const { spec } = job;
      const { overwrite, ...settings } = fact.amendment;
      job.spec = { ...spec, output: { ...spec.output, overwrite }, settings: { ...spec.settings, ...settings } };
      job.plan = planFor(job);
      return;
    }
    case 'plugin-adopted':
      return adoptPlugin(state, job, fact);
    case 'pass-planned':
      return void addPass(job, fact.position, fact.plan, fact.atMs);
    case 'attempt-started':
      return startAttempt(state, job, fact);
    case 'attempt-ids-skipped':
      job.nextAttemptId += fact.count;
      job.skippedIds += fact.count;
      return;
    case 'attempt-accepted':
      return acceptAttempt(state, attemptOf(job, fact.attemptId), fact);
    case 'attempt-ended':
      return failAttempt(state, attemptOf(job, fact.attemptId), fact);
    case 'segments-lost':
      return loseSegments(job, fact);
    case 'reduces-rolled-back':
      return rollBackReduces(state, passOf(job, fact.pass), fact.atMs);
    case 'pass-finished':
      return finishPass(state, passOf(job, fact.pass), fact);
    case 'pass-reopened':
      passOf(job, fact.pass).report = undefined;
      for (const number of fact.discarded) job.passes[number].discarded = true;
      return closePasses(state, job, fact.discarded, fact.atMs);
    case 'passes-closed':
      return closePasses(state, job, fact.passes, fact.atMs);
    case 'tasks-forgotten': {
      const pass = job.passes[fact.pass];
      return replaceTasks(pass, { ...pass.plan, maps: [], reducers: 0, sample: undefined, shares: undefined });
    }
    case 'job-failing':
      dropAttempts(state, job.running, fact.atMs);
      job.failing = { ending: fact.ending, atMs: fact.atMs };
      return;
    case 'publishing-started':
      return enterPhase(state, job, { name: 'publishing', publication: fact.publication });
    case 'job-ended':
      dropAttempts(state, job.running, fact.atMs);
      return enterPhase(state, job, { name: 'ended', ending: fact.ending, atMs: fact.atMs, released: false });
    case 'output-released':
      assert(job.phase.name === 'ended');
      job.phase.released = true;
      job.phase.keptTasks = fact.keptTasks;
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
          planVersion: SPEC_VERSION,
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

function enterPhase(state: State, job: Job, phase: Phase): void {
  assert(job.phase.name !== 'ended', `job ${job.id} has ended already`);
  job.phase = phase;
  state.runningJobs.delete(job);
}

function attemptOf(job: Job, attemptId: number): Attempt {
  const attempt = job.attempts.get(attemptId);
  assert(attempt, `job ${job.id} has no attempt ${attemptId}`);
  return attempt;
}

function passOf(job: Job, number: number): Pass {
  const pass = job.passes[number];
  assert(job.phase.name === 'running' && job.open.has(pass), `job ${job.id} is not running pass ${number}`);
  return pass;
}

function adoptPlugin(state: State, job: Job, { plugin, plan, afresh, atMs }: FactOf<'plugin-adopted'>): void {
  job.adopted = plugin;
  job.plan = planFor(job);
  if (afresh) {
    dropAttempts(state, job.running, atMs);
    replaceTasks(passOf(job, 0), plan);
    job.keptAttemptIds.clear();
  } else passOf(job, 0).plan = plan;
}

function finishPass(state: State, pass: Pass, { report, atMs }: FactOf<'pass-finished'>): void {
  const { job } = pass;
  pass.report = report;
  const isLast = unfinishedPasses(job).length === 0;
  dropAttempts(
    state,
    [...job.running].filter(({ task }) => isLast || task.stage.pass === pass),
    atMs,
  );
}

function closePasses(state: State, job: Job, numbers: readonly number[], atMs: number): void {
  for (const number of numbers) job.open.delete(passOf(job, number));
  dropAttempts(
    state,
    [...job.running].filter(({ task }) => !job.open.has(task.stage.pass)),
    atMs,
  );
}

function replaceTasks(pass: Pass, plan: PassTasks): void {
  for (const task of tasksOf(pass)) {
    keepFilesOf(task);
    for (const { id } of task.history) pass.job.attempts.delete(id);
  }
  setTasks(pass, plan);
}

/** Call it before a task may forget the attempt whose files are in its result. */
function keepFilesOf({ stage, history, result }: Task): void {
  if (!result?.outputs.length && !result?.badRecordsFile) return;
  for (const { id, status } of history) if (status.outcome === 'accepted') stage.pass.job.keptAttemptIds.add(id);
}

function startAttempt(state: State, job: Job, fact: FactOf<'attempt-started'>): void {
  const { attemptId: id, workerId, address, requestId, atMs: startedAtMs } = fact;
  const task = passOf(job, fact.pass).stages[fact.kind].tasks[fact.index];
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
  moveTask(task, { status: 'running', attempts: [...rivals, attempt] });
}

function acceptAttempt(state: State, attempt: Attempt, { result, atMs }: FactOf<'attempt-accepted'>): void {
  const { task } = attempt;
  endAttempt(state, attempt, { outcome: 'accepted', atMs });
  if (task.state.status === 'running') dropAttempts(state, task.state.attempts, atMs);
  moveTask(task, { status: 'accepted', attempt });
  setResult(task, result);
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
  const job = jobOf(attempt);
  job.running.delete(attempt);
  job.turnMs = 2 * end.atMs - attempt.startedAtMs;
  state.requests.delete(requestKey(attempt.workerId, attempt.requestId));
  const attempts = task.state.attempts.filter((other) => other !== attempt);
  moveTask(task, attempts.length > 0 ? { status: 'running', attempts } : PENDING);
}

function loseSegments(job: Job, { attemptIds, counted }: FactOf<'segments-lost'>): void {
  for (const attemptId of attemptIds) {
    const { task } = attemptOf(job, attemptId);
    assert(task.state.status === 'accepted' && task.state.attempt.id === attemptId, 'only a live segment can be lost');
    keepFilesOf(task);
    moveTask(task, PENDING);
    if (counted) task.losses++;
  }
  job.lossHorizon = job.nextAttemptId;
}

function rollBackReduces(state: State, { stages: { reduce } }: Pass, atMs: number): void {
  for (const task of reduce.tasks) {
    if (task.state.status === 'running') dropAttempts(state, task.state.attempts, atMs);
    if (task.state.status !== 'accepted') continue;
    const { attempt } = task.state;
    moveTask(task, PENDING);
    setResult(task, undefined);
    attempt.status = { outcome: 'dropped', atMs };
  }
}
