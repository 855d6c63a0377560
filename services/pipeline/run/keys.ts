// A selector may give any plain value. These make it a key of the shuffle's, and compare and hash such keys.
import { types } from 'node:util';
import { encodeKey } from '../../lib/records/key-codec.js';
import { LIMITS } from '../../lib/job/limits.js';
import { tooDeep } from '../../lib/records/refusals.js';

/** Starts the array that stands for an object. */
const OBJECT_MARK = Buffer.from([0xff, 0x00, 0x6f, 0x62, 0x6a]);

/** A missing value is null, and objects are equal whatever the order of their fields. Throws if it can be no key. */
export function toKey(value: unknown, depth = 0): unknown {
  if (typeof value === 'number' || typeof value === 'string') return value;
  if (value === undefined || value === null) return null;
  if (typeof value !== 'object' && typeof value !== 'function' && typeof value !== 'symbol') return value;
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return value;
  if (depth >= LIMITS.nesting) throw tooDeep('key');
  if (Array.isArray(value)) return Array.from(value, (item) => toKey(item, depth + 1));
  if (types.isTypedArray(value) && !types.isUint8Array(value)) return [...value];
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (typeof value !== 'object' || (prototype !== null && Object.getPrototypeOf(prototype) !== null)) {
    encodeKey(value);
    return value;
  }
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  fields.sort(([a], [b]) => compareText(a, b));
  return [OBJECT_MARK, ...fields.flatMap(([name, field]) => [name, toKey(field, depth + 1)])];
}

/** Whether the shuffle gives this value back as it was. It makes 1n a number, and an object an array. */
export function survivesAsKey(value: unknown): boolean {
  return typeof value === 'object' ? value === null || types.isDate(value) : typeof value !== 'bigint';
}

/** Of two results of `toKey`, in the order of their encodings. */
export function compareKeys(a: unknown, b: unknown): number {
  if (typeof a === 'number' && typeof b === 'number') {
    return a < b ? -1 : a > b ? 1 : a === b ? 0 : Number(Number.isNaN(a)) - Number(Number.isNaN(b));
  }
  if (typeof a === 'string' && typeof b === 'string') return compareText(a, b);
  if (a instanceof Date && b instanceof Date) return a.getTime() - b.getTime();
  return Buffer.compare(encodeKey(a), encodeKey(b));
}

/** By code points, as UTF-8 sorts. JavaScript's own order puts surrogates too early. */
function compareText(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  for (let at = 0; at < shared; at++) {
    if (a.charCodeAt(at) !== b.charCodeAt(at)) return a.codePointAt(at)! - b.codePointAt(at)!;
  }
  return a.length - b.length;
}

/** Equal keys give equal hashes in every process. A bigint that a number could hold must have been made one. */
export function hashKey(key: unknown): number {
  if (typeof key === 'number') return (key | 0) === key ? mix(key) : hashText(String(key));
  if (typeof key === 'string') return hashText(key);
  if (!Array.isArray(key)) return types.isDate(key) ? hashKey(key.getTime() / 1000) : hashEncoded(key);
  let hash = key.length;
  for (const part of key) hash = mix(hash ^ (typeof part === 'bigint' ? hashKey(Number(part)) : hashKey(part)));
  return hash;
}

function hashEncoded(key: unknown): number {
  return hashText(encodeKey(key).toString('latin1'));
}

export function hashText(text: string): number {
  let hash = text.length;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return mix(hash);
}

/** The last step of MurmurHash3, which spreads each bit over all. */
export function mix(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  word = Math.imul(word ^ (word >>> 13), 0xc2b2ae35);
  return word ^ (word >>> 16);
}
