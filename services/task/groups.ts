import type { ByteSink } from '../lib/formats/format.js';
import type { HotKey } from '../lib/job/spec.js';
import { GroupReader } from '../lib/records/group-reader.js';
import type { MergeOptions } from '../lib/records/merge.js';
import type { Run } from '../lib/records/run.js';

const HOT_KEYS = 10;

type Visit = (key: unknown, value: unknown) => void;

/** A task's pairs, group by group. `GroupReader` documents the members. */
export interface Groups {
  nextGroup(): boolean;
  key(): unknown;
  values(): Iterable<unknown>;
  eachPair(visit: Visit): void;
  copyTextLines?(sink: ByteSink, fallback: Visit): void;
  readonly pairsRead: number;
  readonly bytesRead: number;
  hotKeys(): HotKey[];
  close(): void;
}

export function openGroups(partitions: readonly (readonly Run[])[], options: MergeOptions): Groups {
  const filled = partitions.filter((runs) => runs.length > 0);
  return filled.length > 1 ? new PartitionsInTurn(filled, options) : new GroupReader(filled.at(0) ?? [], options);
}

/** Partitions share no key, so they need no merging with one another. */
class PartitionsInTurn implements Groups {
  private reader: GroupReader;
  private next = 1;
  private readonly before = { pairs: 0, bytes: 0, hotKeys: [] as HotKey[] };

  constructor(
    private readonly partitions: readonly (readonly Run[])[],
    private readonly options: MergeOptions,
  ) {
    this.reader = new GroupReader(partitions[0], options);
  }

  get pairsRead(): number {
    return this.before.pairs + this.reader.pairsRead;
  }

  get bytesRead(): number {
    return this.before.bytes + this.reader.bytesRead;
  }

  nextGroup(): boolean {
    while (!this.reader.nextGroup()) if (!this.turn()) return false;
    return true;
  }

  key(): unknown {
    return this.reader.key();
  }

  values(): Iterable<unknown> {
    return this.reader.values();
  }

  eachPair(visit: Visit): void {
    do this.reader.eachPair(visit);
    while (this.turn());
  }

  hotKeys(): HotKey[] {
    return [...this.before.hotKeys, ...this.reader.hotKeys()].sort((a, b) => b.values - a.values).slice(0, HOT_KEYS);
  }

  close(): void {
    this.reader.close();
  }

  private turn(): boolean {
    if (this.next === this.partitions.length) return false;
    const read = { pairs: this.pairsRead, bytes: this.bytesRead, hotKeys: this.hotKeys() };
    this.reader.close();
    this.reader = new GroupReader(this.partitions[this.next++], this.options);
    Object.assign(this.before, read);
    return true;
  }
}
