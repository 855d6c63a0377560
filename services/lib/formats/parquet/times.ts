import { DAY_MS } from '../../job/units.js';
import type { ColumnType } from '../../job/column-types.js';
import { BadRecord } from '../format.js';
import { type Decoder, madeBy } from './decoder.js';
import { rebaserOf } from './legacy-calendar.js';
import type { Stored } from './plain.js';
import type { Leaf } from './schema.js';

/** INT96 counts days as astronomers do. */
const JULIAN_DAY_OF_1970 = 2_440_588;
const MAX_DATE_MS = 8.64e15;
/** After 400 years the calendar repeats. */
const CYCLE_MS = BigInt(146_097 * DAY_MS);

/** Of dates and timestamps. Text keeps the digits, and the far years, that a Date cannot hold. */
export function timeDecoder(leaf: Leaf, properties: ReadonlyMap<string, string>, wanted?: ColumnType): Decoder {
  const { annotation, physical } = leaf;
  const digits = physical === 'int96' ? 9 : annotation.kind === 'timestamp' ? annotation.digits : 3;
  const perMs = 10 ** (digits - 3);
  const rebase = rebaserOf(leaf, properties);

  const toText = (ms: number, bytes: Buffer): string => {
    const ticks = ticksOf(bytes);
    const rest = (Number(ticks % BigInt(perMs)) + perMs) % perMs;
    const text =
      Math.abs(ms) <= MAX_DATE_MS ? new Date(ms).toISOString() : farText((ticks - BigInt(rest)) / BigInt(perMs));
    return physical === 'int32'
      ? text.slice(0, text.indexOf('T'))
      : `${text.slice(0, -1)}${String(perMs + rest).slice(1)}Z`;
  };
  const beyondDates = (text: string): string => {
    if (wanted === undefined || wanted.kind === 'json') return text;
    throw new BadRecord(
      `the column "${leaf.path}" has ${text}, which is beyond the range of a Date`,
      "Make the column a 'string' in types.",
    );
  };
  return (stored) => {
    const stamps = physical === 'int32' ? daysInMs(stored) : stampsInMs(stored, leaf.width / 4, perMs);
    const ms = rebase ? stamps.map(rebase) : stamps;
    const text = (index: number): string => toText(ms[index], stored.at(index));
    if (wanted?.kind === 'string') return madeBy(text);
    return madeBy(
      (index) => (Math.abs(ms[index]) <= MAX_DATE_MS ? new Date(ms[index]) : beyondDates(text(index))),
      'mutable',
    );
  };
}

/** Since 1970, in the column's own unit; for a date, in milliseconds. */
function ticksOf(bytes: Buffer): bigint {
  if (bytes.length === 4) return BigInt(bytes.readInt32LE()) * BigInt(DAY_MS);
  const ticks = bytes.readBigInt64LE();
  if (bytes.length === 8) return ticks;
  // Spark's 64-bit microseconds wrap around when it writes the farthest years, and wrap back when it reads them.
  const micros = BigInt(bytes.readInt32LE(8) - JULIAN_DAY_OF_1970) * BigInt(1000 * DAY_MS) + ticks / 1000n;
  return BigInt.asIntN(64, micros) * 1000n + (ticks % 1000n);
}

function farText(ms: bigint): string {
  const near = new Date(Number(ms % CYCLE_MS)).toISOString();
  const year = Number(near.slice(0, 4)) + 400 * Number(ms / CYCLE_MS);
  return `${year < 0 ? '' : '+'}${year}${near.slice(4)}`;
}

function daysInMs(stored: Stored): Float64Array {
  const days = stored.as(Int32Array);
  const ms = stored.results(Float64Array);
  for (let i = 0; i < ms.length; i++) ms[i] = days[i] * DAY_MS;
  return ms;
}

/** Rounds down. Long division by words is exact, where a count of nanoseconds would not fit a double. */
function stampsInMs(stored: Stored, wordsEach: number, perMs: number): Float64Array {
  const words = stored.as(Int32Array);
  const ms = stored.results(Float64Array);
  for (let i = 0, at = 0; i < ms.length; i++, at += wordsEach) {
    const upper = Math.floor(words[at + 1] / perMs);
    const rest = (words[at + 1] - upper * perMs) * 2 ** 32 + (words[at] >>> 0);
    const day = wordsEach === 3 ? words[at + 2] - JULIAN_DAY_OF_1970 : 0;
    ms[i] = day * DAY_MS + upper * 2 ** 32 + Math.floor(rest / perMs);
  }
  return ms;
}
