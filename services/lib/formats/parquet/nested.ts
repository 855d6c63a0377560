// Puts lists, maps and structs together from the levels of their columns, as in the Dremel paper.
import { types } from 'node:util';
import { errorMessage } from '../../job/failure.js';
import { BadRecord } from '../format.js';
import type { Column } from './column.js';
import { type FieldReader, RowMaker } from './row-maker.js';
import { type Leaf, leavesOf, type Shape } from './schema.js';
import type { Slice } from './slices.js';

/** Gives the value at which its columns stand, and moves them past it. */
type Take = () => unknown;

/** A place among a column's entries. */
class Entries {
  private slice: Slice;
  private at = 0;

  constructor(private readonly column: Column) {
    this.slice = column.slice;
  }

  moveTo(row: number): void {
    let { slice } = this.column;
    while (row >= slice.first + slice.rows) slice = slice.next!;
    this.slice = slice;
    this.at = slice.starts === undefined ? row - slice.first : slice.starts[row - slice.first];
  }

  get definition(): number {
    const { definitions } = this.slice;
    return definitions === undefined ? this.column.plan.leaf.defined : definitions[this.at];
  }

  /** Whether the entry is the next item of a list at this depth. */
  continues(depth: number): boolean {
    return this.at < this.slice.entries && this.slice.repetitions![this.at] === depth;
  }

  take(): unknown {
    const { slice, at } = this;
    this.advance();
    return slice.valueAt(at);
  }

  advance(): void {
    const { entries, next } = this.slice;
    if (this.at >= entries) throw new Error('the columns of a list differ in length');
    if (++this.at < entries || next === undefined) return;
    this.slice = next;
    this.at = 0;
  }
}

export async function nestedReader(shape: Shape, columns: readonly Column[]): Promise<FieldReader> {
  const all = columns.map((column) => new Entries(column));
  const byLeaf = new Map(columns.map((column, index) => [column.plan.leaf, all[index]]));
  const take = await taker(shape, byLeaf);
  return (row) => {
    for (const entries of all) entries.moveTo(row);
    return take();
  };
}

async function taker(shape: Shape, byLeaf: ReadonlyMap<Leaf, Entries>): Promise<Take> {
  const all = leavesOf(shape).map((leaf) => byLeaf.get(leaf)!);
  const [lead] = all;
  if (shape.kind === 'leaf') return () => lead.take();
  const { defined } = shape;
  /** A null or an empty list has one entry in each column below it. */
  const passing = <T>(value: T): T => {
    for (const entries of all) entries.advance();
    return value;
  };

  if (shape.kind === 'list') {
    const [item, depth] = [await taker(shape.item, byLeaf), shape.depth];
    return () => {
      if (lead.definition <= defined) return passing(lead.definition < defined ? null : []);
      const list = [];
      do list.push(item());
      while (lead.continues(depth));
      return list;
    };
  }
  if (shape.kind === 'map') {
    const [key, depth] = [await taker(shape.key, byLeaf), shape.depth];
    const value = shape.value ? await taker(shape.value, byLeaf) : (): null => null;
    return () => {
      if (lead.definition <= defined) return passing(lead.definition < defined ? null : {});
      const pairs = [];
      do pairs.push([keyText(key()), value()]);
      while (lead.continues(depth));
      return Object.fromEntries(pairs) as unknown;
    };
  }
  const fields = shape.fields.map(async ({ name, shape }) => ({ name, read: await taker(shape, byLeaf) }));
  const struct = new RowMaker(await Promise.all(fields));
  struct.prepare();
  const finish = shape.kind === 'variant' ? await variantDecoder() : undefined;
  return () => (lead.definition < defined ? passing(null) : finish ? finish(struct.make(0)) : struct.make(0));
}

/** Different keys give different texts. */
function keyText(key: unknown): string {
  if (typeof key !== 'object' || types.isUint8Array(key)) return String(key);
  return JSON.stringify(key, (_, part: unknown) => {
    const fitsJson =
      typeof part === 'number' ? Number.isFinite(part) : typeof part !== 'bigint' && !types.isUint8Array(part);
    return fitsJson ? part : String(part);
  });
}

async function variantDecoder(): Promise<(parts: object) => unknown> {
  const { decodeVariantColumn } = await import('hyparquet/src/variant.js');
  return (parts) => {
    try {
      return (decodeVariantColumn(parts) as unknown) ?? null;
    } catch (error) {
      throw new BadRecord(`a variant is not valid: ${errorMessage(error)}`);
    }
  };
}
