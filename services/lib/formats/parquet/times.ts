import { BadRecord } from '../format.js';
import { type Decoder, madeBy } from './decoder.js';
import { DAY_MS, rebaserOf } from './legacy-calendar.js';
import type { Stored } from './plain.js';
import type { Leaf } from './schema.js';

/** INT96 counts days as astronomers do. */
const JULIAN_DAY_OF_1970 = 2_440_588;

/** Of dates and timestamps. As text, a timestamp keeps the digits that a Date cannot hold. */
export function timeDecoder(leaf: Leaf, properties: ReadonlyMap<string, string>, asText: boolean): Decoder {
  const { annotation, physical } = leaf;
  const digits = annotation.kind === 'timestamp' && physical === 'int64' ? annotation.digits : 9;
  const perMs = 10 ** (digits - 3);
  const rebase = rebaserOf(leaf, properties);

  const toText = (ms: number, bytes: Buffer): string => {
    const text = new Date(ms).toJSON() as string | null;
    if (text === null) throw new BadRecord(`"${leaf.path}" lies more than 270,000 years from now`);
    if (physical === 'int32') return text.slice(0, text.indexOf('T'));
    const rest = (Number(bytes.readBigInt64LE() % BigInt(perMs)) + perMs) % perMs;
    return `${text.slice(0, -1)}${String(perMs + rest).slice(1)}Z`;
  };
  return (stored) => {
    const stamps = physical === 'int32' ? daysInMs(stored) : stampsInMs(stored, leaf.width / 4, perMs);
    const ms = rebase ? stamps.map(rebase) : stamps;
    if (asText) return madeBy((index) => toText(ms[index], stored.at(index)));
    return madeBy((index) => new Date(ms[index]), 'mutable');
  };
}

function daysInMs(stored: Stored): Float64Array {
  const days = new Int32Array(stored.aligned());
  const ms = new Float64Array(days.length);
  for (let i = 0; i < ms.length; i++) ms[i] = days[i] * DAY_MS;
  return ms;
}

/** Rounds down. Long division by words is exact, where a count of nanoseconds would not fit a double. */
function stampsInMs(stored: Stored, wordsEach: number, perMs: number): Float64Array {
  const words = new Int32Array(stored.aligned());
  const ms = new Float64Array(stored.count);
  for (let i = 0, at = 0; i < ms.length; i++, at += wordsEach) {
    const upper = Math.floor(words[at + 1] / perMs);
    const rest = (words[at + 1] - upper * perMs) * 2 ** 32 + (words[at] >>> 0);
    const day = wordsEach === 3 ? words[at + 2] - JULIAN_DAY_OF_1970 : 0;
    ms[i] = day * DAY_MS + upper * 2 ** 32 + Math.floor(rest / perMs);
  }
  return ms;
}
