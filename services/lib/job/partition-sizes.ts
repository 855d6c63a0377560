// The coordinator keeps these for every task, so a size takes one byte. It is at most a tenth too large.

const BASE = 1.1;
/** Built by multiplying, since `Math.pow` may differ in its last digit from one engine to the next. */
const SIZES = [0];
while (SIZES.length < 256) SIZES.push(Math.ceil(SIZES[SIZES.length - 1] * BASE) + 8);

export function encodeSizes(sizes: readonly number[]): string {
  const codeOf = (size: number): number => SIZES.findIndex((most) => size <= most) & 0xff;
  return Buffer.from(sizes.map(codeOf)).toString('base64');
}

/** The first and the last of these partitions that may hold anything; undefined if all are known to be empty. */
export function filledRange(encoded: string | undefined, first: number, count: number): [number, number] | undefined {
  if (encoded === undefined) return [first, first + count - 1];
  const codes = Buffer.from(encoded, 'base64').subarray(first, first + count);
  const start = codes.findIndex(Boolean);
  return start < 0 ? undefined : [first + start, first + codes.findLastIndex(Boolean)];
}

export function decodeSizes(encoded: string): number[] {
  return Array.from(Buffer.from(encoded, 'base64'), (code) => SIZES[code]);
}
