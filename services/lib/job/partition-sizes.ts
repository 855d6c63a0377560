// The coordinator keeps these for every task, so a size takes one byte. It is at most a tenth too large.

const BASE = 1.1;
/** Built by multiplying, since `Math.pow` may differ in its last digit from one engine to the next. */
const SIZES = [0];
while (SIZES.length < 256) SIZES.push(Math.ceil(SIZES[SIZES.length - 1] * BASE) + 8);

export function encodeSizes(sizes: readonly number[]): string {
  const codeOf = (size: number): number => SIZES.findIndex((most) => size <= most) & 0xff;
  return Buffer.from(sizes.map(codeOf)).toString('base64');
}

export function decodeSizes(encoded: string): number[] {
  return Array.from(Buffer.from(encoded, 'base64'), (code) => SIZES[code]);
}
