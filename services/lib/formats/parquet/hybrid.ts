import { ThriftReader } from './thrift.js';

/** One unaligned load of 32 bits holds a value of this width, wherever in its first byte it starts. */
const MAX_FAST_WIDTH = 25;

/** Reads the format's mix of repeated and bit-packed runs, which holds levels, dictionary indexes and booleans. */
export class HybridReader {
  private readonly view: DataView;
  private readonly headers: ThriftReader;
  /** Values that remain in the current run. */
  private left = 0;
  /** The value of a repeated run; negative in a packed one. */
  private repeated = -1;
  /** Where the next packed value starts, in bits. */
  private bit = 0;

  constructor(
    private readonly bytes: Buffer,
    private readonly width: number,
    /** Every value must be below it. */
    private readonly bound: number,
  ) {
    if (!(width <= 32)) throw new Error('a page has values of more than 32 bits');
    this.view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.headers = new ThriftReader(bytes);
  }

  /** For bits that stand alone, with no run's header. */
  static ofBits(bytes: Buffer): HybridReader {
    const reader = new HybridReader(bytes, 1, 2);
    reader.left = 8 * bytes.length;
    reader.headers.at = bytes.length;
    return reader;
  }

  /** Passes over the next values if one run shows them all to be `value`, as in a page with no nulls. */
  skipIfAll(value: number, count: number): boolean {
    if (this.left === 0) this.startRun();
    if (this.repeated !== value || this.left < count) return false;
    this.left -= count;
    return true;
  }

  skip(count: number): void {
    for (let rest = count; rest > 0;) {
      if (this.left === 0) this.startRun();
      const taken = Math.min(rest, this.left);
      this.bit += taken * this.width;
      this.left -= taken;
      rest -= taken;
    }
  }

  read(target: Int32Array, count: number): Int32Array {
    for (let at = 0; at < count;) {
      if (this.left === 0) this.startRun();
      const end = Math.min(count, at + this.left);
      if (this.repeated < 0) this.unpack(target, at, end);
      else target.fill(this.repeated, at, end);
      this.left -= end - at;
      at = end;
    }
    return target;
  }

  private startRun(): void {
    const { headers, width } = this;
    const header = headers.unsigned();
    const length = Math.floor(header / 2);
    if (header % 2 === 1) {
      this.left = 8 * length;
      this.repeated = width === 0 ? this.checked(0) : -1;
      this.bit = 8 * headers.at;
      headers.at += length * width;
    } else {
      const size = (width + 7) >> 3;
      this.left = length;
      this.repeated = this.checked(size === 0 ? 0 : this.bytes.readUIntLE(headers.at, size));
      headers.at += size;
    }
  }

  private unpack(target: Int32Array, from: number, to: number): void {
    const { view, width } = this;
    const [start, firstBit] = [Math.floor(this.bit / 8), this.bit % 8];
    this.bit += (to - from) * width;
    if (this.bit > 8 * view.byteLength) throw new Error('a page is cut short');
    // The last values lie too near the end for a whole load.
    const loadable = width > MAX_FAST_WIDTH ? 0 : Math.floor((8 * (view.byteLength - start - 4)) / width);
    const fastEnd = Math.min(to, from + Math.max(0, loadable));
    if (unpackFast(view, start, firstBit, width, target, from, fastEnd) >= this.bound) this.checked(Infinity);
    for (let i = fastEnd; i < to; i++) {
      target[i] = this.checked(bitsAt(this.bytes, 8 * start + firstBit + (i - from) * width, width));
    }
  }

  private checked(value: number): number {
    if (value >= this.bound) throw new Error('a page has a level or a dictionary index that is out of range');
    return value;
  }
}

/** Returns the largest value. */
function unpackFast(
  view: DataView,
  start: number,
  firstBit: number,
  width: number,
  target: Int32Array,
  from: number,
  to: number,
): number {
  const mask = (1 << width) - 1;
  let largest = -1;
  for (let i = from | 0, bit = firstBit | 0; i < to; i++, bit += width) {
    const value = (view.getInt32(start + (bit >> 3), true) >>> (bit & 7)) & mask;
    if (value > largest) largest = value;
    target[i] = value;
  }
  return largest;
}

/** An unsigned value of up to 32 bits, least significant first. */
export function bitsAt(bytes: Uint8Array, bit: number, width: number): number {
  const at = Math.floor(bit / 8);
  const shift = bit % 8;
  const low = (bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24)) >>> shift;
  const all = shift + width > 32 ? low | (bytes[at + 4] << (32 - shift)) : low;
  return width === 0 ? 0 : (all << (32 - width)) >>> (32 - width);
}
