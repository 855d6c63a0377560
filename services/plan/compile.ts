// A job's steps as a graph: for each, a map node and, unless it has no reducers, a reduce node.
import type { Edge, Graph, GraphNode, NodeId } from '../lib/job/graph.js';
import type { Settings, SourceShape, StepShape } from '../lib/job/spec.js';

export function compileSteps(steps: readonly StepShape[], settings: Settings): Graph {
  const nodes: GraphNode[] = [];
  /** The node that writes each step's output. */
  const ends: NodeId[] = [];
  for (const [step, { name, sources, reducers, partition, backups, filePerTask, repeat }] of steps.entries()) {
    const shuffles = (reducers ?? settings.reducers) !== 0;
    const writes = step === steps.length - 1 ? 'result' : 'rows';
    const common = { name, step, ...(!backups && { backups }) };
    const map = nodes.length;
    ends.push(shuffles ? map + 1 : map);
    const reads = sources.flatMap((source) => edgesOf(source, ends));
    // A step sees the counters of all before it, whichever of them it reads.
    if (step > 0) reads.push({ kind: 'after', from: ends[step - 1] });
    const cut = filePerTask ? 'file-per-task' : undefined;
    nodes.push({ ...common, reads, writes: shuffles ? 'shuffle' : writes, cut, repeat });
    if (!shuffles) continue;
    nodes.push({ ...common, reads: [{ kind: 'shuffle', from: map }], writes, partition, reducers, sizing: 'by-input' });
  }
  return { nodes, outputs: [{ folder: '', from: [nodes.length - 1] }] };
}

function edgesOf({ name, from, splittable, fedBack }: SourceShape, ends: readonly NodeId[]): Edge[] {
  const common = { name, splittable, rounds: fedBack ? ('first' as const) : undefined };
  const edges: Edge[] = [];
  if (typeof from === 'string') edges.push({ ...common, kind: 'input', input: from });
  if (typeof from === 'number') edges.push({ ...common, kind: 'stored', from: ends[from] });
  if (fedBack) edges.push({ ...common, kind: 'stored', from: ends[ends.length - 1], rounds: 'later' });
  return edges;
}
