// The shuffle done the obvious way: an array per partition, and one stable sort. It shares only the codecs and the
// partitions with the real one, so that each checks the other.
import type { HotKey } from '../../lib/job/spec.js';
import { GroupValues } from '../../lib/records/group-values.js';
import { decodeGroup, encodeGroup, type Grouping } from '../../lib/records/grouping.js';
import { HotKeys } from '../../lib/records/hot-keys.js';
import { decodeKey, encodeKey } from '../../lib/records/key-codec.js';
import { createPartitioner } from '../../lib/records/partition.js';
import { viewOf } from '../../lib/records/bytes.js';
import { asFault } from '../../lib/records/refusals.js';
import { decodeValue, encodeValue } from '../../lib/records/value-codec.js';
import type { CreateShuffle } from '../../task/map-task.js';
import type { Groups } from '../../task/reduce-task.js';

/** Bytes as Latin-1 strings, which compare as the bytes do and take a fraction of a Buffer's memory. */
interface StoredPair {
  group: string;
  key: string;
  value: string;
}

const toText = (bytes: Buffer): string => bytes.toString('latin1');
const toBytes = (text: string): Buffer => Buffer.from(text, 'latin1');
const sizeOf = ({ key, value }: StoredPair): number => key.length + value.length;

/** The pairs of one pass. Its map tasks must run in order. */
export class MemoryShuffle {
  private readonly partitions: StoredPair[][];

  constructor(reducers: number) {
    this.partitions = Array.from({ length: reducers }, () => []);
  }

  readonly forMapTask: CreateShuffle = (grouping, partitioning) => {
    const partitioner = createPartitioner(grouping, partitioning, this.partitions.length);
    const totals = { digest: '', bytes: 0, pairs: 0 };
    let finished = false;
    return {
      emit: (key, value) => {
        if (finished) throw new TypeError('emit was called after its task had ended; is an await missing?');
        const group = encodeGroup(key, grouping);
        const whole = toText(grouping.groupBy === undefined ? group : encodeKey(key, grouping.order));
        const pair = { group: whole.slice(0, group.length), key: whole, value: toText(encodeValue(value)) };
        this.partitions[partitioner({ bytes: group, view: viewOf(group) }, 0, group.length)].push(pair);
        totals.bytes += sizeOf(pair);
        totals.pairs++;
      },
      finish: () => {
        finished = true;
        return totals;
      },
    };
  };

  forReduceTask(index: number, grouping: Grouping): Groups {
    return new MemoryGroups(this.partitions[index], grouping);
  }
}

class MemoryGroups implements Groups {
  pairsRead = 0;
  bytesRead = 0;
  private readonly groups: StoredPair[][];
  private readonly hot = new HotKeys();
  private groupNumber = -1;
  private pairs: StoredPair[] = [];
  private taken = 0;

  constructor(
    pairs: StoredPair[],
    private readonly grouping: Grouping,
  ) {
    this.groups = runsOf(
      pairs.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key)),
      'group',
    );
  }

  nextGroup(): boolean {
    const emitted = this.groups.at(++this.groupNumber);
    if (emitted === undefined) return false;
    this.pairs = this.combined(emitted);
    this.taken = 0;
    this.pairsRead += this.pairs.length;
    this.bytesRead += emitted.reduce((sum, pair) => sum + sizeOf(pair), 0);
    if (emitted.length > this.hot.threshold) this.hot.add(this.key(), emitted.length);
    return true;
  }

  key(): unknown {
    return decodeGroup(toBytes(this.pairs[0].key), this.grouping);
  }

  values(): Iterable<unknown> {
    return new GroupValues(this, this.groupNumber);
  }

  hasValue(groupNumber: number): boolean {
    if (groupNumber !== this.groupNumber) throw new TypeError('values can be read only during its own reduce call');
    return this.taken < this.pairs.length;
  }

  takeValue(): unknown {
    return decodeValue(toBytes(this.pairs[this.taken++].value));
  }

  eachPair(visit: (key: unknown, value: unknown) => void): void {
    while (this.nextGroup()) for (const { key } of this.pairs) visit(decodeKey(toBytes(key)), this.takeValue());
  }

  hotKeys(): HotKey[] {
    return this.hot.keys;
  }

  close(): void {}

  private combined(pairs: StoredPair[]): StoredPair[] {
    const { combine } = this.grouping;
    if (combine === undefined) return pairs;
    try {
      return runsOf(pairs, 'key').map((same) => {
        const merged = same.map(({ value }) => decodeValue(toBytes(value))).reduce((a, b) => combine(a, b));
        return { ...same[0], value: toText(encodeValue(merged)) };
      });
    } catch (error) {
      throw asFault(error);
    }
  }
}

/** Cuts sorted pairs wherever `field` changes. */
function runsOf(pairs: readonly StoredPair[], field: 'group' | 'key'): StoredPair[][] {
  const runs: StoredPair[][] = [];
  for (const [index, pair] of pairs.entries()) {
    if (index === 0 || pair[field] !== pairs[index - 1][field]) runs.push([]);
    runs[runs.length - 1].push(pair);
  }
  return runs;
}
