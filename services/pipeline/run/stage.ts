// Runs one attempt of a pipeline's stage: builds its tree of steps, lets the root push its rows, and ends each step.
import { fieldTally } from '../../lib/job/field-tallies.js';
import type { NodeId } from '../../lib/job/graph.js';
import type { TaskResult } from '../../lib/job/spec.js';
import type { Attempt } from '../../task/attempt.js';
import type { Exchange } from '../../task/exchange.js';
import { BadRecords } from '../../task/input/bad-records.js';
import { misuse } from '../../task/output/task-output.js';
import type { CodeRef, LiveCode } from '../operators.js';
import type { LeafStep, RootStep, RowStep, TaskNode } from '../steps.js';
import { type Call, Code } from './code.js';
import { Flow } from './flow.js';
import { isolator } from './isolate.js';
import type { Leavings, Meter, Push, StepContext } from './step-context.js';
import { FUSED, type RootRunner, ROOTS, type StepBuilder } from './step-table.js';

/** Of a task's memory, for all the steps that gather rows. The shuffle's buffers have half. */
const GATHERING_SHARE = 0.125;
const GATHERING_KINDS = ['fold', 'shuffle', 'shuffle-side', 'store', 'stage', 'merge-join'];

export interface StagePlan {
  nodes: readonly TaskNode[];
  functions: readonly LiveCode[];
  /** What earlier tasks of this stage made from its broadcasts, by node. */
  shared: Map<NodeId, unknown>;
}

export class Stage {
  private readonly badRecords: BadRecords;
  private readonly flow: Flow;
  private readonly context: StepContext['context'];
  private readonly leavings: Leavings = { outputs: [], hotKeys: [], tallies: {}, bytesIn: 0 };
  /** The nodes that run, each after its parent. */
  private readonly live: readonly NodeId[];
  private readonly meters = new Map<NodeId, Meter>();
  private readonly endings = new Map<NodeId, (() => void | Promise<void>)[]>();
  private readonly satisfied = new Set<NodeId>();

  constructor(
    private readonly plan: StagePlan,
    private readonly attempt: Attempt,
    private readonly exchange: Exchange,
  ) {
    this.badRecords = new BadRecords(attempt, exchange.kind !== 'sample');
    this.flow = new Flow(attempt, this.badRecords);
    const refuse = (): never => {
      throw misuse("a pipeline's functions return their rows, and have no emit or write");
    };
    this.context = attempt.createContext(exchange.kind === 'reduce' ? 'reduce' : 'map', {
      emit: refuse,
      write: refuse,
      count: attempt.count,
    });
    this.live = exchange.kind === 'sample' ? this.branchToSort() : attempt.task.plan.nodes;
  }

  async run(): Promise<Partial<TaskResult>> {
    const { attempt, exchange, flow, live, plan, badRecords } = this;
    const [root] = live;
    await attempt.around(this.context as never, async () => {
      const step = plan.nodes[root].step as RootStep;
      const task = this.contextOf(root);
      const numbersRows = live.some((id) => plan.nodes[id].step.kind === 'sample');
      try {
        await (ROOTS[step.kind] as RootRunner)(step, task, await this.childrenPush(root), numbersRows);
        await flow.attend(true);
        for (const id of live) for (const end of this.endings.get(id) ?? []) await end();
      } catch (thrown) {
        throw await flow.worded(thrown);
      }
    });
    const shuffled = exchange.finish();
    if (exchange.kind === 'sample') return { boundaries: shuffled.result.boundaries, counters: {} };
    const { outputs, hotKeys, bytesIn } = this.leavings;
    const recordsOut = [...this.meters.values()].reduce((sum, { sent }) => sum + sent, 0);
    const bytesOut = outputs.reduce((sum, { bytes }) => sum + bytes, shuffled.bytes);
    const badRecordsFile = await badRecords.commit();
    return {
      ...shuffled.result,
      outputs,
      hotKeys,
      tallies: this.tallies(),
      stats: { recordsIn: this.meters.get(root)!.rows, bytesIn, recordsOut, bytesOut },
      badRecords: badRecords.count,
      ...(badRecordsFile && { badRecordsFile }),
    };
  }

  /** A sample task runs only the steps that lead to the sort. */
  private branchToSort(): NodeId[] {
    const branch = [this.attempt.task.plan.shuffles.find(({ partition }) => partition === 'range')!.node];
    for (let parent; (parent = this.plan.nodes[branch[0]].parents.at(0)) !== undefined;) branch.unshift(parent);
    return branch;
  }

  private childrenOf(id: NodeId): NodeId[] {
    return this.live.filter((child) => this.plan.nodes[child].parents.includes(id));
  }

  private async pushOf(id: NodeId): Promise<Push> {
    const { step, tallies } = this.plan.nodes[id] as TaskNode<RowStep | LeafStep>;
    const next = await this.childrenPush(id);
    if (step.kind === 'pass' && tallies.length === 0) return next;
    return (FUSED[step.kind] as StepBuilder)(step, this.contextOf(id), next);
  }

  private async childrenPush(id: NodeId): Promise<Push> {
    const children = this.childrenOf(id);
    const pushes: Push[] = [];
    for (const child of children) pushes.push(await this.pushOf(child));
    if (pushes.length === 1) return pushes[0];
    const code = new Code(id, this.functionOf, {});
    const calls = children.map((child, place) => {
      const { changes } = this.plan.nodes[child];
      return `${code.bind(pushes[place])}(${changes ? `${code.bind(isolator(changes))}(row)` : 'row'}, key);`;
    });
    return code.compile(`(row, key) => { ${calls.join('\n')} }`);
  }

  private readonly functionOf = ({ index }: CodeRef): Call => {
    const { call, context } = this.plan.functions[index] as LiveCode & { call: Call };
    return this.flow.skipsBadRows && context === 1 && call.length > 1 ? withHeldCounts(call, this.context.count) : call;
  };

  private contextOf(id: NodeId): StepContext {
    const { attempt, exchange, flow, leavings, context, functionOf, plan } = this;
    const { operator } = plan.nodes[id];
    const meter = { rows: 0, sent: 0, dropped: 0 };
    const gatherers = this.live.filter((other) => GATHERING_KINDS.includes(plan.nodes[other].step.kind)).length;
    this.meters.set(id, meter);
    return {
      ...{ id, operator, meter, attempt, exchange, flow, leavings, context, functionOf },
      memoryBytes: (attempt.task.plan.settings.memoryBytes * GATHERING_SHARE) / Math.max(1, gatherers),
      code: () => new Code(id, functionOf, { meter, flow, operator, context }, (field) => this.watch(id, field)),
      onEnd: (end) => this.onEnd(id, end),
      satisfied: () => {
        this.satisfied.add(id);
        if (this.wantsNoMore(this.live[0])) flow.isSatisfied = flow.needsAttention = true;
      },
      isWanted: () => !this.isCutOff(id),
      shared: async <Value>(make: () => Promise<Value>): Promise<Value> => {
        if (!plan.shared.has(id)) plan.shared.set(id, await make());
        return plan.shared.get(id) as Value;
      },
    };
  }

  private onEnd(id: NodeId, end: () => void | Promise<void>): void {
    this.endings.set(id, [...(this.endings.get(id) ?? []), end]);
  }

  /** It counts the rows that lack the field, which costs the others nothing. */
  private watch(id: NodeId, field: string): Call {
    const { operator, step } = this.plan.nodes[id];
    const named = { operator: operator.id, side: step.kind === 'key' ? step.side : undefined, field };
    let lacking = 0;
    this.onEnd(id, () => {
      const { rows } = this.meters.get(id)!;
      if (rows > 0) this.leavings.tallies[fieldTally(named, lacking < rows)] = 1;
    });
    return (value) => {
      if (value === undefined) lacking++;
      return value;
    };
  }

  private wantsNoMore(id: NodeId): boolean {
    const children = this.childrenOf(id);
    return this.satisfied.has(id) || (children.length > 0 && children.every((child) => this.wantsNoMore(child)));
  }

  /** A step after a limit that has been reached must still pass on the rows that it holds. */
  private isCutOff(id: NodeId): boolean {
    return this.flow.isSatisfied && this.wantsNoMore(id);
  }

  private tallies(): Record<string, number> {
    const { tallies } = this.leavings;
    const [root] = this.live;
    const add = (name: string, rows: number): unknown => (tallies[name] = (tallies[name] ?? 0) + rows);
    const rowsInto = (id: NodeId): number =>
      this.meters.get(id)!.rows + (this.plan.nodes[id].parents.includes(root) ? this.meters.get(root)!.dropped : 0);
    for (const id of this.live) {
      const { operator, tallies: kept } = this.plan.nodes[id];
      const [child] = this.childrenOf(id);
      if (kept.includes('in')) add(`in:${operator.id}`, rowsInto(id));
      if (kept.includes('out'))
        add(`out:${operator.id}`, child === undefined ? this.meters.get(id)!.sent : rowsInto(child));
    }
    return tallies;
  }
}

/** What a call counts stands only if it returns, as its row may otherwise be skipped. */
function withHeldCounts(call: Call, count: StepContext['context']['count']): Call {
  return (row, context) => {
    // `mapAsync` holds counts by itself.
    if ((context as { count?: unknown } | undefined)?.count !== count) return call(row, context);
    let held: Parameters<typeof count>[] | undefined = [];
    const result = call(row, {
      ...(context as object),
      count: (name: string, by?: number) => (held ? held.push([name, by]) : count(name, by)),
    });
    for (const [name, by] of held) count(name, by);
    held = undefined;
    return result;
  };
}
