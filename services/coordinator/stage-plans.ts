// What all tasks of a stage are told. It is built once, and again only if the spec is amended.
import type { PassPlan } from '../lib/job/spec.js';
import { stagePlanOf } from '../plan/stage-plan.js';
import type { Stage } from './scheduler/state.js';

const built = new WeakMap<Stage, { spec: object; plan: PassPlan; json: string }>();

export function planOfStage(stage: Stage): PassPlan {
  return build(stage).plan;
}

export function planJsonOf(stage: Stage): string {
  return build(stage).json;
}

function build(stage: Stage): { plan: PassPlan; json: string } {
  const { pass, kind } = stage;
  const { job, stages } = pass;
  if (built.get(stage)?.spec !== job.spec) {
    const plan = stagePlanOf(job.plan, job.passes, pass, kind, stages.sample.tasks.at(0)?.result?.boundaries);
    built.set(stage, { spec: job.spec, plan, json: JSON.stringify(plan) });
  }
  return built.get(stage)!;
}
