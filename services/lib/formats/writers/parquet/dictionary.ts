import { MiB } from '../../../job/units.js';
import { ByteWriter } from '../../../records/bytes.js';
import type { LeafValues } from './leaf-values.js';

const MAX_ENTRIES = 2 ** 15;
const MAX_BYTES = MiB;
const MIN_USES_PER_ENTRY = 5;
/** If this many values are nearly all different, the rest will not fit. */
const TRIAL_VALUES = 4096;
const TRIAL_REPEATS = 64;

export interface Dictionary {
  count: number;
  /** The different values, in the plain encoding. */
  out: ByteWriter;
  indexes: Uint16Array;
}

/** Finds a column's different values, by their bytes. It is undefined unless they are few enough to be worth it. */
export function dictionaryOf({ count, out: source, storage: { width } }: LeafValues): Dictionary | undefined {
  const maxEntries = Math.min(MAX_ENTRIES, Math.floor(count / MIN_USES_PER_ENTRY));
  if (maxEntries === 0) return undefined;
  const slotBits = 33 - Math.clz32(maxEntries - 1);
  /** Each holds an entry's number plus 1. */
  const slots = new Uint16Array(1 << slotBits);
  const firstPlaces = new Int32Array(maxEntries);
  const indexes = new Uint16Array(count);
  const out = new ByteWriter(0);
  const { view } = source;
  let entries = 0;
  for (let i = 0, at = 0; i < count; i++) {
    const length = width > 0 ? width : 4 + view.getInt32(at, true);
    let slot = hash(view, at, length) >>> (32 - slotBits);
    while (slots[slot] !== 0 && !isSame(view, firstPlaces[slots[slot] - 1], at, length)) {
      slot = (slot + 1) & (slots.length - 1);
    }
    if (slots[slot] === 0) {
      if (entries === maxEntries || out.position + length > MAX_BYTES) return undefined;
      if (entries === TRIAL_VALUES && i < TRIAL_VALUES + TRIAL_REPEATS) return undefined;
      out.copy(source, at, at + length);
      firstPlaces[entries] = at;
      slots[slot] = ++entries;
    }
    indexes[i] = slots[slot] - 1;
    at += length;
  }
  return { count: entries, out, indexes };
}

function hash(view: DataView, start: number, length: number): number {
  let state = 0;
  for (let at = start, left = length; left > 0; at += 4, left -= 4) {
    state = Math.imul(state ^ (state >>> 15) ^ wordAt(view, at, left), 0x9e3779b1);
  }
  return state;
}

/** A value that starts with its length differs in its first word from any shorter one. */
function isSame(view: DataView, a: number, b: number, length: number): boolean {
  for (let at = 0; at < length; at += 4) {
    if (wordAt(view, a + at, length - at) !== wordAt(view, b + at, length - at)) return false;
  }
  return true;
}

function wordAt(view: DataView, at: number, bytesLeft: number): number {
  const word = view.getInt32(at, true);
  return bytesLeft >= 4 ? word : word << (32 - 8 * bytesLeft);
}
