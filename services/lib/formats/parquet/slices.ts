import type { Decoder, Values } from './decoder.js';
import { HybridReader } from './hybrid.js';
import type { PageBody } from './pages.js';
import type { PlainReader } from './plain.js';
import type { Leaf } from './schema.js';

/** Few enough that the slices of several columns stay in the processor's cache together. */
export const SLICE_ENTRIES = 4096;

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
    values: Values,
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
    /** Gives an array for the ids of a slice. */
    private readonly idArray: (count: number) => Int32Array,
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
      if (source.dictionary) source.indexes.skip(present);
      else source.plain.read(present);
    }
  }

  read(count: number): Slice {
    const { source } = this;
    const repetitions = this.repetitions?.read(new Int32Array(count), count);
    const { definitions, present } = this.readDefinitions(count);
    const values = source.dictionary ? source.dictionary.values : source.decode(source.plain.read(present));
    let ids = source.dictionary && source.indexes.read(this.idArray(count), present);
    if (definitions) ids = spread(ids ?? countUp(this.idArray(count), 0, present), present, definitions, this.leaf);
    return new Slice(count, values, ids, source.dictionary, definitions, repetitions);
  }

  private readDefinitions(count: number): { definitions?: Int32Array; present: number } {
    const { defined } = this.leaf;
    this.left -= count;
    if (this.definitions === undefined || this.definitions.skipIfAll(defined, count)) return { present: count };
    const definitions = this.definitions.read(new Int32Array(count), count);
    let present = 0;
    for (let i = 0; i < count; i++) if (definitions[i] === defined) present++;
    return { definitions: present === count ? undefined : definitions, present };
  }
}

export function countUp(target: Int32Array, first: number, count: number): Int32Array {
  for (let i = 0; i < count; i++) target[i] = first + i;
  return target;
}

/** Moves the ids of the values to their entries. It works from the end, so that none is overwritten unread. */
function spread(ids: Int32Array, present: number, definitions: Int32Array, { defined }: Leaf): Int32Array {
  for (let i = definitions.length - 1, left = present; i >= 0; i--) {
    ids[i] = definitions[i] === defined ? ids[--left] : -1;
  }
  return ids;
}

function rowStarts(repetitions: Int32Array): Int32Array {
  const starts = new Int32Array(repetitions.length);
  let count = 0;
  for (let i = 0; i < repetitions.length; i++) if (repetitions[i] === 0) starts[count++] = i;
  return starts.subarray(0, count);
}
