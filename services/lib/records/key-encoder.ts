import { types } from 'node:util';
import { LIMITS } from '../job/limits.js';
import { type ByteWriter, hasByteBelow } from './bytes.js';
import { ESCAPE, hasRemainder, KeyTag } from './key-tags.js';
import { describeType, tooDeep, tooLarge } from './refusals.js';

export type Direction = 'asc' | 'desc';

// Local constants, which the compiler folds into the loops below.
const { end: END, string: STRING } = KeyTag;
/** Up to this length, a loop over a string's characters beats a native call. */
const SHORT_TEXT = 24;
const BIGINT_LIMIT = 2n ** 1023n;

/** Appends a key. With `groupBy`, it returns where that many fields end; otherwise where the key does. */
export function writeKey(out: ByteWriter, key: unknown, order: readonly Direction[], groupBy: number): number {
  if (typeof key === 'string' && groupBy === 0 && order.length === 0) {
    writeString(out, key);
    return out.position;
  }
  const start = out.position;
  let groupEnd = -1;
  if (Array.isArray(key)) {
    out.byte(KeyTag.array);
    for (let index = 0; index < key.length; index++) {
      const field: unknown = key[index];
      const descending = index < order.length && order[index] === 'desc';
      if (typeof field === 'string' && !descending) writeString(out, field);
      else writeDirected(out, field, descending, 1);
      if (index + 1 === groupBy) groupEnd = out.position;
    }
    out.byte(END);
  } else {
    writeDirected(out, key, order[0] === 'desc', 0);
  }
  if (out.position - start > LIMITS.keyBytes) throw tooLarge('key');
  if (groupBy === 0) return out.position;
  if (groupEnd >= 0) return groupEnd;
  const found = Array.isArray(key) ? `one of ${key.length}` : describeType(key);
  throw new TypeError(`with groupBy: ${groupBy}, a key must be an array of ${groupBy} or more fields, not ${found}`);
}

function writeDirected(out: ByteWriter, field: unknown, descending: boolean, depth: number): void {
  const start = out.position;
  writeField(out, field, depth);
  if (descending) for (let at = start; at < out.position; at++) out.bytes[at] ^= 0xff;
}

function writeField(out: ByteWriter, field: unknown, depth: number): void {
  if (typeof field === 'string') return writeString(out, field);
  if (typeof field === 'number') {
    writeDouble(out, KeyTag.number, field);
    if (hasRemainder(field)) out.byte(0);
    return;
  }
  if (typeof field === 'bigint') return writeBigint(out, field);
  if (typeof field === 'boolean') return out.byte(field ? KeyTag.true : KeyTag.false);
  if (field === null) return out.byte(KeyTag.null);
  if (Array.isArray(field)) {
    if (depth >= LIMITS.nesting) throw tooDeep('key');
    out.byte(KeyTag.array);
    for (const item of field) writeField(out, item, depth + 1);
    return out.byte(END);
  }
  if (field instanceof Uint8Array || types.isUint8Array(field)) return writeEscaped(out, KeyTag.bytes, field);
  if (types.isDate(field)) {
    if (Number.isNaN(field.getTime())) throw new TypeError('a key cannot be an invalid Date');
    return writeDouble(out, KeyTag.date, field.getTime());
  }
  throw new TypeError(
    `a key cannot ${depth === 0 ? 'be' : 'hold'} ${describeType(field)}: ` +
      'use null, booleans, numbers, bigints, strings, dates, bytes, or arrays of these',
  );
}

function writeString(out: ByteWriter, text: string): void {
  const { length } = text;
  if (length > SHORT_TEXT) return writeLongString(out, text);
  out.reserve(length + 2);
  const { bytes } = out;
  let at = out.position;
  bytes[at++] = STRING;
  for (let index = 0; index < length; index++) {
    const code = text.charCodeAt(index);
    if (code < 2 || code > 0x7f) return writeLongString(out, text);
    bytes[at++] = code;
  }
  bytes[at++] = END;
  out.position = at;
}

function writeLongString(out: ByteWriter, text: string): void {
  if (text.length > LIMITS.keyBytes) throw tooLarge('key');
  out.reserve(text.length * 3 + 2);
  const { bytes, view } = out;
  const start = out.position + 1;
  const end = start + bytes.write(text, start, text.length * 3);
  if (end - start !== text.length) {
    // All lone surrogates become the same bytes, which would merge different keys.
    if (!text.isWellFormed()) throw new TypeError('a key holds half of a surrogate pair, so it is not valid Unicode');
    if (end - start > LIMITS.keyBytes) throw tooLarge('key');
  }
  // The scan reads past the end, so that is padded. Afterwards it is cleared: a `KeyBatch` relies on zeros there.
  view.setInt32(end, -1);
  let needsEscapes = false;
  for (let at = start; at < end; at += 4) {
    needsEscapes ||= hasByteBelow(view.getInt32(at, true), 2);
  }
  view.setInt32(end, END);
  if (needsEscapes) return writeEscaped(out, STRING, Buffer.from(text));
  bytes[start - 1] = STRING;
  out.position = end + 1;
}

function writeEscaped(out: ByteWriter, tag: number, source: Uint8Array): void {
  if (source.length > LIMITS.keyBytes) throw tooLarge('key');
  out.reserve(source.length * 2 + 2);
  const { bytes } = out;
  let at = out.position;
  bytes[at++] = tag;
  for (let index = 0; index < source.length; index++) {
    const byte = source[index];
    if (byte <= ESCAPE) bytes[at++] = ESCAPE;
    bytes[at++] = byte <= ESCAPE ? byte + 1 : byte;
  }
  bytes[at++] = END;
  out.position = at;
}

function writeDouble(out: ByteWriter, tag: number, value: number): void {
  out.reserve(9);
  const { view } = out;
  const at = out.position + 1;
  view.setUint8(at - 1, tag);
  // Adding 0 turns -0 into 0.
  view.setFloat64(at, value + 0);
  if (value >= 0) {
    view.setUint8(at, view.getUint8(at) | 0x80);
  } else if (value < 0) {
    view.setInt32(at, ~view.getInt32(at));
    view.setInt32(at + 4, ~view.getInt32(at + 4));
  } else {
    // NaN has many bit patterns. It is one key, after Infinity.
    view.setInt32(at, -1);
    view.setInt32(at + 4, -1);
  }
  out.position = at + 8;
}

function writeBigint(out: ByteWriter, value: bigint): void {
  if (value >= BIGINT_LIMIT || value <= -BIGINT_LIMIT) throw new TypeError('a bigint key must be within ±2^1023');
  const excessBits = BigInt(Math.max(0, (value < 0n ? -value : value).toString(2).length - 53));
  const floor = (value >> excessBits) << excessBits;
  writeDouble(out, KeyTag.number, Number(floor));
  if (!hasRemainder(Number(floor))) return;
  const digits = value === floor ? '' : (value - floor).toString(16);
  const remainder = Buffer.from(digits.length % 2 === 0 ? digits : `0${digits}`, 'hex');
  out.byte(remainder.length);
  out.raw(remainder);
}
