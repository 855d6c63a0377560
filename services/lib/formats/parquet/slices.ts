import type { Allocate } from './buffers.js';
import type { Decoder, Values } from './decoder.js';
import { HybridReader } from './hybrid.js';
import { SLICE_ENTRIES } from './kernel.js';
import type { PageBody } from './pages.js';
import type { PlainReader } from './plain.js';
import type { Leaf } from './schema.js';

export const COUNTING = Int32Array.from({ length: SLICE_ENTRIES }, (_, index) => index);

export interface Dictionary {
  values: Values;
  count: number;
}

/** Where a page's values come from. */
export type ValueSource =
  { dictionary: Dictionary; indexes: HybridReader } | { dictionary?: undefined; plain: PlainReader; decode: Decoder };

/** Some consecutive entries of one page, decoded. An entry is a value, a null or an empty list. */
export class Slice {
  /** Of the row group, the first row that starts here. */
  first = 0;
  /** How many rows start here. */
  readonly rows: number;
  /** The entries at which they start. Outside lists, each entry is a row. */
  readonly starts: Int32Array | undefined;
  readonly array: Values['array'];
  readonly make: Values['make'];
  /** The slice that follows, while a row may run on into it. */
  next: Slice | undefined = undefined;

  constructor(
    readonly entries: number,
    private readonly values: Values,
    /** Each entry's place among the values, or -1 if it has none. Without this, entries and values are in step. */
    readonly ids: Int32Array | undefined,
    readonly dictionary: Dictionary | undefined,
    /** Absent if every entry is a value. */
    readonly definitions: Int32Array | undefined,
    readonly repetitions: Int32Array | undefined,
  ) {
    this.array = values.array;
    this.make = values.make;
    this.starts = repetitions && rowStarts(repetitions);
    this.rows = this.starts?.length ?? entries;
  }

  valueAt(entry: number): unknown {
    const id = this.ids === undefined ? entry : this.ids[entry];
    return id < 0 ? null : this.make(id);
  }

  storedAt(entry: number): unknown {
    const id = this.ids === undefined ? entry : this.ids[entry];
    return id < 0 ? null : (this.values.makeStored ?? this.make)(id);
  }
}

/** Decodes a page a slice at a time, since a few bytes of it can stand for millions of entries. */
export class PageSlicer {
  private readonly definitions: HybridReader | undefined;
  private readonly repetitions: HybridReader | undefined;

  constructor(
    private readonly leaf: Leaf,
    /** Entries that remain. */
    public left: number,
    body: PageBody,
    private readonly source: ValueSource,
    private readonly allocate: Allocate,
  ) {
    const levels = (bytes: Buffer | undefined, highest: number): HybridReader | undefined =>
      bytes && new HybridReader(bytes, 32 - Math.clz32(highest), highest + 1);
    this.definitions = levels(body.definitions, leaf.defined);
    this.repetitions = levels(body.repetitions, leaf.depth);
  }

  /** Only outside lists. */
  skip(count: number): void {
    const { source } = this;
    for (let rest = count; rest > 0; rest -= SLICE_ENTRIES) {
      const { present } = this.readDefinitions(Math.min(rest, SLICE_ENTRIES));
      if (source.dictionary) source.indexes.read(present);
      else source.plain.read(present);
    }
  }

  read(count: number): Slice {
    const { source } = this;
    const repetitions = this.repetitions?.read(count).slice();
    const { definitions, present } = this.readDefinitions(count);
    const values = source.dictionary ? source.dictionary.values : source.decode(source.plain.read(present));
    const ids =
      source.dictionary || definitions ? new Int32Array(this.allocate('ids', 4 * count), 0, count) : undefined;
    if (ids) ids.set(source.dictionary ? source.indexes.read(present) : COUNTING.subarray(0, present));
    if (definitions) spread(ids!, present, definitions, this.leaf);
    return new Slice(count, values, ids, source.dictionary, definitions, repetitions);
  }

  private readDefinitions(count: number): { definitions?: Int32Array; present: number } {
    const { defined } = this.leaf;
    this.left -= count;
    if (this.definitions === undefined || this.definitions.skipIfAll(defined, count)) return { present: count };
    const definitions = this.definitions.read(count);
    let present = 0;
    for (let i = 0; i < count; i++) if (definitions[i] === defined) present++;
    return { definitions: present === count ? undefined : definitions.slice(), present };
  }
}

/** Moves the ids of the values to their entries. It works from the end, so that none is overwritten unread. */
function spread(ids: Int32Array, present: number, definitions: Int32Array, { defined }: Leaf): void {
  for (let i = definitions.length - 1, left = present; i >= 0; i--) {
    ids[i] = definitions[i] === defined ? ids[--left] : -1;
  }
}

function rowStarts(repetitions: Int32Array): Int32Array {
  const starts = new Int32Array(repetitions.length);
  let count = 0;
  for (let i = 0; i < repetitions.length; i++) if (repetitions[i] === 0) starts[count++] = i;
  return starts.subarray(0, count);
}
