import type { Graph, GraphNode } from '../lib/job/graph.js';
import { readsShuffles } from './plan.js';

const WRITTEN_FOR = { stored: 'rows', broadcast: 'rows', shuffle: 'shuffle', fused: 'fused' } as const;

/** What keeps a pipeline's graph from being run, of the rules that `graph.ts` states; undefined if nothing does. */
export function graphProblem({ nodes, outputs }: Graph, inputs: readonly string[]): string | undefined {
  for (const [id, node] of nodes.entries()) {
    const problem = edgeProblem(nodes, id, inputs) ?? shuffleProblem(nodes, id);
    if (problem !== undefined) return `node ${id} ("${node.name}") ${problem}`;
  }
  const writers = outputs.flatMap(({ from }) => from);
  const isSound = new Set(writers).size === writers.length && writers.every((id) => nodes[id]?.writes === 'result');
  return isSound ? undefined : 'an output names a node that does not write it';
}

function edgeProblem(nodes: readonly GraphNode[], id: number, inputs: readonly string[]): string | undefined {
  const { reads, when = [], step, repeat, last } = nodes[id];
  if (step !== undefined || repeat !== undefined) return 'has a field that is for the steps of jobs';
  if (when.flatMap(({ of }) => of).some((node) => node >= id || nodes[node].writes !== 'rows'))
    return 'measures no earlier stored rows';
  for (const edge of reads) {
    if (edge.kind === 'input') {
      if (!inputs.includes(edge.input)) return `reads the input "${edge.input}", which the job lacks`;
    } else if (edge.from >= id) return 'reads a node that is not before it';
    else if (edge.kind !== 'after' && nodes[edge.from].writes !== WRITTEN_FOR[edge.kind]) {
      return `has a ${edge.kind} edge from a node that writes ${nodes[edge.from].writes}`;
    }
  }
  const kinds = new Set(reads.map(({ kind }) => (kind === 'input' ? 'stored' : kind)));
  if ((['stored', 'shuffle', 'fused'] as const).filter((kind) => kinds.has(kind)).length > 1) {
    return 'mixes files, shuffles and fused edges';
  }
  return last && kinds.has('shuffle') ? 'comes last, and so cannot read a shuffle' : undefined;
}

function shuffleProblem(nodes: readonly GraphNode[], id: number): string | undefined {
  const node = nodes[id];
  const edges = node.reads.filter(({ kind }) => kind === 'shuffle').length;
  if (readsShuffles(node) && node.sizing && edges > 1) return 'counts its tasks from the input of several writers';
  if (node.writes !== 'shuffle') return undefined;
  const readers = nodes.filter(({ reads }) => reads.some((edge) => edge.kind === 'shuffle' && edge.from === id));
  const ways = new Set(readers.map(({ partition = 'hash', reducers, sizing }) => `${partition} ${reducers} ${sizing}`));
  return ways.size === 1 ? undefined : 'writes a shuffle that has no reader, or whose readers disagree';
}
