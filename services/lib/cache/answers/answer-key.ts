import { hash } from 'node:crypto';
import { types } from 'node:util';
import { LIMITS } from '../../job/limits.js';
import { describeType } from '../../records/refusals.js';

export const KEY_BYTES = 16;

/** `KEY_BYTES` characters or more, each of which stands for a byte. A string costs less to make than a Buffer. */
export type AnswerKey = string;

/**
 * The same for equal arguments, whatever the order of an object's fields. Stored answers are found by it, so it must
 * never change. Throws a TypeError for a value whose contents cannot be seen.
 */
export function answerKey(argument: unknown): AnswerKey {
  return hash('sha256', spell(argument, 0), 'binary');
}

/** One of the key's four words. */
export function wordOf(key: AnswerKey, word: number): number {
  const at = word * 4;
  const low = key.charCodeAt(at) | (key.charCodeAt(at + 1) << 8) | (key.charCodeAt(at + 2) << 16);
  return (low | (key.charCodeAt(at + 3) << 24)) >>> 0;
}

function spell(value: unknown, depth: number): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function' || typeof value === 'symbol') throw refusal(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (depth >= LIMITS.nesting) throw new TypeError("a service's argument cannot hold itself, or be nested so deeply");

  const list = (items: Iterable<unknown>): string => Array.from(items, (item) => spell(item, depth + 1)).join();
  if (Array.isArray(value)) return `[${list(value)}]`;
  if (types.isDate(value)) return `Date(${value.getTime()})`;
  if (types.isSet(value)) return `Set(${list(value)})`;
  if (types.isMap(value)) return `Map(${list(value)})`;
  if (types.isTypedArray(value)) {
    const bytes = Buffer.from(value.buffer, value.byteOffset, value.byteLength);
    return `${value[Symbol.toStringTag]}(${bytes.toString('base64')})`;
  }
  if (value instanceof URL) return `URL(${list([value.href])})`;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== null && Object.getPrototypeOf(prototype) !== null) throw refusal(value);
  return `{${list(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))}}`;
}

function refusal(value: unknown): TypeError {
  const advice = 'use primitives, dates, bytes, arrays, Maps, Sets and plain objects';
  return new TypeError(`the argument of a service that remembers cannot be or hold ${describeType(value)}: ${advice}`);
}
