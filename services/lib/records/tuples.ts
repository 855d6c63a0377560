// Short arrays of numbers, such as a sum and a count, which a `CombiningTable` keeps outside the heap.
import type { Combine } from './grouping.js';

export const MAX_TUPLE_LENGTH = 8;
/** The combined value is a tuple of the same length, and has taken the old one's place. */
export const IN_PLACE: unique symbol = Symbol('in place');

/** Combines the tuple at `totals[at]` with that at `added[from]`. Gives `IN_PLACE`, or else the combined value. */
type TupleMerger = (combine: Combine, totals: Float64Array, at: number, added: Float64Array, from: number) => unknown;

const mergers = new Array<TupleMerger | undefined>(MAX_TUPLE_LENGTH + 1).fill(undefined);

/** Copies a tuple to `target[at]`, and gives its length. For any other value it gives 0, and may have copied a part. */
export function storeTuple(value: unknown, target: Float64Array, at: number): number {
  if (!Array.isArray(value) || value.length > MAX_TUPLE_LENGTH) return 0;
  const { length } = value;
  for (let item = 0; item < length; item++) {
    const number: unknown = value[item];
    if (typeof number !== 'number') return 0;
    target[at + item] = number;
  }
  return length;
}

export function loadTuple(source: Float64Array, at: number, length: number): number[] {
  const tuple = new Array<number>(length);
  for (let item = 0; item < length; item++) tuple[item] = source[at + item];
  return tuple;
}

/** With literals in place of loops, V8 makes none of the three arrays once it has inlined `combine`. */
export function mergerOf(length: number): TupleMerger {
  return (mergers[length] ??= compileMerger(length));
}

function compileMerger(length: number): TupleMerger {
  const each = (code: (item: number) => string, joint: string): string =>
    Array.from({ length }, (_, item) => code(item)).join(joint);
  const source = `return function mergeTuples(combine, totals, at, added, from) {
    const merged = combine([${each((n) => `totals[at + ${n}]`, ', ')}], [${each((n) => `added[from + ${n}]`, ', ')}]);
    if (!Array.isArray(merged) || merged.length !== ${length}) return merged;
    const ${each((n) => `item${n} = merged[${n}]`, ', ')};
    if (${each((n) => `typeof item${n} !== 'number'`, ' || ')}) return merged;
    ${each((n) => `totals[at + ${n}] = item${n};`, ' ')}
    return IN_PLACE;
  };`;
  return (new Function('IN_PLACE', source) as (inPlace: symbol) => TupleMerger)(IN_PLACE);
}
