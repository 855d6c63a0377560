// Makes jobs, passes and attempts, and enters them in the state. Facts and snapshots both go through here.
import { UNNAMED_INPUT, type JobShape } from '../../lib/job/spec.js';
import type { PassTasks, Position } from '../../plan/pass.js';
import { planOf, type Plan } from '../../plan/plan.js';
import { jobOf, requestKey } from './queries.js';
import { newStage } from './stage.js';
import type { Attempt, Job, Pass, State } from './state.js';

/** How a job is planned until a worker brings its plugin. */
const PROVISIONAL_SHAPE: JobShape = {
  inputs: [UNNAMED_INPUT],
  steps: [
    {
      name: 'main',
      sources: [{ name: UNNAMED_INPUT, from: UNNAMED_INPUT, splittable: false, fedBack: false }],
      partition: 'hash',
      backups: true,
      filePerTask: true,
    },
  ],
};

export function planFor({ spec, staging, adopted }: Pick<Job, 'spec' | 'staging' | 'adopted'>): Plan {
  return planOf(spec, staging, spec.shape ?? adopted?.shape ?? PROVISIONAL_SHAPE);
}

export function addJob(
  state: State,
  given: Pick<Job, 'id' | 'requestId' | 'spec' | 'staging' | 'submittedAtMs'> & Partial<Job>,
): Job {
  const job: Job = {
    phase: { name: 'running' },
    pluginConfirmed: false,
    plan: planFor(given),
    passes: [],
    open: new Set(),
    lossHorizon: 0,
    turnMs: 0,
    nextAttemptId: 1,
    skippedIds: 0,
    failedAttempts: 0,
    backupAttempts: 0,
    attempts: new Map(),
    running: new Set(),
    keptAttemptIds: new Set(),
    ...given,
  };
  state.jobs.set(job.id, job);
  if (job.phase.name === 'running') state.runningJobs.add(job);
  return job;
}

export function addPass(job: Job, { step, round }: Position, plan: PassTasks, plannedAtMs: number): Pass {
  const pass: Pass = { job, number: job.passes.length, step, round, plan, plannedAtMs, stages: {} as Pass['stages'] };
  setTasks(pass, plan);
  job.passes.push(pass);
  job.open.add(pass);
  return pass;
}

export function setTasks(pass: Pass, plan: PassTasks): void {
  pass.plan = plan;
  pass.stages.sample = newStage(pass, 'sample', plan.sample ? 1 : 0);
  pass.stages.map = newStage(pass, 'map', plan.maps.length);
  pass.stages.reduce = newStage(pass, 'reduce', plan.reducers);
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
