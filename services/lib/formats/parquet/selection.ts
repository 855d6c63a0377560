// Finds the rows of a group that pass the filters, a column at a time. A column is read only where rows are left.
import type { Column } from './column.js';
import { SLICE_ENTRIES } from './kernel.js';
import type { FieldReader } from './row-maker.js';
import type { Dictionary } from './slices.js';

const UNKNOWN = 0;
const FAILS = 1;
const PASSES = 2;
/** After a slice on which a filter saved less than it cost, it lets this many pass unseen. */
const RESTING_SLICES = 7;
const MAX_REMEMBERED_TIMES = 50_000;

/** Rising row numbers. They are valid until the next batch is asked for. */
export interface Batch {
  rows: Int32Array;
  /** A filter threw or rested. No later one may then drop a row, as the code might have thrown before it got there. */
  unsure: boolean;
}

export type Batches = AsyncIterable<Batch> | Iterable<Batch>;

export function* allRows(count: number): Generator<Batch> {
  const rows = new Int32Array(Math.min(count, SLICE_ENTRIES));
  for (let first = 0; first < count; first += SLICE_ENTRIES) {
    const length = Math.min(SLICE_ENTRIES, count - first);
    yield { rows: countUp(rows.subarray(0, length), first), unsure: false };
  }
}

/** Cuts the batches so that the columns hold all rows of each. Empty ones are passed on, as a sign of progress. */
export async function* loaded(batches: Batches, columns: readonly Column[]): AsyncGenerator<Batch> {
  for await (const batch of batches) {
    if (batch.rows.length === 0) yield batch;
    for (let { rows } = batch; rows.length > 0;) {
      const [first] = rows;
      await Promise.all(columns.flatMap((column) => (first < column.end ? [] : column.seek(first))));
      const count = countBelow(
        rows,
        columns.reduce((least, { end }) => Math.min(least, end), Infinity),
      );
      yield { rows: rows.subarray(0, count), unsure: batch.unsure };
      rows = rows.subarray(count);
    }
  }
}

/** A pure test of a column outside lists. It runs once for each entry of a dictionary that some row uses. */
export class Filter {
  dropped = 0;
  /** The last filter may rest, which costs no later one its turn. */
  mayRest = false;
  private resting = 0;
  private dictionary?: Dictionary;
  /** By id, after that of null. */
  private verdicts = new Uint8Array(0);
  private readonly byTime = new Map<number, number>();

  constructor(
    private readonly column: Column,
    private readonly read: FieldReader,
    private readonly passes: (value: unknown) => boolean,
  ) {}

  async *apply(batches: Batches): AsyncGenerator<Batch> {
    for await (const batch of loaded(batches, [this.column])) {
      yield batch.unsure || batch.rows.length === 0 ? batch : this.sift(batch.rows);
    }
  }

  private sift(rows: Int32Array): Batch {
    const { dictionary } = this.column.slice;
    if (!dictionary && this.resting-- > 0) return { rows, unsure: true };
    let count: number;
    try {
      count = dictionary ? this.siftByDictionary(rows, dictionary) : this.siftEach(rows);
    } catch {
      // The code meets the same error, at the row that it belongs to.
      return { rows, unsure: true };
    }
    // The code tests the remaining rows again.
    if (!dictionary && this.mayRest && count > 0.75 * rows.length) this.resting = RESTING_SLICES;
    this.dropped += rows.length - count;
    rows.set(kept.subarray(0, count));
    return { rows: rows.subarray(0, count), unsure: false };
  }

  private siftEach(rows: Int32Array): number {
    const { read, passes } = this;
    const { array, ids, first } = this.column.slice;
    const values = ids === undefined ? array : undefined;
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      if (passes(values === undefined ? read(row) : values[row - first])) kept[count++] = row;
    }
    return count;
  }

  private siftByDictionary(rows: Int32Array, dictionary: Dictionary): number {
    if (dictionary !== this.dictionary)
      [this.dictionary, this.verdicts] = [dictionary, new Uint8Array(dictionary.count + 1)];
    const { verdicts, read } = this;
    const { first } = this.column.slice;
    const ids = this.column.slice.ids!;
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const slot = ids[row - first] + 1;
      let verdict = verdicts[slot];
      if (verdict === UNKNOWN) verdict = verdicts[slot] = this.judge(read(row));
      // With no branch on the verdict, which the processor could not predict.
      kept[count] = row;
      count += verdict - FAILS;
    }
    return count;
  }

  /** Comparing Dates is slow, and each row group's dictionary has the same days again. */
  private judge(value: unknown): number {
    const time = value instanceof Date && this.byTime.size < MAX_REMEMBERED_TIMES ? value.getTime() : undefined;
    const known = time === undefined ? undefined : this.byTime.get(time);
    const verdict = known ?? (this.passes(value) ? PASSES : FAILS);
    if (time !== undefined && known === undefined) this.byTime.set(time, verdict);
    return verdict;
  }
}

/** A batch stays whole until its test has run on all of it without throwing. */
const kept = new Int32Array(SLICE_ENTRIES);

function countUp(rows: Int32Array, first: number): Int32Array {
  for (let i = 0; i < rows.length; i++) rows[i] = first + i;
  return rows;
}

function countBelow(rows: Int32Array, end: number): number {
  if (rows[rows.length - 1] < end) return rows.length;
  let count = 0;
  while (rows[count] < end) count++;
  return count;
}
