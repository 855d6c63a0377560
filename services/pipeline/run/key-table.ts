// Numbers keys from 0, in the order in which they come, so that what belongs to a key can lie in typed arrays.
import { types } from 'node:util';
import { encodeKey } from '../../lib/records/key-codec.js';
import { ValueCopier } from '../../lib/records/value-copier.js';
import { toKey } from './keys.js';

export const NO_SLOT = -1;
/** The code of a value that the table has not seen. */
const UNSEEN = -(2 ** 31);
const MIN_CAPACITY = 64;
const BYTES_PER_INTERNED = 64;

/**
 * Each part of a key becomes a 32-bit code: a whole number from 0 is its own, and any other value gets a negative one.
 * Chains, unlike probing, let the hash keep neighbouring numbers together, and ids often come in order.
 */
export class KeyTable {
  size = 0;
  /** The key that `add` and `find` look for. */
  readonly codes: Int32Array;
  private stored: Int32Array;
  private heads: Int32Array;
  /** Like `heads`, it holds a slot plus one, so that 0 ends a chain. */
  private links: Int32Array;
  private values: unknown[] = [];
  private plain = new Map<unknown, number>();
  private dates = new Map<number, number>();
  private encoded = new Map<string, number>();
  private readonly copier = new ValueCopier();

  constructor(
    readonly width: number,
    expected = 0,
  ) {
    const capacity = 2 ** Math.ceil(Math.log2(Math.max(MIN_CAPACITY, expected)));
    this.codes = new Int32Array(width);
    this.stored = new Int32Array(capacity * width);
    this.heads = new Int32Array(capacity);
    this.links = new Int32Array(capacity);
  }

  /** It depends on the keys alone, so decisions made on it are repeatable. */
  get heapBytes(): number {
    return this.size * 8 * (this.width + 2) + this.values.length * BYTES_PER_INTERNED + this.copier.heapBytes;
  }

  /** Throws if the value can be no key. */
  intern(value: unknown): number {
    if (typeof value === 'number' && (value | 0) === value && value >= 0) return value | 0;
    const code = this.lookUp(value);
    return code === UNSEEN ? this.remember(value ?? null) : code;
  }

  /** Like `intern`, but for a key that is only to be found. */
  codeOf(value: unknown): number {
    return typeof value === 'number' && (value | 0) === value && value >= 0 ? value | 0 : this.lookUp(value);
  }

  /** The slot of `codes`, or `NO_SLOT`. */
  find(): number {
    const { codes, stored, links, width } = this;
    if (width === 1) return this.findOne(codes[0]);
    let slot = this.heads[this.bucketOf(codes, 0)] - 1;
    for (; slot !== NO_SLOT; slot = links[slot] - 1) {
      let part = 0;
      while (part < width && stored[slot * width + part] === codes[part]) part++;
      if (part === width) break;
    }
    return slot;
  }

  /** `find`, for a key of one part. */
  findOne(code: number): number {
    const { stored, links, heads } = this;
    let slot = heads[spread(code) & (heads.length - 1)] - 1;
    while (slot !== NO_SLOT && stored[slot] !== code) slot = links[slot] - 1;
    return slot;
  }

  /** The slot of `codes`, which is a new one if the key is. */
  add(): number {
    const found = this.find();
    return found === NO_SLOT ? this.append() : found;
  }

  /** One part of a slot's key, as it was first seen. */
  partOf(slot: number, part: number): unknown {
    const code = this.stored[slot * this.width + part];
    return code >= 0 ? code : this.values[-1 - code];
  }

  clear(): void {
    this.size = this.copier.heapBytes = 0;
    this.heads.fill(0);
    [this.values, this.plain, this.dates, this.encoded] = [[], new Map(), new Map(), new Map()];
  }

  private lookUp(value: unknown): number {
    if (typeof value !== 'object' || value === null) return this.plain.get(value ?? null) ?? UNSEEN;
    return (isDate(value) ? this.dates.get(value.getTime()) : this.encoded.get(textOf(value))) ?? UNSEEN;
  }

  private remember(value: unknown): number {
    toKey(value);
    const copy = this.copier.copy(value);
    const code = -this.values.push(copy);
    if (typeof copy !== 'object' || copy === null) this.plain.set(copy, code);
    else if (isDate(copy)) this.dates.set(copy.getTime(), code);
    else this.encoded.set(textOf(copy), code);
    return code;
  }

  private append(): number {
    if (this.size === this.links.length) this.grow();
    const { codes, stored, width } = this;
    const slot = this.size++;
    for (let part = 0; part < width; part++) stored[slot * width + part] = codes[part];
    this.link(slot);
    return slot;
  }

  private link(slot: number): void {
    const bucket = this.bucketOf(this.stored, slot * this.width);
    this.links[slot] = this.heads[bucket];
    this.heads[bucket] = slot + 1;
  }

  private bucketOf(codes: Int32Array, start: number): number {
    let hash = 0;
    for (let part = 0; part < this.width; part++)
      hash = (Math.imul(hash, 0x2c9277b5) + spread(codes[start + part])) | 0;
    return hash & (this.heads.length - 1);
  }

  private grow(): void {
    const capacity = this.links.length * 2;
    const stored = new Int32Array(capacity * this.width);
    stored.set(this.stored);
    [this.stored, this.heads, this.links] = [stored, new Int32Array(capacity), new Int32Array(capacity)];
    for (let slot = 0; slot < this.size; slot++) this.link(slot);
  }
}

function spread(code: number): number {
  return (code + (Math.imul(code >>> 8, 0x9e3779b1) >>> 6)) | 0;
}

function isDate(value: object): value is Date {
  return value instanceof Date || types.isDate(value);
}

function textOf(value: object): string {
  return encodeKey(toKey(value)).toString('latin1');
}

/** The array, or a copy that has room for `slot`. */
export function withRoom(array: Float64Array<ArrayBuffer>, slot: number): Float64Array<ArrayBuffer> {
  if (slot < array.length) return array;
  const larger = new Float64Array(Math.max(MIN_CAPACITY, slot * 2));
  larger.set(array);
  return larger;
}
