import { LIMITS } from '../job/limits.js';
import { tooDeep } from './refusals.js';
import { decodeValue, encodeValue } from './value-codec.js';
import { setProperty } from './value-decoder.js';

const OBJECT_BYTES = 48;
const FIELD_BYTES = 16;
/** V8 copies a substring shorter than this, and makes a longer one point into the string that it came from. */
const MIN_SLICED_LENGTH = 13;
/** How much larger than its encoding a Map or a Set tends to be. */
const HEAP_BYTES_PER_ENCODED_BYTE = 8;

/** The heap that an array takes, apart from its items. */
export function arrayBytes(length: number): number {
  return OBJECT_BYTES + length * FIELD_BYTES;
}

/** Copies values as encoding and decoding them would, only faster, and estimates the heap that they take. */
export class ValueCopier {
  /** Grows with every copy. It depends on the values alone, so decisions made on it are repeatable. */
  heapBytes = 0;

  copy(value: unknown, depth = 0): unknown {
    if (typeof value === 'number' || typeof value === 'boolean' || value === null || value === undefined) return value;
    if (typeof value === 'string') {
      this.heapBytes += OBJECT_BYTES + value.length * 2;
      // Slicing a concatenation makes a fresh copy, which lets go of the block of input that the string came from.
      return value.length < MIN_SLICED_LENGTH ? value : ` ${value}`.slice(1);
    }
    if (depth >= LIMITS.nesting) throw tooDeep('value');
    if (Array.isArray(value)) return this.copyArray(value, depth + 1);
    if (Object.getPrototypeOf(value) === Object.prototype) return this.copyObject(value as object, depth + 1);
    const encoded = encodeValue(value);
    this.heapBytes += OBJECT_BYTES * 2 + encoded.length * (ArrayBuffer.isView(value) ? 1 : HEAP_BYTES_PER_ENCODED_BYTE);
    return decodeValue(encoded);
  }

  private copyArray(source: unknown[], depth: number): unknown[] {
    this.heapBytes += arrayBytes(source.length);
    const items = [...source];
    for (let index = 0; index < items.length; index++) {
      if (typeof items[index] !== 'number') items[index] = this.copy(items[index], depth);
    }
    return items;
  }

  private copyObject(source: object, depth: number): object {
    const target: Record<string, unknown> = { ...source };
    this.heapBytes += OBJECT_BYTES;
    for (const name in target) {
      this.heapBytes += FIELD_BYTES + name.length;
      if (typeof target[name] !== 'number') setProperty(target, name, this.copy(target[name], depth));
    }
    return target;
  }
}
