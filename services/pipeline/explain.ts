// A planned pipeline, for people. Where sizes will choose between several ways, it follows that of small sides.
import { describeNeed, type Need } from '../lib/analysis/needs.js';
import { decodeReading } from '../lib/formats/reading.js';
import type { ExplainedOperator, ExplainedStage } from '../lib/job/explanation.js';
import type { GraphNode, NodeId } from '../lib/job/graph.js';
import type { JobShape } from '../lib/job/spec.js';
import { counted, formatBytes } from '../lib/job/units.js';
import type { FoundInput } from './planner/logical-plan.js';
import type { Layout, PipelineNotes, Step, TaskNode } from './steps.js';

/** `found` is by the id of the operator that reads a source. */
export function explainPipeline({ graph, notes }: JobShape, found: ReadonlyMap<number, FoundInput>): ExplainedStage[] {
  return new Explainer(graph!.nodes, (notes as PipelineNotes).nodes, found).stages();
}

class Explainer {
  /** The nodes that run, each with its stage's root. */
  private readonly rootOf = new Map<NodeId, NodeId>();
  /** Each after those that it waits for. */
  private readonly roots: NodeId[] = [];

  constructor(
    private readonly graph: readonly GraphNode[],
    private readonly nodes: readonly TaskNode[],
    private readonly found: ReadonlyMap<number, FoundInput>,
  ) {
    for (const [id, { reads, when = [] }] of graph.entries()) {
      const earlier = reads.flatMap((edge) => ('from' in edge && edge.kind !== 'broadcast' ? edge.from : []));
      const running = earlier.find((from) => this.rootOf.has(from));
      if (when.some(({ fits }) => !fits) || (earlier.length > 0 && running === undefined)) continue;
      this.rootOf.set(id, nodes[id].parents.length > 0 ? this.rootOf.get(running!)! : id);
    }
    for (const root of this.rootOf.values()) this.place(root);
  }

  private place(root: NodeId): void {
    if (this.roots.includes(root)) return;
    const edges = [...this.rootOf].flatMap(([id, own]) => (own === root ? this.graph[id].reads : []));
    for (const edge of edges) {
      if ('from' in edge && edge.kind !== 'fused' && this.rootOf.has(edge.from))
        this.place(this.rootOf.get(edge.from)!);
    }
    this.roots.push(root);
  }

  stages(): ExplainedStage[] {
    return this.roots.map((root) => {
      const { step, operator } = this.nodes[root];
      const { reads } = this.graph[root];
      const hasFields = step.kind === 'scan' && !['lines', 'file'].includes(decodeReading(step.reading).format);
      const inputs = reads.flatMap((edge) =>
        edge.kind === 'input'
          ? {
              name: edge.input,
              ...(hasFields && { fields: describeNeed(ownPart(step.need, this.found.get(operator.id))) }),
            }
          : [],
      );
      const earlier = reads.flatMap((edge) => ('from' in edge ? edge.from : []));
      return { inputs, after: this.numbersOf(earlier), operators: this.operatorsFrom(root, 0) };
    });
  }

  private operatorsFrom(id: NodeId, depth: number): ExplainedOperator[] {
    const { step, operator } = this.nodes[id];
    const isShown = !['key', 'pass', 'store-hashes'].includes(step.kind) || operator.name === 'union';
    const children = [...this.rootOf.keys()].filter((child) => this.nodes[child].parents.includes(id));
    const isFork = children.filter((child) => this.nodes[child].step.kind !== 'store-hashes').length > 1;
    const later = children.flatMap((child) => {
      const branch = this.operatorsFrom(child, depth + Number(isFork));
      return branch.map((each, place) => (isFork && place === 0 ? { ...each, startsBranch: true as const } : each));
    });
    return isShown ? [{ name: operator.name, at: operator.at, depth, ...this.noteOn(step) }, ...later] : later;
  }

  private noteOn(step: Step): { note?: string } {
    const note = this.wordsFor(step);
    return note ? { note } : {};
  }

  private wordsFor(step: Step): string | undefined {
    switch (step.kind) {
      case 'scan': {
        const tested = step.filter?.use!.tests.map(({ field }) => field) ?? [];
        return tested.length > 0 ? `tests ${[...new Set(tested)].join(', ')} before it reads the rest of a row` : '';
      }
      case 'take':
        return `stops reading after ${counted(step.count, 'row')}`;
      case 'fold':
        return 'folds the rows of each task, and shuffles the states';
      case 'finish-fold':
        return 'merges the states';
      case 'shuffle': {
        const each = step.keys.length > 0 ? 'key and task' : 'task';
        const kept = step.keep === undefined ? '' : `keeps ${counted(step.keep, 'row')} for each ${each}, and `;
        return `${kept}shuffles ${fieldsIn(step.layout)}`;
      }
      case 'gather':
        return 'merges the rows';
      case 'shuffle-side':
        return `shuffles its ${step.side} side`;
      case 'merge-join':
        return 'pairs the shuffled sides';
      case 'store':
        return step.width === undefined ? `stores ${fieldsIn(step.layout)}` : 'stores this side';
      case 'load':
        return 'reads the stored rows';
      case 'sift':
        return `drops rows whose key is not among those of ${this.named(step.from)}`;
      case 'probe':
        return `looks up a broadcast of ${this.named(step.from)}, or shuffles if that is over ${formatBytes(this.limitOn(step.from))}`;
      default:
        return undefined;
    }
  }

  private limitOn(stored: readonly NodeId[]): number {
    return this.graph.flatMap(({ when = [] }) => when).find(({ of }) => of[0] === stored[0])!.maxBytes;
  }

  private named(nodes: readonly NodeId[]): string {
    return `stage ${this.numbersOf(nodes).join(' and ')}`;
  }

  private numbersOf(nodes: readonly NodeId[]): number[] {
    return [...new Set(nodes.flatMap((node) => this.rootOf.get(node) ?? []))].map(
      (root) => this.roots.indexOf(root) + 1,
    );
  }
}

/** Each side of a join is asked for every field that is used after it. Where a source's columns are known, the rest go. */
function ownPart(need: Need, found: FoundInput | undefined): Need {
  if (need.fields === 'all' || found?.names === undefined) return need;
  return {
    ...need,
    fields: Object.fromEntries(Object.entries(need.fields).filter(([name]) => found.names!.includes(name))),
  };
}

function fieldsIn(layout: Layout): string {
  return layout === 'all' ? 'all fields' : layout.join(', ') || 'no fields';
}
