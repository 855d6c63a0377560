import { type ColumnType, MAX_NUMERIC_PRECISION } from '../../job/column-types.js';
import { type Decoder, madeBy, ready, type Values } from './decoder.js';
import { INPUT, kernel, memory, OUTPUT, SLICE_ENTRIES } from './kernel.js';
import type { Stored } from './plain.js';
import type { Leaf } from './schema.js';

const EXACT_DECIMAL_BOUND = 10 ** MAX_NUMERIC_PRECISION;
/** Up to here a power of ten is a double, so that dividing by it rounds just as parsing the digits would. */
const MAX_EXACT_SCALE = 22;

export function integerDecoder(leaf: Leaf, asBigint: boolean): Decoder {
  const unsigned = leaf.annotation.kind === 'unsigned';
  if (leaf.physical === 'int32') return (stored) => ready(unsigned ? stored.as(Uint32Array) : stored.as(Int32Array));
  const bigints = (stored: Stored): ArrayLike<bigint> =>
    unsigned ? stored.as(BigUint64Array) : stored.as(BigInt64Array);
  if (asBigint) return (stored) => ready(bigints(stored));
  const least = unsigned ? 0 : Number.MIN_SAFE_INTEGER;
  return (stored) => {
    // A row holds a number from an Int32Array without a box.
    const numbers =
      fromInt64(stored, stored.results(Int32Array), (count) => kernel.narrow(INPUT, OUTPUT, count, least)) ??
      widened(stored, least, Number.MAX_SAFE_INTEGER, 1);
    if (numbers) return ready(numbers);
    const all = bigints(stored);
    return madeBy((index) => numberIfSafe(all[index]));
  };
}

export function decimalDecoder(leaf: Leaf, scale: number, wanted?: ColumnType): Decoder {
  const asText = wanted?.kind === 'string' || (wanted?.kind === 'decimal' && wanted.precision > MAX_NUMERIC_PRECISION);
  const asNumber = wanted?.kind === 'number' || wanted?.kind === 'float32';
  const divisor = Number(`1e${scale}`);
  const bound = asNumber ? 2 ** 53 : EXACT_DECIMAL_BOUND;
  const toNumbers = (stored: Stored): Float64Array | undefined => {
    if (leaf.physical === 'int64') return widened(stored, 1 - bound, bound - 1, divisor);
    if (leaf.physical === 'int32') return fromInt32(stored, divisor);
    return fromBigEndian(stored, bound, divisor);
  };
  const convert = asText ? decimalText : asNumber ? nearestNumber : exactDecimal;
  return (stored) => {
    const numbers = asText || scale < 0 || scale > MAX_EXACT_SCALE ? undefined : toNumbers(stored);
    return numbers ? ready(numbers) : madeBy((index) => convert(unscaled(stored.at(index), leaf), scale));
  };
}

export function float16s(stored: Stored): Values {
  const toNumber = (bits: number): number => {
    const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
    if (exponent === 31) return fraction === 0 ? sign * Infinity : NaN;
    return exponent === 0 ? sign * fraction * 2 ** -24 : sign * (1024 + fraction) * 2 ** (exponent - 25);
  };
  return ready(new Float32Array(stored.as(Uint16Array)).map(toNumber));
}

/** 64-bit integers over `divisor`, if all lie within the bounds. */
function widened(stored: Stored, least: number, most: number, divisor: number): Float64Array | undefined {
  return fromInt64(stored, stored.results(Float64Array), (count) =>
    kernel.widen(INPUT, OUTPUT, count, least, most, divisor),
  );
}

function fromInt64<Numbers extends Int32Array | Float64Array>(
  { bytes, count }: Stored,
  numbers: Numbers,
  convert: (count: number) => number,
): Numbers | undefined {
  const [target, width] = [new Uint8Array(numbers.buffer), numbers.BYTES_PER_ELEMENT];
  for (let first = 0; first < count; first += SLICE_ENTRIES) {
    const taken = Math.min(SLICE_ENTRIES, count - first);
    memory.set(bytes.subarray(8 * first, 8 * (first + taken)), INPUT);
    if (!convert(taken)) return undefined;
    target.set(memory.subarray(OUTPUT, OUTPUT + width * taken), width * first);
  }
  return numbers;
}

function fromInt32(stored: Stored, divisor: number): Float64Array {
  const [integers, numbers] = [stored.as(Int32Array), stored.results(Float64Array)];
  for (let i = 0; i < numbers.length; i++) numbers[i] = integers[i] / divisor;
  return numbers;
}

function fromBigEndian(stored: Stored, bound: number, divisor: number): Float64Array | undefined {
  const { bytes } = stored;
  const numbers = stored.results(Float64Array);
  for (let i = 0; i < numbers.length; i++) {
    const [start, end] = [stored.start(i), stored.end(i)];
    let number = start < end && bytes[start] > 127 ? -1 : 0;
    for (let at = start; at < end; at++) number = number * 256 + bytes[at];
    if (Math.abs(number) >= bound) return undefined;
    numbers[i] = number / divisor;
  }
  return numbers;
}

function unscaled(bytes: Buffer, { physical }: Leaf): bigint {
  if (physical === 'int32') return BigInt(bytes.readInt32LE());
  if (physical === 'int64') return bytes.readBigInt64LE();
  return BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString('hex')}`));
}

function numberIfSafe(value: bigint): number | bigint {
  const number = Number(value);
  return Number.isSafeInteger(number) ? number : value;
}

function nearestNumber(digits: bigint, scale: number): number {
  return Number(`${digits}e${-scale}`);
}

function decimalText(digits: bigint, scale: number): string {
  if (scale <= 0) return String(digits * 10n ** BigInt(-scale));
  const text = String(digits < 0n ? -digits : digits).padStart(scale + 1, '0');
  return `${digits < 0n ? '-' : ''}${text.slice(0, -scale)}.${text.slice(-scale)}`;
}

/** A number if that is exact; otherwise a bigint if it is whole, and else its digits. */
function exactDecimal(digits: bigint, scale: number): number | bigint | string {
  const isLong = (value: bigint): boolean => value >= EXACT_DECIMAL_BOUND || value <= -EXACT_DECIMAL_BOUND;
  let [rest, places] = [digits, scale];
  while (isLong(rest) && places > 0 && rest % 10n === 0n) [rest, places] = [rest / 10n, places - 1];
  if (places === 0) return numberIfSafe(rest);
  return isLong(rest) ? decimalText(rest, places) : nearestNumber(rest, places);
}
