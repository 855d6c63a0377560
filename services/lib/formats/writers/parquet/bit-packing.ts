import type { ByteWriter } from '../../../records/bytes.js';

type SmallIntegers = Uint8Array | Uint16Array;

export function bitWidth(max: number): number {
  return Math.max(1, 32 - Math.clz32(max));
}

/** Parquet's hybrid encoding, as one run: of a repeated value, or of packed ones, whose repeats the codec finds. */
export function appendHybrid(out: ByteWriter, values: SmallIntegers, width: number): void {
  // All values are the same if each equals the next, which one native comparison tells.
  const bytes = Buffer.from(values.buffer, values.byteOffset, values.byteLength);
  if (bytes.subarray(values.BYTES_PER_ELEMENT).equals(bytes.subarray(0, -values.BYTES_PER_ELEMENT))) {
    out.varint(2 * values.length);
    for (let bit = 0; bit < width; bit += 8) out.byte(values[0] >> bit);
  } else {
    out.varint(2 * Math.ceil(values.length / 8) + 1);
    appendPacked(out, values, width);
  }
}

/** From the lowest bit up, and filled with zeros to a multiple of eight values. `width` is at most 16. */
export function appendPacked(out: ByteWriter, values: SmallIntegers, width: number): void {
  const length = Math.ceil(values.length / 8) * width;
  out.reserve(length);
  const { view, bytes } = out;
  let at = out.position;
  let pending = 0;
  let bits = 0;
  for (let i = 0; i < values.length; i++) {
    pending |= values[i] << bits;
    bits += width;
    if (bits < 16) continue;
    view.setUint16(at, pending, true);
    at += 2;
    pending >>>= 16;
    bits -= 16;
  }
  for (out.position += length; at < out.position; pending >>>= 8) bytes[at++] = pending;
}
