import type { Condition, NodeId } from '../lib/job/graph.js';
import type { InputFile } from '../lib/job/spec.js';
import { filesOf, type PassRecord } from './pass.js';
import type { Plan } from './plan.js';

/** Whether a node runs: undefined until the results that decide it are there. */
export interface Liveness {
  runs: boolean | undefined;
  /** The passes whose results went into the answer. */
  basis: readonly number[];
}

/** How far a job has come. It is a view of one moment, and must not outlive a change to the passes. */
export class Progress {
  private readonly newestOfStep = new Map<number, PassRecord>();
  private readonly newestOfNode = new Map<NodeId, PassRecord>();
  private readonly finishedOfNode = new Map<NodeId, PassRecord>();
  private readonly known = new Map<NodeId, Liveness>();

  constructor(
    readonly plan: Plan,
    readonly passes: readonly PassRecord[],
  ) {
    for (const pass of passes) {
      if (pass.discarded) continue;
      this.newestOfStep.set(pass.step, pass);
      for (const node of pass.plan.nodes) {
        this.newestOfNode.set(node, pass);
        if (pass.report) this.finishedOfNode.set(node, pass);
      }
    }
  }

  passOfStep(step: number): PassRecord | undefined {
    return this.newestOfStep.get(step);
  }

  /** The newest pass that has the node. */
  passOf(node: NodeId): PassRecord | undefined {
    return this.newestOfNode.get(node);
  }

  /** The newest finished pass that has the node. */
  writerOf(node: NodeId): PassRecord | undefined {
    return this.finishedOfNode.get(node);
  }

  /** What a finished pass counted under the name that makes its step repeat. */
  unsettled({ step, report }: PassRecord): number {
    const name = this.plan.steps.get(step)?.repeat?.while;
    return name !== undefined && report && Object.hasOwn(report.counters, name) ? report.counters[name] : 0;
  }

  /** It is finished, and is its step's final round. */
  isDone(pass: PassRecord | undefined): pass is PassRecord {
    return pass?.report !== undefined && this.unsettled(pass) <= 0;
  }

  /** A node's accepted rows, as the input of a later pass. They never change, so they need no version. */
  rowsOf(node: NodeId): InputFile[] {
    const { staging, nodes } = this.plan;
    const path = nodes[node].name;
    const files = filesOf(this.writerOf(node)!, node);
    return files.map(({ staged, bytes }) => ({ path, location: `${staging}/${staged}`, bytes, version: '' }));
  }

  liveness(node: NodeId): Liveness {
    if (!this.known.has(node)) this.known.set(node, this.decide(node));
    return this.known.get(node)!;
  }

  /** A node runs if its conditions hold, and some edge brings it data. */
  private decide(node: NodeId): Liveness {
    const { when = [], reads } = this.plan.nodes[node];
    const suppliers = reads.flatMap((edge): Liveness[] => {
      if (edge.kind === 'input') return [{ runs: true, basis: [] }];
      const supplies = edge.kind !== 'after' && edge.kind !== 'broadcast' && edge.from < node;
      return supplies ? [this.liveness(edge.from)] : [];
    });
    const supplied = suppliers.length === 0 ? [] : [settledBy(true, suppliers)];
    return settledBy(false, [...when.map((condition) => this.test(condition)), ...supplied]);
  }

  private test({ of, maxBytes, fits }: Condition): Liveness {
    const basis: number[] = [];
    let bytes = 0;
    for (const node of of) {
      const liveness = this.liveness(node);
      basis.push(...liveness.basis);
      if (liveness.runs === false) continue;
      const pass = this.passOf(node);
      if (!this.isDone(pass)) return { runs: undefined, basis: [] };
      basis.push(pass.number);
      bytes += filesOf(pass, node).reduce((sum, file) => sum + file.bytes, 0);
    }
    return { runs: bytes <= maxBytes === fits, basis };
  }
}

/** With `true`, whether any part holds; with `false`, whether all do. One such part settles it, whatever the rest. */
function settledBy(decisive: boolean, parts: readonly Liveness[]): Liveness {
  const settling = parts.find(({ runs }) => runs === decisive);
  if (settling) return settling;
  if (parts.some(({ runs }) => runs === undefined)) return { runs: undefined, basis: [] };
  return { runs: !decisive, basis: [...new Set(parts.flatMap(({ basis }) => basis))] };
}
