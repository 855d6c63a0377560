// Each aggregator keeps the states of all groups of a task, by slot, and knows how to merge those of several tasks.
import { MillraceError } from '../../lib/job/failure.js';
import { preview } from '../../lib/job/field-checks.js';
import type { ValueCopier } from '../../lib/records/value-copier.js';
import type { Aggregate } from '../operators.js';
import type { Call } from './code.js';
import { titleOf } from './flow.js';
import { KeyTable, withRoom } from './key-table.js';
import { compareKeys, toKey } from './keys.js';
import type { StepContext } from './step-context.js';

/** Nothing shows how large a fold's state is, so each row is taken to add this much. */
const BYTES_PER_FOLDED_ROW = 32;
const BYTES_PER_ITEM = 16;

export interface Accumulator<State = unknown> {
  /** Makes room for the next slot. */
  open(slot: number): void;
  /** The value is never null, and is the accumulator's to keep. */
  add(slot: number, value: never): void;
  stateOf(slot: number): State;
  clear(): void;
  merge(earlier: State, later: State): State;
  /** With no state, of a group with no rows. */
  finish(state?: State): unknown;
}

class Count implements Accumulator<number> {
  counts = new Float64Array(0);

  open(slot: number): void {
    this.counts = withRoom(this.counts, slot);
  }

  /** A subclass needs the value. */
  add(slot: number, value?: unknown): void;
  add(slot: number): void {
    this.counts[slot]++;
  }

  stateOf(slot: number): number {
    return this.counts[slot];
  }

  clear(): void {
    this.counts.fill(0);
  }

  merge(earlier: number, later: number): number {
    return earlier + later;
  }

  finish(count = 0): number {
    return count;
  }
}

/** Counts each value of each group. The shuffle then sorts them, so no group need fit in memory. */
export class ValueCounts extends Count {
  readonly pairs = new KeyTable(2);
  times = new Float64Array(0);

  constructor(private readonly held: ValueCopier) {
    super();
  }

  override add(slot: number, value: unknown): void {
    const { pairs } = this;
    const before = pairs.heapBytes;
    pairs.codes[0] = slot;
    pairs.codes[1] = pairs.intern(value);
    const pair = pairs.add();
    (this.times = withRoom(this.times, pair))[pair]++;
    this.counts[slot]++;
    this.held.heapBytes += pairs.heapBytes - before;
  }

  override clear(): void {
    super.clear();
    this.pairs.clear();
    this.times.fill(0);
  }
}

type Total = number | bigint;

abstract class Totals {
  totals = new Float64Array(0);
  counts = new Float64Array(0);
  private readonly exact = new Map<number, bigint>();

  open(slot: number): void {
    if (slot < this.totals.length) return;
    this.totals = withRoom(this.totals, slot);
    this.counts = withRoom(this.counts, slot);
  }

  add(slot: number, value: Total): void {
    if (typeof value === 'number') this.totals[slot] += value;
    else this.exact.set(slot, (this.exact.get(slot) ?? 0n) + value);
    this.counts[slot]++;
  }

  clear(): void {
    this.totals.fill(0);
    this.counts.fill(0);
    this.exact.clear();
  }

  protected totalOf(slot: number): Total {
    return this.exact.size > 0 && this.exact.has(slot)
      ? plus(this.totals[slot], this.exact.get(slot)!)
      : this.totals[slot];
  }
}

/** JSON gives a bigint only for a whole number that is too large, so one column may have both. */
function plus(a: Total, b: Total): Total {
  if (typeof a === 'number' && typeof b === 'number') return a + b;
  const isWhole = (total: Total): boolean => typeof total === 'bigint' || Number.isInteger(total);
  return isWhole(a) && isWhole(b) ? BigInt(a) + BigInt(b) : Number(a) + Number(b);
}

class Sum extends Totals implements Accumulator<Total | null> {
  stateOf(slot: number): Total | null {
    return this.counts[slot] === 0 ? null : this.totalOf(slot);
  }

  merge(earlier: Total | null, later: Total | null): Total | null {
    return earlier === null || later === null ? (earlier ?? later) : plus(earlier, later);
  }

  finish(total: Total | null = null): Total | null {
    return total;
  }
}

class Mean extends Totals implements Accumulator<[Total, number]> {
  stateOf(slot: number): [Total, number] {
    return [this.totalOf(slot), this.counts[slot]];
  }

  merge(earlier: [Total, number], later: [Total, number]): [Total, number] {
    return [plus(earlier[0], later[0]), earlier[1] + later[1]];
  }

  finish([total, count]: [Total, number] = [0, 0]): number | null {
    return count === 0 ? null : Number(total) / count;
  }
}

/** Keeps one value of each group: the first, the last, the lowest or the highest. */
class Choice implements Accumulator {
  private values: unknown[] = [];

  constructor(
    private readonly kind: 'first' | 'last' | 'min' | 'max',
    private readonly held: ValueCopier,
  ) {}

  open(): void {
    this.values.push(null);
  }

  add(slot: number, value: unknown): void {
    const kept = this.values[slot];
    if (kept === null || this.replaces(kept, value)) this.values[slot] = this.held.copy(value);
  }

  stateOf(slot: number): unknown {
    return this.values[slot];
  }

  clear(): void {
    this.values = [];
  }

  merge(earlier: unknown, later: unknown): unknown {
    return earlier === null || (later !== null && this.replaces(earlier, later)) ? later : earlier;
  }

  finish(value: unknown = null): unknown {
    return value;
  }

  private replaces(earlier: unknown, later: unknown): boolean {
    const { kind } = this;
    if (kind === 'first' || kind === 'last') return kind === 'last';
    const sign = compareKeys(toKey(later), toKey(earlier));
    return kind === 'min' ? sign < 0 : sign > 0;
  }
}

class List implements Accumulator<unknown[]> {
  private lists: unknown[][] = [];

  constructor(private readonly held: ValueCopier) {}

  open(): void {
    this.lists.push([]);
  }

  add(slot: number, value: unknown): void {
    this.lists[slot].push(this.held.copy(value));
    this.held.heapBytes += BYTES_PER_ITEM;
  }

  stateOf(slot: number): unknown[] {
    return this.lists[slot];
  }

  clear(): void {
    this.lists = [];
  }

  merge(earlier: unknown[], later: unknown[]): unknown[] {
    for (const item of later) earlier.push(item);
    return earlier;
  }

  finish(items: unknown[] = []): unknown[] {
    return items;
  }
}

/** The compiled step calls the user's `add` itself, and gives this the new state. */
class UserFold implements Accumulator {
  private states: unknown[] = [];

  constructor(
    private readonly steps: { start: Call; merge: Call; finish?: Call },
    private readonly held: ValueCopier,
  ) {}

  open(): void {
    this.states.push(this.steps.start());
  }

  add(slot: number, state: unknown): void {
    this.states[slot] = state;
    this.held.heapBytes += BYTES_PER_FOLDED_ROW;
  }

  stateOf(slot: number): unknown {
    return this.states[slot];
  }

  clear(): void {
    this.states = [];
  }

  merge(earlier: unknown, later: unknown): unknown {
    return this.steps.merge(earlier, later);
  }

  finish(state: unknown = this.steps.start()): unknown {
    return this.steps.finish ? this.steps.finish(state) : state;
  }
}

/** `held` counts the memory that the states take. */
export function accumulatorFor({ kind, fold }: Aggregate, task: StepContext, held: ValueCopier): Accumulator {
  switch (kind) {
    case 'count':
      return new Count();
    case 'sum':
      return new Sum();
    case 'mean':
      return new Mean();
    case 'list':
      return new List(held);
    case 'countDistinct':
    case 'quantile':
      return new ValueCounts(held);
    case 'fold': {
      const { start, merge, finish } = fold!;
      return new UserFold(
        { start: task.functionOf(start), merge: task.functionOf(merge), finish: finish && task.functionOf(finish) },
        held,
      );
    }
    default:
      return new Choice(kind, held);
  }
}

/** A column of text is no fault of one row's, so this is never skipped. */
export function notANumber(name: string, { kind, of }: Aggregate, value: unknown, task: StepContext): MillraceError {
  const what = typeof of === 'string' ? `the field "${of}"` : `the values of "${name}"`;
  const example = `types: { ${typeof of === 'string' ? of : 'FIELD'}: 'number' }`;
  const message = `the ${titleOf(task.operator)} cannot take the ${kind} of ${what}: ${preview(value)} is not a number`;
  const hint =
    typeof value === 'string' ? `Text is never taken for a number. Give the source the option ${example}.` : '';
  return new MillraceError('plugin-invalid', message, { hint });
}
