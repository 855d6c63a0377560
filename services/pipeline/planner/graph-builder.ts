// Builds a job's graph, and the step for each of its nodes.
import { changesAnything, type Need } from '../../lib/analysis/needs.js';
import type { Edge, Graph, GraphNode, NodeId } from '../../lib/job/graph.js';
import type { Layout, LeafStep, RootStep, RowStep, Step, TaskNode } from '../steps.js';
import type { LogicalNode } from './logical-plan.js';

/** The nodes whose rows, one node's after another's, are those of a dataset. Only a union has several. */
export type Stream = readonly NodeId[];

type Placement = Omit<Partial<GraphNode>, 'reads'> & {
  /** Edges beside the fused ones. */
  reads?: Edge[];
  tallies?: TaskNode['tallies'];
  /** What the node, and all after it, do with the rows that it is given. */
  need?: Need;
};

const WRITES: Record<LeafStep['kind'], GraphNode['writes']> = {
  store: 'rows',
  'store-hashes': 'rows',
  stage: 'rows',
  fold: 'shuffle',
  shuffle: 'shuffle',
  'shuffle-side': 'shuffle',
  write: 'result',
};

const CODE_KINDS: readonly Step['kind'][] = ['source', 'map', 'flatMap', 'filter', 'extend', 'mapAsync', 'map-groups'];

export class GraphBuilder {
  readonly graph: Graph = { nodes: [], outputs: [] };
  readonly nodes: TaskNode[] = [];
  /** For each node, the roots of the stages that it may run in. */
  private readonly roots: NodeId[][] = [];
  /** For each root, the roots of the stages that must finish before its own starts. */
  private readonly awaited = new Map<NodeId, Set<NodeId>>();

  root(of: LogicalNode, step: RootStep, placement: Placement): NodeId {
    return this.add(of, step, [], placement);
  }

  /** Adds a step that takes the rows of whichever of `parents` runs. */
  fuse(
    parents: NodeId | readonly NodeId[],
    of: LogicalNode,
    step: RowStep | LeafStep,
    placement: Placement = {},
  ): NodeId {
    return this.add(of, step, [parents].flat(), { writes: WRITES[step.kind as LeafStep['kind']], ...placement });
  }

  /** A new stage that reads what these nodes stored. */
  load(stored: Stream, of: LogicalNode, step: { layout: Layout; width?: number }, placement: Placement = {}): NodeId {
    const reads = stored.map((from): Edge => ({ kind: 'stored', name: String(from), from, splittable: true }));
    return this.root(of, { kind: 'load', ...step }, { tallies: [], ...placement, reads });
  }

  /** Ends these nodes' stages by storing their rows, and starts one that reads them. */
  restart(
    stream: Stream,
    of: LogicalNode,
    step: { layout: Layout; width?: number },
    [storing, loading]: Placement[] = [],
  ): NodeId {
    const stored = stream.map((part) => this.fuse(part, of, { kind: 'store', ...step }, { tallies: [], ...storing }));
    return this.load(stored, of, step, loading);
  }

  /** Whether the stage of `node` could wait for `others`, which it cannot if they wait for it. */
  canAwait(node: NodeId, others: Stream): boolean {
    const before = new Set(others.flatMap((other) => this.roots[other]));
    for (const root of before) for (const earlier of this.awaited.get(root)!) before.add(earlier);
    return !this.roots[node].some((root) => before.has(root));
  }

  /** Whether the tasks that make these rows run functions of the plugin's, which may be slow or paid for. */
  runsCode(stream: Stream): boolean {
    const upstream = new Set(stream);
    for (const id of upstream) for (const parent of this.nodes[id].parents) upstream.add(parent);
    return [...upstream].some((id) => CODE_KINDS.includes(this.nodes[id].step.kind));
  }

  /** The nodes from a root down to this one, if there is only one way. */
  pathTo(node: NodeId): NodeId[] | undefined {
    const { parents } = this.nodes[node];
    if (parents.length > 1) return undefined;
    const before = parents.length === 0 ? [] : this.pathTo(parents[0]);
    return before && [...before, node];
  }

  private add(of: LogicalNode, step: Step, parents: NodeId[], placement: Placement): NodeId {
    const { reads = [], tallies = ['in', 'out'], need, writes = 'fused', ...rest } = placement;
    const id = this.nodes.length;
    const operator = { id: of.id, name: of.name, at: of.at };
    const changes = need && changesAnything(need) ? { changesRow: need.changesRow, changes: need.changes } : undefined;
    this.nodes.push({ step, parents, operator, tallies, ...(changes && { changes }) });
    this.graph.nodes.push({
      name: `${of.name} at ${of.at}`,
      reads: [...parents.map((from): Edge => ({ kind: 'fused', from })), ...reads],
      writes,
      ...(tallies.length > 0 && { operators: [operator] }),
      ...rest,
    });
    this.roots.push(parents.length === 0 ? [id] : [...new Set(parents.flatMap((parent) => this.roots[parent]))]);
    if (parents.length === 0) this.awaited.set(id, new Set());
    const earlier = [
      ...reads.flatMap((edge) => ('from' in edge ? edge.from : [])),
      ...(rest.when ?? []).flatMap((condition) => condition.of),
    ];
    for (const root of this.roots[id]) {
      for (const other of earlier.flatMap((node) => this.roots[node])) this.awaited.get(root)!.add(other);
    }
    return id;
  }
}
