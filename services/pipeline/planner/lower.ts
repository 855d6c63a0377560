// Turns the optimised plan into a graph of stages. A row operator is fused into the stage that makes its input.
import type { WriteOptions } from '../../lib/formats/write.js';
import type { Edge, GraphNode, NodeId } from '../../lib/job/graph.js';
import type { Settings } from '../../lib/job/spec.js';
import type { Arrangement, LeafStep, RootStep, RowStep } from '../steps.js';
import { checkPartitionFields } from './check-partition-fields.js';
import { GraphBuilder, type Stream } from './graph-builder.js';
import { inputNeeds, neededFields } from './input-needs.js';
import { consumersIn, is, type LogicalNode, type LogicalPlan, type NodeOf } from './logical-plan.js';
import { lowerJoin } from './lower-join.js';
import { knownFields, layoutOf } from './shapes.js';

/** One task reads up to so many rows faster than many tasks can each start on theirs. */
const MAX_ROWS_OF_LONE_TASK = 1_000_000;

export function lower(plan: LogicalPlan, settings: Settings): GraphBuilder {
  const lowering = new Lowering(consumersIn(plan), settings);
  for (const { folder, node } of plan) lowering.output(folder, node);
  return lowering.builder;
}

class Lowering {
  readonly builder = new GraphBuilder();
  private readonly streams = new Map<LogicalNode, Stream>();
  /** The roots of the stages that write a range shuffle. */
  private readonly sorting = new Set<NodeId>();

  constructor(
    private readonly consumers: ReadonlyMap<LogicalNode, readonly LogicalNode[]>,
    private readonly settings: Settings,
  ) {}

  output(folder: string, node: LogicalNode): void {
    if (is(node, 'write.to')) return this.writeElsewhere(node);
    const { operation, hints, asValues } = node as NodeOf<'write'>;
    const { options, partitionBy, oneFile } = operation;
    const [input] = node.inputs;
    const isTable = ['csv', 'tsv', 'parquet'].includes(options.format);
    const known = knownFields(input);
    checkPartitionFields(node as NodeOf<'write'>, isTable);
    const columns =
      options.columns ??
      (isTable && known?.length ? [...new Set([...known, ...Object.keys(options.types ?? {})])] : undefined);
    const format: WriteOptions | 'step' = asValues ? 'step' : { ...options, columns, hints, nested: true };
    const together = { keys: partitionBy, orders: [], layout: layoutOf(input, inputNeeds(node)[0]) };
    const stream = oneFile
      ? [this.arranged(node, together, partitionBy.length > 0 ? {} : { reducers: 1 }, [])]
      : this.streamOf(input);
    const from = stream.map((part) => this.builder.fuse(part, node, { kind: 'write', format, folder, partitionBy }));
    this.builder.graph.outputs.push({ folder, from });
  }

  private streamOf(node: LogicalNode): Stream {
    if (!this.streams.has(node)) this.streams.set(node, this.lower(node));
    return this.streams.get(node)!;
  }

  private lower(node: LogicalNode): Stream {
    const { builder } = this;
    const { operation, found, pushed } = node;
    const need = node.need!;
    const files = (splittable = true): Edge[] => [{ kind: 'input', name: found!.name, input: found!.name, splittable }];
    switch (operation.kind) {
      case 'read': {
        const step = { kind: 'scan', reading: operation.reading, need, folderFilters: [], ...pushed } as const;
        return [builder.root(node, step, { reads: files(node.name !== 'read.files') })];
      }
      case 'restore':
        return [builder.root(node, { kind: 'load', layout: 'all' }, { reads: files() })];
      case 'from':
        return [builder.root(node, { kind: 'values', values: operation.values, need }, {})];
      case 'source':
        return [
          builder.root(
            node,
            { kind: 'source', read: operation.read, need },
            { reads: files(false), cut: 'file-per-task' },
          ),
        ];
      case 'map':
      case 'flatMap':
      case 'filter':
      case 'mapAsync':
      case 'sample':
        return this.fused(node, operation);
      case 'extend':
        return this.fused(node, {
          kind: 'extend',
          fields: neededFields(operation.fields, need),
          layout: layoutOf(node),
        });
      case 'rename':
        return this.fused(node, { ...operation, layout: layoutOf(node) });
      case 'select':
        return this.fused(node, { kind: 'select', fields: layoutOf(node) as readonly string[] });
      case 'union':
        return node.inputs
          .flatMap((input) => this.streamOf(input))
          .map((part) => builder.fuse(part, node, { kind: 'pass' }, { need }));
      case 'limit':
        return this.limited(node, operation.count);
      case 'distinct':
        return [
          this.arranged(node, {
            keys: operation.keys.length > 0 ? operation.keys : 'row',
            orders: [],
            layout: layoutOf(node),
            keep: 1,
          }),
        ];
      case 'top': {
        const { keys, orders, count } = operation;
        const best = { keys: keys.map(([, by]) => by), orders, layout: layoutOf(node), keep: count };
        return [this.arranged(node, best, keys.length > 0 ? {} : { reducers: 1 })];
      }
      case 'sortBy':
        return [this.sorted(node, { keys: [], orders: operation.orders, layout: layoutOf(node) })];
      case 'mapGroups': {
        const { keys, orders, code } = operation;
        const layout = layoutOf(node.inputs[0], inputNeeds(node)[0]);
        const groups = { keys: keys.map(([, by]) => by), orders, layout, givesKey: true } as const;
        const names = keys.map(([name]) => name);
        return [this.shuffled(node, { kind: 'shuffle', ...groups }, { kind: 'map-groups', names, code, ...groups })];
      }
      case 'aggregate': {
        const { keys, aggregates } = operation;
        const placement = keys.length > 0 ? {} : { reducers: 1 };
        return [
          this.shuffled(node, { kind: 'fold', keys, aggregates }, { kind: 'finish-fold', keys, aggregates }, placement),
        ];
      }
      case 'join':
        return lowerJoin(
          builder,
          node as NodeOf<'join'>,
          node.inputs.map((input) => this.streamOf(input)),
          this.settings,
        );
      case 'checkpoint':
        return [this.kept(node, operation.name)];
      case 'write':
      case 'write.to':
        throw new Error('a write has no rows to give');
    }
  }

  private fused(node: LogicalNode, step: RowStep | LeafStep, placement: Partial<GraphNode> = {}): Stream {
    const [need] = inputNeeds(node);
    return this.streamOf(node.inputs[0]).map((part) => this.builder.fuse(part, node, step, { need, ...placement }));
  }

  private shuffled(node: LogicalNode, write: LeafStep, read: RootStep, placement: Partial<GraphNode> = {}): NodeId {
    const reads = this.fused(node, write).map((from): Edge => ({ kind: 'shuffle', from }));
    return this.builder.root(node, read, { reads, ...placement });
  }

  private arranged(
    node: LogicalNode,
    arrangement: Arrangement,
    placement: Partial<GraphNode> = {},
    tallies?: [],
  ): NodeId {
    const [need] = inputNeeds(node);
    const write = { kind: 'shuffle', ...arrangement } as const;
    const writers = this.streamOf(node.inputs[0]).map((part) =>
      this.builder.fuse(part, node, write, { need, tallies }),
    );
    const reads = writers.map((from): Edge => ({ kind: 'shuffle', from }));
    return this.builder.root(node, { kind: 'gather', ...arrangement }, { reads, tallies, ...placement });
  }

  private limited(node: LogicalNode, count: number): Stream {
    const [input] = node.inputs;
    const isAlone = this.consumers.get(input)!.length === 1 && is(input, 'read', 'source', 'restore', 'from');
    if (!isAlone || count > MAX_ROWS_OF_LONE_TASK) {
      return [this.arranged(node, { keys: [], orders: [], layout: layoutOf(node), keep: count }, { reducers: 1 })];
    }
    this.builder.graph.nodes[this.streamOf(input)[0]].cut = 'one-task';
    return this.fused(node, { kind: 'take', count });
  }

  /** A sample task runs the writer's branch first. If that would cost a call, or cannot be done, the rows are stored. */
  private sorted(node: LogicalNode, arrangement: Arrangement): NodeId {
    const { builder } = this;
    const [need] = inputNeeds(node);
    const stream = this.streamOf(node.inputs[0]);
    const path = stream.length === 1 ? builder.pathTo(stream[0]) : undefined;
    const kinds = path?.map((id) => builder.nodes[id].step.kind) ?? [];
    const canSample = ['scan', 'load'].includes(kinds[0]) && !kinds.includes('mapAsync') && !this.sorting.has(path![0]);
    const source =
      canSample && !this.isWorthKeeping(stream)
        ? stream[0]
        : builder.restart(stream, node, { layout: layoutOf(node.inputs[0], need) });
    this.sorting.add(builder.pathTo(source)![0]);
    const from = builder.fuse(source, node, { kind: 'shuffle', ...arrangement }, { need });
    return builder.root(
      node,
      { kind: 'gather', ...arrangement },
      { reads: [{ kind: 'shuffle', from }], partition: 'range' },
    );
  }

  /** Under --incremental, such rows are stored before a step whose tasks run again though their own input is the same. */
  private isWorthKeeping(stream: Stream): boolean {
    return this.settings.incremental === true && this.builder.runsCode(stream);
  }

  private kept(node: LogicalNode, name: string): NodeId {
    const { builder } = this;
    const step = { layout: 'all' } as const;
    const stream = this.streamOf(node.inputs[0]);
    const source = stream.length === 1 ? stream[0] : builder.restart(stream, node, step);
    const placement = node.key === undefined ? {} : { checkpoint: { name, key: node.key } };
    return builder.load([builder.fuse(source, node, { kind: 'store', ...step }, placement)], node, step);
  }

  private writeElsewhere(node: NodeOf<'write.to'>): void {
    const { write, commit, abort } = node.operation;
    const [need] = inputNeeds(node);
    const given = this.streamOf(node.inputs[0]);
    const stream = this.isWorthKeeping(given)
      ? [this.builder.restart(given, node, { layout: layoutOf(node.inputs[0], need) })]
      : given;
    const staged = stream.map((part) =>
      this.builder.fuse(part, node, { kind: 'stage', code: write }, { need, effects: true }),
    );
    const reads = staged.map((from): Edge => ({ kind: 'stored', name: String(from), from, splittable: false }));
    const once = { writes: 'nothing', backups: false, effects: true, tallies: [] } as const;
    this.builder.root(
      { ...node, name: 'commit' },
      { kind: 'commit', code: commit },
      { ...once, reads, cut: 'one-task', last: true },
    );
    if (abort)
      this.builder.root({ ...node, name: 'abort' }, { kind: 'abort', code: abort }, { ...once, onFailure: true });
  }
}
