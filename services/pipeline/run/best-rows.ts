// Where only so many rows of each key are wanted, a task sends no more than that. Once its memory is used up it starts
// afresh and may send more, which the reader drops.
import type { Direction } from '../../lib/records/key-codec.js';
import { ValueCopier } from '../../lib/records/value-copier.js';
import { KeyTable, withRoom } from './key-table.js';
import { compareKeys } from './keys.js';
import type { StepContext } from './step-context.js';

interface Wanted {
  /** How many parts of a key are its group's. */
  width: number;
  keep: number;
  order: readonly Direction[];
}

type Send = (key: unknown[], value: unknown) => void;

abstract class Keeper {
  protected readonly groups: KeyTable;
  /** Of the key that `wants` was last asked about. */
  protected slot = 0;

  constructor(
    protected readonly wanted: Wanted,
    protected readonly task: StepContext,
    protected readonly send: Send,
  ) {
    this.groups = new KeyTable(wanted.width);
    if (wanted.keep === 0) task.satisfied();
  }

  protected findGroup(key: unknown[]): void {
    const { groups } = this;
    for (let part = 0; part < groups.width; part++) groups.codes[part] = groups.intern(key[part]);
    this.slot = groups.add();
  }
}

/** With no order, the first rows are the best, and can be sent at once. */
export class FirstRows extends Keeper {
  private counts = new Float64Array(0);

  wants(key: unknown[]): boolean {
    this.findGroup(key);
    this.counts = withRoom(this.counts, this.slot);
    return this.counts[this.slot] < this.wanted.keep;
  }

  add(key: unknown[], value: unknown): void {
    const { groups, wanted, task } = this;
    this.send(key, value);
    if (++this.counts[this.slot] === wanted.keep && wanted.width === 0) task.satisfied();
    if (groups.heapBytes <= task.memoryBytes) return;
    groups.clear();
    this.counts.fill(0);
  }
}

type Candidate = [key: unknown[], value: unknown];

export class BestRows extends Keeper {
  /** By slot. A list is sorted and cut whenever it is twice as long as is wanted. */
  private lists: Candidate[][] = [];
  /** By slot, the last key of a list that has been cut. */
  private bars: (unknown[] | undefined)[] = [];
  private readonly copier = new ValueCopier();

  constructor(wanted: Wanted, task: StepContext, send: Send) {
    super(wanted, task, send);
    task.onEnd(() => this.flush());
  }

  wants(key: unknown[]): boolean {
    this.findGroup(key);
    if (this.slot === this.lists.length) {
      this.lists.push([]);
      this.bars.push(undefined);
    }
    const bar = this.bars[this.slot];
    return bar === undefined ? this.wanted.keep > 0 : this.compare(key, bar) < 0;
  }

  add(key: unknown[], value: unknown): void {
    const { copier, groups, slot } = this;
    const list = this.lists[slot];
    if (list.push(copier.copy([key, value]) as Candidate) >= 2 * this.wanted.keep)
      this.bars[slot] = this.cut(list).at(-1)![0];
    if (copier.heapBytes + groups.heapBytes > this.task.memoryBytes) this.flush();
  }

  private flush(): void {
    for (const list of this.lists) for (const [key, value] of this.cut(list)) this.send(key, value);
    [this.lists, this.bars, this.copier.heapBytes] = [[], [], 0];
    this.groups.clear();
  }

  /** The sort is stable, so ties stay in input order. */
  private cut(list: Candidate[]): Candidate[] {
    list.sort((a, b) => this.compare(a[0], b[0]));
    list.length = Math.min(list.length, this.wanted.keep);
    return list;
  }

  private compare(a: unknown[], b: unknown[]): number {
    const { width, order } = this.wanted;
    for (let part = width; part < a.length; part++) {
      const sign = compareKeys(a[part], b[part]);
      if (sign !== 0) return order[part] === 'desc' ? -sign : sign;
    }
    return 0;
  }
}
