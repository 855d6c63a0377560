import { type Allocate, allocateAnew } from './buffers.js';
import { deltaByteArrays, deltaIntegers, type Reserve } from './delta.js';
import type { Leaf } from './schema.js';

/** The values of the format's enum Encoding. */
export const ENCODING = {
  plain: 0,
  plainDictionary: 2,
  rle: 3,
  deltaIntegers: 5,
  deltaLengths: 6,
  deltaPrefixes: 7,
  dictionary: 8,
  byteStreamSplit: 9,
  alp: 10,
} as const;

const LENGTH_BYTES = 4;

interface TypedArrayType<Numbers> {
  new (buffer: ArrayBuffer, start: number, length: number): Numbers;
  BYTES_PER_ELEMENT: number;
}

/** Values as the plain encoding stores them: all of one width, or each after its length. */
export class Stored {
  constructor(
    readonly bytes: Buffer,
    readonly count: number,
    private readonly width: number,
    private readonly allocate = allocateAnew,
    /** Where each value's length stands, and then the end. */
    private readonly offsets?: Int32Array,
  ) {}

  start(index: number): number {
    return this.offsets === undefined ? index * this.width : this.offsets[index] + LENGTH_BYTES;
  }

  end(index: number): number {
    return this.offsets === undefined ? (index + 1) * this.width : this.offsets[index + 1];
  }

  at(index: number): Buffer {
    return this.bytes.subarray(this.start(index), this.end(index));
  }

  /** The bytes as numbers. They are copied, since a typed array must be aligned and a page's values need not be. */
  as<Numbers>(type: TypedArrayType<Numbers>): Numbers {
    const { bytes } = this;
    const buffer = this.allocate('stored', bytes.length);
    new Uint8Array(buffer).set(bytes);
    return new type(buffer, 0, bytes.length / type.BYTES_PER_ELEMENT);
  }

  /** An array for a number from each value. */
  results<Numbers>(type: TypedArrayType<Numbers>): Numbers {
    return new type(this.allocate('numbers', this.count * type.BYTES_PER_ELEMENT), 0, this.count);
  }
}

export class PlainReader {
  private at = 0;

  constructor(
    private readonly bytes: Buffer,
    private readonly leaf: Leaf,
    private readonly allocate: Allocate,
  ) {}

  read(count: number): Stored {
    const { physical, width } = this.leaf;
    const rest = this.bytes.subarray(this.at);
    const offsets = physical === 'binary' ? findOffsets(rest, count, this.allocate) : undefined;
    const size = offsets ? offsets[count] : physical === 'boolean' ? Math.ceil(count / 8) : count * width;
    if (!(size <= rest.length)) throw new Error('a page is cut short');
    this.at += size;
    return new Stored(rest.subarray(0, size), count, width, this.allocate, offsets);
  }
}

function findOffsets(bytes: Buffer, count: number, allocate: Allocate): Int32Array {
  const { length } = bytes;
  if (count * LENGTH_BYTES > length) throw new Error('a page is cut short');
  const view = new DataView(bytes.buffer, bytes.byteOffset, length);
  const offsets = new Int32Array(allocate('stored', 4 * (count + 1)), 0, count + 1);
  offsets[0] = 0;
  for (let i = 1, at = 0; i <= count; i++) {
    at += LENGTH_BYTES + view.getUint32(at, true);
    if (at > length) throw new Error('a page is cut short');
    offsets[i] = at;
  }
  return offsets;
}

/** Rewrites a page's values, of which there are at most `maxCount`, in the plain encoding. */
export async function toPlain(
  bytes: Buffer,
  { encoding, leaf, maxCount }: { encoding: number; leaf: Leaf; maxCount: number },
  reserve: Reserve,
): Promise<Buffer> {
  const { physical, width } = leaf;
  if (encoding === ENCODING.plain || bytes.length === 0) return bytes;
  if (encoding === ENCODING.deltaIntegers && (physical === 'int32' || physical === 'int64')) {
    return Buffer.from(deltaIntegers(bytes, width / 4, maxCount, reserve).words.buffer);
  }
  if (encoding === ENCODING.deltaLengths || encoding === ENCODING.deltaPrefixes) {
    return deltaByteArrays(bytes, { prefixed: encoding === ENCODING.deltaPrefixes, width, maxCount }, reserve);
  }
  if (encoding === ENCODING.byteStreamSplit && bytes.length % width === 0) {
    reserve(bytes.length);
    return interleave(bytes, width);
  }
  if (encoding === ENCODING.alp && (physical === 'float' || physical === 'double')) {
    const { alpDecode } = await import('hyparquet/src/alp.js');
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    const count = Math.min(maxCount, view.getInt32(3, true));
    reserve(count * width);
    const values = alpDecode({ view, offset: 0 }, count, physical === 'float' ? 'FLOAT' : 'DOUBLE');
    return Buffer.from((values as Float32Array | Float64Array).buffer);
  }
  throw new Error(`a page has the encoding ${encoding}`);
}

function interleave(streams: Buffer, width: number): Buffer {
  const plain = Buffer.allocUnsafe(streams.length);
  for (let stream = 0, from = 0; stream < width; stream++) {
    for (let to = stream; to < plain.length; to += width) plain[to] = streams[from++];
  }
  return plain;
}
