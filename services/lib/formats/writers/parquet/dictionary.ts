import { MiB } from '../../../job/units.js';
import { ByteWriter } from '../../../records/bytes.js';
import type { LeafValues } from './leaf-values.js';

const MAX_ENTRIES = 2 ** 15;
const MAX_BYTES = MiB;
const MIN_USES_PER_ENTRY = 5;
/** If this many values are nearly all different, the rest will not fit. */
const TRIAL_VALUES = 4096;
const TRIAL_REPEATS = 64;
const MULTIPLIER = 0x9e3779b1 | 0;

/** A column's different values, found by their bytes. */
export class Dictionary {
  count = 0;
  /** The entries, in the plain encoding. */
  readonly out = new ByteWriter(0);
  readonly indexes: Uint16Array;
  /** A hash table, in which each slot holds an entry's number plus 1. */
  private readonly slots: Uint16Array;
  private readonly shift: number;

  private constructor(
    private readonly values: LeafValues,
    private readonly maxEntries: number,
  ) {
    this.indexes = new Uint16Array(values.count);
    this.shift = Math.clz32(maxEntries - 1) - 1;
    this.slots = new Uint16Array(2 ** (32 - this.shift));
  }

  /** Undefined unless the different values are few enough to be worth it. */
  static of(values: LeafValues): Dictionary | undefined {
    const maxEntries = Math.min(MAX_ENTRIES, Math.floor(values.count / MIN_USES_PER_ENTRY));
    if (maxEntries === 0 || values.storage.physical === 'BOOLEAN') return undefined;
    const dictionary = new Dictionary(values, maxEntries);
    const { width } = values.storage;
    return (width === 4 || width === 8 ? dictionary.indexWords(width) : dictionary.indexBytes(width))
      ? dictionary
      : undefined;
  }

  /** Values of one or two words need no loop to be hashed or compared. */
  private indexWords(width: number): boolean {
    const { slots, indexes, shift } = this;
    const { view } = this.values.out;
    const mask = slots.length - 1;
    const words = new Int32Array(2 * this.maxEntries);
    for (let i = 0, at = 0; i < indexes.length; i++, at += width) {
      const first = view.getInt32(at, true);
      const last = view.getInt32(at + width - 4, true);
      let slot = (mix(mix(0, last), first) >>> shift) | 0;
      let entry = slots[slot] - 1;
      while (entry >= 0 && (words[2 * entry] !== first || words[2 * entry + 1] !== last)) {
        slot = (slot + 1) & mask;
        entry = slots[slot] - 1;
      }
      if (entry < 0) {
        entry = this.count;
        if (!this.add(slot, i, at, width)) return false;
        words[2 * entry] = first;
        words[2 * entry + 1] = last;
      }
      indexes[i] = entry;
    }
    return true;
  }

  private indexBytes(width: number): boolean {
    const { slots, indexes, shift } = this;
    const { view } = this.values.out;
    const mask = slots.length - 1;
    const places = new Int32Array(this.maxEntries);
    for (let i = 0, at = 0; i < indexes.length; i++) {
      const length = width > 0 ? width : 4 + view.getInt32(at, true);
      let slot = (hash(view, at, length) >>> shift) | 0;
      let entry = slots[slot] - 1;
      while (entry >= 0 && !isSame(view, places[entry], at, length)) {
        slot = (slot + 1) & mask;
        entry = slots[slot] - 1;
      }
      if (entry < 0) {
        entry = this.count;
        if (!this.add(slot, i, at, length)) return false;
        places[entry] = at;
      }
      indexes[i] = entry;
      at += length;
    }
    return true;
  }

  /** Makes an entry of value number `index`. It is false if the dictionary is to be given up. */
  private add(slot: number, index: number, at: number, length: number): boolean {
    if (this.count === this.maxEntries || this.out.position + length > MAX_BYTES) return false;
    if (this.count === TRIAL_VALUES && index < TRIAL_VALUES + TRIAL_REPEATS) return false;
    this.out.copy(this.values.out, at, at + length);
    this.slots[slot] = ++this.count;
    return true;
  }
}

function mix(state: number, word: number): number {
  return Math.imul(state ^ (state >>> 15) ^ word, MULTIPLIER);
}

/** No value is shorter than a word, so the last word may overlap the one before. */
function hash(view: DataView, start: number, length: number): number {
  const last = start + length - 4;
  let state = 0;
  for (let at = start; at < last; at += 4) state = mix(state, view.getInt32(at, true));
  return mix(state, view.getInt32(last, true));
}

/** A value that starts with its length differs in its first word from one of another length. */
function isSame(view: DataView, a: number, b: number, length: number): boolean {
  const last = length - 4;
  for (let at = 0; at < last; at += 4) if (view.getInt32(a + at, true) !== view.getInt32(b + at, true)) return false;
  return view.getInt32(a + last, true) === view.getInt32(b + last, true);
}
