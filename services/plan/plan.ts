// What is known of a job before any of it runs.
import { MillraceError } from '../lib/job/failure.js';
import type { Edge, Graph, GraphNode, NodeId } from '../lib/job/graph.js';
import type { JobShape, JobSpec, Settings } from '../lib/job/spec.js';
import { compileSteps } from './compile.js';

export interface Plan extends Graph {
  spec: JobSpec;
  shape: JobShape;
  /** The job's own folder in the output's staging folder. */
  staging: string;
  /** By their numbers, in rising order. */
  steps: ReadonlyMap<number, Step>;
  /** For each node, the edges that read it. */
  readers: readonly (readonly Reader[])[];
}

/** What is planned and reported as one: a stage, or the map stage and the reduce stage of a job's step. */
export interface Step {
  number: number;
  name: string;
  roots: NodeId[];
  repeat?: GraphNode['repeat'];
  last?: true;
  onFailure?: true;
}

export interface Reader {
  node: NodeId;
  edge: Edge;
}

export function planOf(spec: JobSpec, staging: string, shape = spec.shape!): Plan {
  const graph = shape.graph ?? compileSteps(shape.steps, spec.settings);
  const steps = new Map<number, Step>();
  const readers = graph.nodes.map((): Reader[] => []);
  for (const [node, { name, reads, step: number = node, repeat, last, onFailure }] of graph.nodes.entries()) {
    for (const edge of reads) if (edge.kind !== 'input') readers[edge.from].push({ node, edge });
    if (reads.some(({ kind }) => kind === 'fused')) continue;
    if (!steps.has(number)) steps.set(number, { number, name, roots: [], repeat, last, onFailure });
    steps.get(number)!.roots.push(node);
  }
  return { ...graph, spec, shape, staging, steps, readers };
}

/** The number of the step that no plugin has, which writes tables again to make them agree. */
export function conformStep({ nodes }: Plan): number {
  return nodes.length;
}

export function stepName(plan: Plan, step: number): string {
  return plan.steps.get(step)?.name ?? 'agree on columns';
}

/** Such as `step "rank", round 2`. */
export function passTitle(plan: Plan, { step, round }: { step: number; round: number }): string {
  const kind = plan.shape.graph ? 'stage' : 'step';
  return `${kind} "${stepName(plan, step)}"${plan.steps.get(step)?.repeat ? `, round ${round + 1}` : ''}`;
}

/** Whether running these nodes changes the world outside the job. */
export function hasEffects(plan: Plan, nodes: readonly NodeId[]): boolean {
  return nodes.map((node) => plan.nodes[node]).some(({ effects, last, onFailure }) => effects || last || onFailure);
}

export function readsShuffles({ reads }: GraphNode): boolean {
  return reads.some(({ kind }) => kind === 'shuffle');
}

/** With no reduce stage, such a plugin would succeed with a result that is not folded, grouped or sorted. */
export function checkReducers({ steps, graph }: JobShape, settings: Settings): void {
  const lacksReducers = ({ reducers }: { reducers?: number }): boolean => (reducers ?? settings.reducers) === 0;
  const field = steps.find((step) => lacksReducers(step) && step.needsReducers !== undefined)?.needsReducers;
  if (field !== undefined) {
    throw new MillraceError('refused', `--reducers 0 cannot be used with a plugin that has "${field}"`);
  }
  if (graph?.nodes.some((node) => readsShuffles(node) && lacksReducers(node))) {
    throw new MillraceError('refused', '--reducers 0 cannot be used with a pipeline that groups, joins or sorts');
  }
}
