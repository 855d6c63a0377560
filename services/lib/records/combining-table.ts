import { KiB } from '../job/units.js';
import type { ByteWriter } from './bytes.js';
import type { Combine, Grouping } from './grouping.js';
import { BATCH_KEYS, HEAD_WORDS, KeyBatch, wordsOf } from './key-batch.js';
import { IN_PLACE, loadTuple, MAX_TUPLE_LENGTH, mergerOf, storeTuple } from './tuples.js';
import { arrayBytes, ValueCopier } from './value-copier.js';

// An entry's fields, in 32-bit words from its start. The first two words are the value, when it is a number.
/** The value's index in `values`; or IS_NUMBER; or IS_NUMBER - N, for a tuple of N numbers just before the entry. */
const VALUE_INDEX = 2;
const WEIGHT = 3;
const KEY = 4;
const IS_NUMBER = -1;
const IS_OTHER = 0;
/** Entries start after this word, so that 0 can mean an empty slot. */
const FIRST_ENTRY = 4;
/** The slots that one key may take, and its places in `extents` and `values`. */
const OVERHEAD_BYTES_PER_KEY = 56;
/** Keys drawn evenly from any set that fits the table repeat more often than this within the trial. */
const TRIAL_KEYS = 65_536;
const FUTILE_SHARE = 0.99;

/** The key is in `[keyStart, keyEnd)` of `keys`; `weight` is the number of values that were combined. */
export type EntryVisitor = (keyStart: number, groupEnd: number, keyEnd: number, weight: number, value: unknown) => void;

/**
 * One combined value per key. A `Map` would have to hash and keep each fresh string, and could not take tuples. Here
 * a key's bytes lie beside its value in one cache line. Waiting for that line is most of a lookup's cost, so keys are
 * looked up in batches, whose lines the processor can fetch all at once. A short array of numbers, such as a sum and a
 * count, lies there too: on the heap, each new total would live just long enough for the garbage collector to copy it.
 */
export class CombiningTable {
  /** Nearly every key since the last `drain` was new, so the lookups are wasted. */
  isFutile = false;
  private words!: Int32Array;
  private numbers!: Float64Array;
  /** Open addressing: a hash, and the word at which its entry starts. */
  private slots = new Int32Array(2 * KiB);
  /** Each entry, and the bytes of its key and group. Lookups need no length, as no key is the start of another. */
  private extents = new Int32Array(1.5 * KiB);
  private values: unknown[] = [];
  private size = 0;
  private added = 0;
  private nextEntry = FIRST_ENTRY;
  private readonly copier = new ValueCopier();
  private readonly batch: KeyBatch;
  /** Of each value in the batch: IS_NUMBER or IS_NUMBER - N if it is in `batchNumbers`, and otherwise IS_OTHER. */
  private readonly batchForms = new Int32Array(BATCH_KEYS);
  private readonly batchNumbers = new Float64Array(BATCH_KEYS * MAX_TUPLE_LENGTH);
  private readonly batchValues: unknown[] = new Array(BATCH_KEYS).fill(undefined);
  /** What `prefetch` loads. Nothing needs it, but a load that goes nowhere would be optimised away. */
  private readonly fetched = new Int32Array(BATCH_KEYS);

  constructor(
    grouping: Grouping,
    private readonly combine: Combine,
    private readonly limitBytes: number,
    /** Where the entries go. What it holds does not matter. */
    readonly keys: ByteWriter,
  ) {
    this.batch = new KeyBatch(grouping);
    this.attach();
  }

  /** Returns true when the table has become full. */
  add(key: unknown, value: unknown): boolean {
    const { batch, copier } = this;
    const index = batch.count;
    if (typeof value === 'number') {
      this.batchForms[index] = IS_NUMBER;
      this.batchNumbers[index * MAX_TUPLE_LENGTH] = value;
      if (!batch.add(key)) return false;
    } else {
      const length = storeTuple(value, this.batchNumbers, index * MAX_TUPLE_LENGTH);
      this.batchForms[index] = length > 0 ? IS_NUMBER - length : IS_OTHER;
      // A tuple may yet be combined into a list.
      if (length > 0) copier.heapBytes += arrayBytes(length);
      // The copy keeps `combine` and the plugin from changing each other's objects.
      else this.batchValues[index] = copier.copy(value);
      if (!batch.add(key) && copier.heapBytes < this.limitBytes) return false;
    }
    this.applyBatch();
    return this.isFull();
  }

  /** Shows each entry, and empties the table. */
  drain(visit: EntryVisitor): void {
    this.applyBatch();
    const { words, extents } = this;
    for (let at = 0; at < 3 * this.size; at += 3) {
      const entry = extents[at];
      const start = (entry + KEY) * 4;
      const [keyEnd, groupEnd] = [start + extents[at + 1], start + extents[at + 2]];
      visit(start, groupEnd, keyEnd, words[entry + WEIGHT] >>> 0, this.valueOf(entry));
    }
    this.slots.fill(0);
    this.values = [];
    this.size = this.added = this.copier.heapBytes = 0;
    this.isFutile = false;
    this.nextEntry = FIRST_ENTRY;
  }

  private applyBatch(): void {
    const { batch } = this;
    const { count, hashes, starts, words: keyWords } = batch;
    batch.hashAll();
    batch.count = 0;
    this.makeRoom(count, starts[count]);
    this.prefetch(count);
    const { words, slots } = this;
    const mask = slots.length - 2;
    for (let index = 0; index < count; index++) {
      const hash = hashes[index];
      let slot = hash & mask;
      let entry = slots[slot + 1];
      for (; entry !== 0; slot = (slot + 2) & mask, entry = slots[slot + 1]) {
        if (slots[slot] === hash && isSameKey(keyWords, starts[index], starts[index + 1], words, entry + KEY)) break;
      }
      if (entry === 0) this.insert(slot, index);
      else this.merge(entry, index);
    }
    this.added += count;
    this.isFutile = this.added >= TRIAL_KEYS && this.size > this.added * FUTILE_SHARE;
  }

  private prefetch(count: number): void {
    const { words, slots, fetched } = this;
    const { hashes } = this.batch;
    const mask = slots.length - 2;
    for (let index = 0; index < count; index++) fetched[index] = slots[(hashes[index] & mask) + 1];
    for (let index = 0; index < count; index++) fetched[index] = words[fetched[index]] ^ words[fetched[index] + KEY];
  }

  private merge(entry: number, index: number): void {
    const { words, numbers, batchNumbers, combine } = this;
    const form = this.batchForms[index];
    words[entry + WEIGHT]++;
    if (form === IS_OTHER || form !== words[entry + VALUE_INDEX]) {
      return this.store(entry, combine(this.valueOf(entry), this.batchValueOf(index)));
    }
    if (form === IS_NUMBER) {
      const merged = combine(numbers[entry >> 1], batchNumbers[index * MAX_TUPLE_LENGTH]);
      if (typeof merged === 'number') numbers[entry >> 1] = merged;
      else this.store(entry, merged);
    } else {
      const length = IS_NUMBER - form;
      const merged = mergerOf(length)(combine, numbers, (entry >> 1) - length, batchNumbers, index * MAX_TUPLE_LENGTH);
      if (merged !== IN_PLACE) this.store(entry, merged);
    }
  }

  private insert(slot: number, index: number): void {
    const { words, numbers, batch, batchNumbers } = this;
    const form = this.batchForms[index];
    const tupleLength = form === IS_OTHER ? 0 : IS_NUMBER - form;
    const entry = this.nextEntry + 2 * tupleLength;
    const from = index * MAX_TUPLE_LENGTH;
    words[entry + VALUE_INDEX] = form === IS_OTHER ? this.values.push(this.batchValues[index]) - 1 : form;
    numbers[entry >> 1] = batchNumbers[from];
    for (let item = 0; item < tupleLength; item++)
      numbers[(entry >> 1) - tupleLength + item] = batchNumbers[from + item];
    words[entry + WEIGHT] = 1;
    this.extents[3 * this.size] = entry;
    this.extents[3 * this.size + 1] = batch.keyLengths[index];
    this.extents[3 * this.size + 2] = batch.groupLengths[index];
    for (let word = batch.starts[index], to = entry + KEY; word < batch.starts[index + 1]; word++) {
      words[to++] = batch.words[word];
    }
    this.slots[slot] = batch.hashes[index];
    this.slots[slot + 1] = entry;
    this.nextEntry = entry + entryWords(batch.keyLengths[index]);
    this.size++;
  }

  /** For a batch in which every key is new. */
  private makeRoom(count: number, keyWords: number): void {
    const { keys } = this;
    if ((this.size + count) * 4 > this.slots.length) this.growSlots();
    keys.position = this.nextEntry * 4;
    keys.reserve((count * (2 * MAX_TUPLE_LENGTH + KEY + 1) + keyWords) * 4);
    if (keys.bytes.length >> 2 !== this.words.length) this.attach();
  }

  private valueOf(entry: number): unknown {
    const index = this.words[entry + VALUE_INDEX];
    if (index >= IS_NUMBER) return index === IS_NUMBER ? this.numbers[entry >> 1] : this.values[index];
    return loadTuple(this.numbers, (entry >> 1) - (IS_NUMBER - index), IS_NUMBER - index);
  }

  private batchValueOf(index: number): unknown {
    const form = this.batchForms[index];
    if (form === IS_OTHER) return this.batchValues[index];
    const at = index * MAX_TUPLE_LENGTH;
    return form === IS_NUMBER ? this.batchNumbers[at] : loadTuple(this.batchNumbers, at, IS_NUMBER - form);
  }

  /** On the heap, where the entry's value then stays. */
  private store(entry: number, value: unknown): void {
    const index = this.words[entry + VALUE_INDEX];
    if (index >= 0) this.values[index] = value;
    else this.words[entry + VALUE_INDEX] = this.values.push(value) - 1;
  }

  /**
   * A combined value may have kept all that went into it (a list) or nothing (a sum). So assume all, and measure only
   * when that would fill the table. Going on only with a quarter free keeps measuring rare.
   */
  private isFull(): boolean {
    const { copier } = this;
    const keyBytes = this.nextEntry * 4 + this.size * OVERHEAD_BYTES_PER_KEY;
    if (keyBytes + copier.heapBytes < this.limitBytes) return false;
    copier.heapBytes = 0;
    for (const value of this.values) copier.copy(value);
    return keyBytes + copier.heapBytes > this.limitBytes * 0.75;
  }

  private growSlots(): void {
    const old = this.slots;
    const slots = (this.slots = new Int32Array(old.length * 2));
    const { extents } = this;
    this.extents = new Int32Array(extents.length * 2);
    this.extents.set(extents);
    const mask = slots.length - 2;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === 0) continue;
      let slot = old[from] & mask;
      while (slots[slot + 1] !== 0) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
  }

  private attach(): void {
    this.words = wordsOf(this.keys);
    this.numbers = new Float64Array(this.words.buffer, 0, this.words.length >> 1);
  }
}

/** An even number, which keeps each entry's number aligned. */
function entryWords(keyLength: number): number {
  return KEY + Math.max(HEAD_WORDS, ((keyLength + 7) >> 3) * 2);
}

function isSameKey(a: Int32Array, from: number, end: number, b: Int32Array, at: number): boolean {
  let difference =
    (a[from] ^ b[at]) | (a[from + 1] ^ b[at + 1]) | (a[from + 2] ^ b[at + 2]) | (a[from + 3] ^ b[at + 3]);
  for (let word = HEAD_WORDS; difference === 0 && from + word < end; word++) difference = a[from + word] ^ b[at + word];
  return difference === 0;
}
