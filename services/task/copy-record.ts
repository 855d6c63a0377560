import { kindOf } from '../lib/formats/json-text.js';
import { LIMITS } from '../lib/job/limits.js';
import { decodeValue, encodeValue } from '../lib/records/value-codec.js';

const CODEC_KINDS = new Set(['Date', 'Map', 'Set', 'Uint8Array']);

/**
 * A copy that every output format writes, or refuses, as it would the original. The value codec alone will not do, as
 * it refuses the instances of classes that JSON accepts.
 */
export function copyRecord(value: unknown, depth = 0): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value) && depth < LIMITS.nesting) return value.map((item) => copyRecord(item, depth + 1));
  const kind = kindOf(value);
  if (CODEC_KINDS.has(kind) || depth >= LIMITS.nesting) return decodeValue(encodeValue(value));
  if ('toJSON' in value && typeof value.toJSON === 'function') {
    const json = copyRecord(value.toJSON(), depth + 1);
    return { toJSON: () => json };
  }
  if (kind !== 'Object') return value;
  const fields = Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copyRecord(field, depth + 1)]));
  return Object.setPrototypeOf(fields, Object.getPrototypeOf(value) as object | null);
}
