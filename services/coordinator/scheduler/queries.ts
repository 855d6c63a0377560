// Questions about the state. None of them changes it.
import assert from 'node:assert/strict';
import { reportsOf, writerKind, writesSegments } from '../../plan/pass.js';
import { passTitle } from '../../plan/plan.js';
import type { Attempt, CallKind, Job, Pass, Pulse, Stage, State, Task, Worker } from './state.js';

export function newestJob(state: State): Job | undefined {
  return [...state.jobs.values()].at(-1);
}

export function unfinishedPasses(job: Job): Pass[] {
  return [...job.open].filter(({ report }) => !report);
}

/** The unfinished passes that may be worked on. */
export function passesInWork(job: Job): Pass[] {
  const passes = unfinishedPasses(job);
  return job.failing ? passes.filter(({ step }) => job.plan.steps.get(step)?.onFailure) : passes;
}

/** Every pass is finished, and nothing is published yet. */
export function awaitsPublishing(job: Job): boolean {
  return job.phase.name === 'running' && !job.failing && unfinishedPasses(job).length === 0;
}

/** The stage whose completion finishes the pass. */
export function finalStage({ stages: { map, reduce } }: Pass): Stage {
  return reduce.tasks.length > 0 ? reduce : map;
}

/** The stage whose tasks write the pass's segments, if it has any. */
export function writerStage({ stages, plan }: Pass): Stage {
  return stages[writerKind(plan)];
}

export function leavesSegments({ pass, kind }: Stage): boolean {
  return writesSegments(pass.plan, kind);
}

/** The stages that must be complete for a task of this one to start. */
export function suppliersOf({ kind, pass }: Stage): Stage[] {
  if (kind !== 'reduce') return kind === 'map' ? [pass.stages.sample] : [];
  return pass.plan.sources.map((source) => writerStage(pass.job.passes[source.pass]));
}

/** The accepted attempts whose segments lie on a worker, and may still be read. */
export function segmentsOn(workerId: string, stages: readonly Stage[]): number[] {
  return stages
    .filter(leavesSegments)
    .flatMap(({ acceptedOn }) => [...(acceptedOn.get(workerId) ?? [])].map(({ id }) => id));
}

/** The stages that have results which no report covers yet. */
export function stagesInHand(job: Job): Stage[] {
  return unfinishedPasses(job).flatMap(({ stages }) => [stages.map, stages.reduce]);
}

/** Ended, with nothing of it left in the output but its result. */
export function isSettled({ phase }: Job): boolean {
  return phase.name === 'ended' && phase.released;
}

export function tasksOf({ stages }: Pass): Task[] {
  return [...stages.sample.tasks, ...stages.map.tasks, ...stages.reduce.tasks];
}

export function taskCount({ stages }: Pass): number {
  return stages.sample.tasks.length + stages.map.tasks.length + stages.reduce.tasks.length;
}

export function badRecordCount(job: Job): number {
  return [...reportsOf(job.passes), ...stagesInHand(job)].reduce((sum, { badRecords }) => sum + badRecords, 0);
}

export function jobOf(attempt: Attempt): Job {
  return attempt.task.stage.pass.job;
}

export function pulseOf({ id, status }: Attempt): Pulse {
  assert(status.outcome === 'running', `attempt ${id} is over`);
  return status.pulse;
}

export function runningAttempts(state: State): Attempt[] {
  return [...state.runningJobs].flatMap((job) => [...job.running]);
}

export function callKindOf(task: Task): CallKind {
  return task.stage.kind === 'reduce' ? 'reduce' : 'map';
}

/** Such as `map 3`, or `reduce 0 of step "rank", round 2`. */
export function taskName({ stage: { kind, pass }, index }: Task): string {
  const { plan } = pass.job;
  const isOnlyStep = plan.steps.size === 1 && plan.steps.has(pass.step);
  return isOnlyStep ? `${kind} ${index}` : `${kind} ${index} of ${passTitle(plan, pass)}`;
}

export function isSetAside(state: State, worker: Worker): boolean {
  return worker.asideUntilMs > state.time.awakeMs;
}

export function requestKey(workerId: string, requestId: string): string {
  return `${workerId.length}:${workerId}${requestId}`;
}
