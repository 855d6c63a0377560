// A column chunk's least and greatest values, by which readers skip row groups.
import { type ByteWriter, compareBytes } from '../../../records/bytes.js';
import type { Storage } from './storage-types.js';

/** Longer ones would swell the footer. */
const MAX_BOUND_BYTES = 256;

export interface Bounds {
  min: Buffer;
  max: Buffer;
}

/** Compares the values at two places. It is NaN if either is. */
type Comparison = (view: DataView, a: number, b: number, width: number) => number;

const COMPARISONS: Record<Storage['physical'], Comparison> = {
  BOOLEAN: (view, a, b) => view.getUint8(a) - view.getUint8(b),
  INT32: (view, a, b) => Math.sign(view.getInt32(a, true) - view.getInt32(b, true)),
  INT64: (view, a, b) =>
    Math.sign(
      view.getInt32(a + 4, true) - view.getInt32(b + 4, true) || view.getUint32(a, true) - view.getUint32(b, true),
    ),
  FLOAT: (view, a, b) => compareFloats(view.getFloat32(a, true), view.getFloat32(b, true)),
  DOUBLE: (view, a, b) => compareFloats(view.getFloat64(a, true), view.getFloat64(b, true)),
  BINARY: (view, a, b) =>
    compareBytes(view, a + 4, a + 4 + view.getInt32(a, true), view, b + 4, b + 4 + view.getInt32(b, true)),
  FIXED: (view, a, b, width) =>
    view.getInt8(a) - view.getInt8(b) || compareBytes(view, a, a + width, view, b, b + width),
};

/** Of values in the plain encoding. With a NaN among them there are none, as engines disagree on where it sorts. */
export function boundsOf({ view, bytes, position: end }: ByteWriter, { physical, width }: Storage): Bounds | undefined {
  if (end === 0) return undefined;
  const compare = COMPARISONS[physical];
  let least = 0;
  let greatest = 0;
  for (let at = 0; at < end; at += width > 0 ? width : 4 + view.getInt32(at, true)) {
    const order = compare(view, at, greatest, width);
    if (order > 0) greatest = at;
    else if (Number.isNaN(order)) return undefined;
    else if (compare(view, at, least, width) < 0) least = at;
  }
  const [min, max] = [least, greatest].map((at) =>
    width > 0 ? bytes.subarray(at, at + width) : bytes.subarray(at + 4, at + 4 + view.getInt32(at, true)),
  );
  if (min.length > MAX_BOUND_BYTES || max.length > MAX_BOUND_BYTES) return undefined;
  const bounds = { min: Buffer.from(min), max: Buffer.from(max) };
  if (physical === 'FLOAT' || physical === 'DOUBLE') {
    // The format wants a zero to be negative as the least value, and positive as the greatest.
    const isZero = (at: number): boolean => (width === 4 ? view.getFloat32(at, true) : view.getFloat64(at, true)) === 0;
    if (isZero(least)) bounds.min[width - 1] = 0x80;
    if (isZero(greatest)) bounds.max[width - 1] = 0;
  }
  return bounds;
}

function compareFloats(a: number, b: number): number {
  return a < b ? -1 : a > b ? 1 : a === b ? 0 : NaN;
}
