// A join becomes several ways to the same rows, of which the real sizes of its sides leave one:
//
//   1. The first side is stored. If it is small, it is broadcast, and the second streams past it.
//   2. If not, the second is sifted by the first's keys, and stored. If that leaves it small, it is broadcast.
//   3. Otherwise both are shuffled.
import type { Condition, Edge, NodeId } from '../../lib/job/graph.js';
import type { Settings } from '../../lib/job/spec.js';
import type { JoinKind } from '../operators.js';
import type { Pairing, Side } from '../steps.js';
import type { GraphBuilder, Stream } from './graph-builder.js';
import { carriedBy, inputNeeds } from './input-needs.js';
import type { NodeOf } from './logical-plan.js';
import { addsRightFields, layoutOf } from './shapes.js';

/** Of a task's memory. As a table, stored rows take up to four times their size. */
const BROADCAST_SHARE = 0.1;
/** Of a task's memory. As a filter, hashes take about half of their size. */
const HASHES_SHARE = 0.25;

/** The sides whose rows are in the result though nothing matches them. */
const PRESERVED: Record<JoinKind, readonly Side[]> = {
  inner: [],
  semi: [],
  cross: [],
  left: ['left'],
  anti: ['left'],
  full: ['left', 'right'],
};

export function lowerJoin(builder: GraphBuilder, node: NodeOf<'join'>, inputs: Stream[], settings: Settings): Stream {
  return new JoinLowering(builder, node, settings).lower({ left: inputs[0], right: inputs[1] });
}

class JoinLowering {
  private readonly pairing: Pairing;

  constructor(
    private readonly builder: GraphBuilder,
    private readonly node: NodeOf<'join'>,
    private readonly settings: Settings,
  ) {
    const { operation, inputs, need } = node;
    const { how, shared, prefix } = operation;
    const [left, right] = (['left', 'right'] as const).map((side, place) =>
      layoutOf(inputs[place], carriedBy(operation, side, need!)),
    );
    const width = operation.left.length;
    this.pairing = { how, width, shared, prefix, layouts: { left, right }, result: layoutOf(node), need: need! };
  }

  lower(sides: Record<Side, Stream>): Stream {
    const { builder, node } = this;
    const { side: first, otherMayShrink } = node.first!;
    const second = first === 'left' ? 'right' : 'left';
    const { how, width } = this.pairing;
    const sifts = width > 0 && !PRESERVED[how].includes(second);
    const keyed = { left: this.withKeys(sides.left, 'left'), right: this.withKeys(sides.right, 'right') };
    if (!this.canHold(first) && !this.canHold(second)) return [this.merged([this.shuffled(keyed, first, [])])];

    const stored = this.stored(keyed[first], first);
    const hashes = sifts
      ? keyed[first].map((part) => builder.fuse(part, node, { kind: 'store-hashes', width }, { tallies: [] }))
      : [];
    const waiting = builder.nodes.length;
    // A task that probes runs again whenever the first side changes, and should not take the plugin's work with it.
    const isWorthKeeping = this.settings.incremental && builder.runsCode(keyed[second]);
    const streamed =
      keyed[second].length === 1 && builder.canAwait(keyed[second][0], stored) && !isWorthKeeping
        ? keyed[second][0]
        : builder.restart(keyed[second], node, this.storing(second), [{ tallies: ['out'] }, { tallies: ['in'] }]);
    const isStored = builder.nodes.length > waiting;

    const ways: NodeId[] = [];
    const when: Condition[] = [];
    if (this.canHold(first)) {
      ways.push(this.probed(streamed, stored, first, [this.isSmall(stored, true)]));
      when.push(this.isSmall(stored, false));
    }
    const sifted = this.sifted(streamed, hashes, when);
    let rest: Stream = [sifted];
    if (this.canHold(second) && (otherMayShrink || isStored || !this.canHold(first))) {
      const others = this.stored(rest, second);
      const isSmall = [...when, this.isSmall(others, true)];
      ways.push(this.probed(this.loaded(stored, first, isSmall), others, second, []));
      when.push(this.isSmall(others, false));
      rest = [this.loaded(others, second, when)];
    }
    const again = [this.loaded(stored, first, when)];
    ways.push(
      this.shuffled(first === 'left' ? { left: again, right: rest } : { left: rest, right: again }, first, when),
    );
    return [this.merged(ways)];
  }

  /** A task that holds a whole side cannot tell which of its rows no other task matched. */
  private canHold(side: Side): boolean {
    const { how } = this.pairing;
    return !PRESERVED[how].includes(side) && (side === 'right' || how !== 'semi');
  }

  private withKeys(stream: Stream, side: Side): Stream {
    const { node } = this;
    const step = {
      kind: 'key',
      side,
      keys: node.operation[side],
      keepsNulls: PRESERVED[this.pairing.how].includes(side),
    } as const;
    const need = inputNeeds(node)[side === 'left' ? 0 : 1];
    return stream.map((part) => this.builder.fuse(part, node, step, { tallies: ['in'], need }));
  }

  private storing(side: Side): { layout: Pairing['result']; width: number; keysOnly?: true } {
    const { layouts, width } = this.pairing;
    return {
      layout: layouts[side],
      width,
      ...(side === 'right' && !addsRightFields(this.pairing) && { keysOnly: true }),
    };
  }

  private stored(stream: Stream, side: Side): Stream {
    return stream.map((part) =>
      this.builder.fuse(part, this.node, { kind: 'store', ...this.storing(side) }, { tallies: ['out'] }),
    );
  }

  private loaded(stored: Stream, side: Side, when: Condition[]): NodeId {
    return this.builder.load(stored, this.node, this.storing(side), { tallies: ['in'], when: [...when] });
  }

  private isSmall(of: Stream, fits: boolean, share = BROADCAST_SHARE): Condition {
    return { of: [...of], maxBytes: Math.floor(this.settings.memoryBytes * share), fits };
  }

  private probed(streamed: NodeId, from: Stream, held: Side, when: Condition[]): NodeId {
    const step = { kind: 'probe', from, held, ...this.pairing } as const;
    return this.builder.fuse(streamed, this.node, step, { tallies: [], reads: broadcasts(from), when });
  }

  private sifted(streamed: NodeId, hashes: Stream, when: Condition[]): NodeId {
    const { builder, node } = this;
    if (hashes.length === 0) return builder.fuse(streamed, node, { kind: 'pass' }, { tallies: [], when: [...when] });
    const [fit, overflow] = [true, false].map((fits) => [...when, this.isSmall(hashes, fits, HASHES_SHARE)]);
    const sift = { kind: 'sift', from: hashes, width: this.pairing.width } as const;
    const ways = [
      builder.fuse(streamed, node, sift, { tallies: [], reads: broadcasts(hashes), when: fit }),
      builder.fuse(streamed, node, { kind: 'pass' }, { tallies: [], when: overflow }),
    ];
    return builder.fuse(ways, node, { kind: 'pass' }, { tallies: [] });
  }

  private shuffled(sides: Record<Side, Stream>, first: Side, when: Condition[]): NodeId {
    const { builder, node } = this;
    const held = this.canHold(first) ? first : 'right';
    const edgesOf = (side: Side): Edge[] => {
      // A task with a part of this side has all of the other, so each pair still meets once.
      const spreads = sides[side].length === 1 && this.canHold(side === 'left' ? 'right' : 'left');
      return sides[side].map((part) => {
        const from = builder.fuse(
          part,
          node,
          { kind: 'shuffle-side', side, ...this.storing(side) },
          { tallies: ['out'] },
        );
        return { kind: 'shuffle', from, ...(spreads && { spread: true }) };
      });
    };
    const reads = [...edgesOf(held), ...edgesOf(held === 'left' ? 'right' : 'left')];
    return builder.root(node, { kind: 'merge-join', held, ...this.pairing }, { tallies: ['in'], reads, when });
  }

  private merged(ways: readonly NodeId[]): NodeId {
    return this.builder.fuse(ways, this.node, { kind: 'pass' }, { tallies: ['out'] });
  }
}

function broadcasts(stored: Stream): Edge[] {
  return stored.map((from) => ({ kind: 'broadcast', from }));
}
