// What runs next. Every engine asks here, and nowhere else.
import { MillraceError } from '../lib/job/failure.js';
import type { NodeId } from '../lib/job/graph.js';
import { checkKeyTypes } from '../lib/job/join-tallies.js';
import { planConform } from './outputs.js';
import { planTasks, type Stages } from './pass-tasks.js';
import { type PassRecord, type PassTasks, type Position, reportsOf } from './pass.js';
import { checkReducers, conformStep, type Plan, type Step } from './plan.js';
import { Progress } from './progress.js';
import type { SizesOf } from './shares.js';

export interface PlannedPass {
  position: Position;
  plan: PassTasks;
}

/**
 * The passes that can start now, to be added to `passes` in this order. If there are none, and none is unfinished,
 * the job is complete. Throws if the job must fail.
 */
export function nextPasses(plan: Plan, passes: readonly PassRecord[], sizesOf: SizesOf): PlannedPass[] {
  checkReducers(plan.shape, plan.spec.settings);
  const progress = new Progress(plan, passes);
  const planReady = (steps: readonly Step[]): PlannedPass[] => {
    const planned: PlannedPass[] = [];
    for (const step of steps) {
      const round = nextRound(progress, step);
      const stages = round === undefined ? undefined : readyStages(progress, step);
      if (round === undefined || stages === undefined) continue;
      const number = passes.length + planned.length;
      planned.push({
        position: { step: step.number, round },
        plan: planTasks(progress, stages, { number, round, sizesOf }),
      });
    }
    return planned;
  };
  const steps = [...plan.steps.values()].filter(({ onFailure }) => !onFailure);
  const ordinary = planReady(steps.filter(({ last }) => !last));
  if (ordinary.length > 0 || passes.some(({ report, discarded }) => !report && !discarded)) return ordinary;

  // All that can still fail the job comes before what cannot be undone.
  checkKeyTypes(
    plan,
    reportsOf(passes).flatMap(({ tallies = {} }) => Object.keys(tallies)),
  );
  const conform = progress.passOfStep(conformStep(plan)) ? undefined : planConform(progress);
  if (conform) return [{ position: { step: conformStep(plan), round: 0 }, plan: conform }];
  const final = planReady(steps.filter(({ last }) => last));
  const stuck = steps.find(
    ({ number, roots }) => !progress.passOfStep(number) && progress.liveness(roots[0]).runs !== false,
  );
  if (final.length > 0 || stuck === undefined) return final;
  throw new MillraceError('internal-error', `stage "${stuck.name}" waits for a stage that waits for it`);
}

/** What must run before a job that has failed may end: one task for each sink that has something to undo. */
export function passesOnFailure(plan: Plan, passes: readonly PassRecord[]): PlannedPass[] {
  const planned = passes.flatMap((pass) => (pass.discarded ? [] : pass.plan.nodes)).map((node) => plan.nodes[node]);
  if (planned.some(({ last }) => last) || !planned.some(({ effects }) => effects)) return [];
  return [...plan.steps.values()]
    .filter(({ onFailure }) => onFailure)
    .map(({ number, roots }) => ({
      position: { step: number, round: 0 },
      plan: { maps: [[]], reducers: 0, nodes: roots, shuffles: [], sources: [], parents: [] },
    }));
}

/** Undefined while the step runs, and once it is done. Throws if it has used up its rounds. */
function nextRound(progress: Progress, { number, name, repeat }: Step): number | undefined {
  const pass = progress.passOfStep(number);
  if (pass === undefined) return 0;
  const count = progress.unsettled(pass);
  if (repeat === undefined || count <= 0) return undefined;
  if (pass.round + 1 < repeat.max) return pass.round + 1;
  throw new MillraceError(
    'limit-exceeded',
    `step "${name}" did not settle in ${repeat.max} rounds: its counter "${repeat.while}" was still ${count}`,
    { hint: "Raise the step's repeat.max, or loosen what it counts." },
  );
}

/** The step's nodes that run. Undefined if none does, or if it is too early to say or to start them. */
function readyStages(progress: Progress, { roots }: Step): Stages | undefined {
  const { nodes, readers } = progress.plan;
  const live = new Set<NodeId>();
  const parents = new Set<number>();
  const runs = (node: NodeId): boolean | undefined => {
    const { runs, basis } = progress.liveness(node);
    for (const pass of basis) parents.add(pass);
    return runs;
  };
  const candidates = [...roots];
  for (const node of candidates) {
    if (runs(node) === undefined) return undefined;
    if (!runs(node)) continue;
    live.add(node);
    for (const { edge, node: child } of readers[node]) if (edge.kind === 'fused') candidates.push(child);
    for (const edge of nodes[node].reads) {
      if (edge.kind === 'input' || edge.kind === 'fused' || roots.includes(edge.from)) continue;
      if (runs(edge.from) === false) continue;
      const writer = progress.passOf(edge.from);
      if (!progress.isDone(writer)) return undefined;
      parents.add(writer.number);
    }
  }
  if (live.size === 0) return undefined;
  return { roots, nodes: [...live].sort((a, b) => a - b), parents: [...parents].sort((a, b) => a - b) };
}
