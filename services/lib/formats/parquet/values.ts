// What the stored values of each type become in a row. docs/parquet.md has the table.
import { isAscii } from 'node:buffer';
import type { ColumnType } from '../../job/column-types.js';
import { errorMessage } from '../../job/failure.js';
import { KiB } from '../../job/units.js';
import { BadRecord } from '../format.js';
import { parseExactly } from '../json/exact-parse.js';
import { type Decoder, madeBy, ready, type Values } from './decoder.js';
import { decimalDecoder, float16s, integerDecoder } from './numbers.js';
import type { Stored } from './plain.js';
import type { Leaf, Schema } from './schema.js';
import { timeDecoder } from './times.js';

/** A string cut from a block keeps the block alive, so blocks are small. */
const TEXT_BLOCK_BYTES = 2 * KiB;

/** `wanted` is from the option `types`. It matters here where the usual value would already have lost digits. */
export async function decoderOf(leaf: Leaf, schema: Schema, wanted?: ColumnType): Promise<Decoder> {
  const { annotation, physical, width } = leaf;
  const { kind } = annotation;
  if (physical === 'boolean') return booleans;
  if (physical === 'float') return (stored) => ready(stored.as(Float32Array));
  if (physical === 'double') return (stored) => ready(stored.as(Float64Array));
  if (kind === 'decimal') return decimalDecoder(leaf, annotation.scale, wanted);
  if (
    physical === 'int96' ||
    (physical === 'int64' && kind === 'timestamp') ||
    (physical === 'int32' && kind === 'date')
  ) {
    return timeDecoder(leaf, schema.properties, wanted);
  }
  if (physical === 'int32' || physical === 'int64') return integerDecoder(leaf, wanted?.kind === 'bigint');
  if (kind === 'float16' && width === 2) return float16s;
  if (kind === 'uuid' && width === 16) return (stored) => madeBy((index) => uuid(stored.at(index)));
  if (kind === 'string' || (wanted?.kind === 'string' && kind === 'json')) return (stored) => madeBy(textMaker(stored));
  if (kind === 'json') return objects((bytes) => parseExactly(bytes.toString().replace(/^\uFEFF/, '')), leaf, 'JSON');
  if (kind === 'interval' && width === 12) return objects(interval, leaf, 'an interval');
  if (kind === 'geometry' && wanted?.kind !== 'bytes') {
    const { wkbToGeojson } = await import('hyparquet/src/wkb.js');
    const parse = ({ buffer, byteOffset, length }: Buffer): unknown =>
      wkbToGeojson({ view: new DataView(buffer, byteOffset, length), offset: 0 });
    return objects(parse, leaf, 'a geometry');
  }
  return objects((bytes) => new Uint8Array(bytes), leaf, 'bytes');
}

function booleans({ bytes, count }: Stored): Values {
  return ready(Array.from({ length: count }, (_, index) => ((bytes[index >> 3] >> (index & 7)) & 1) === 1));
}

function objects(parse: (bytes: Buffer) => unknown, leaf: Leaf, what: string): Decoder {
  return (stored) =>
    madeBy((index) => {
      try {
        return parse(stored.at(index));
      } catch (error) {
        throw new BadRecord(`the value of "${leaf.path}" is not ${what}: ${errorMessage(error)}`);
      }
    }, 'mutable');
}

/** Cutting a string from a decoded block of ASCII costs a quarter of a native call for each. */
function textMaker(stored: Stored): (index: number) => string {
  const { bytes } = stored;
  let block: string | undefined;
  let blockStart = 0;
  let blockEnd = 0;
  return (index) => {
    const start = stored.start(index);
    const end = stored.end(index);
    if (start < blockStart || end > blockEnd) {
      blockStart = start;
      blockEnd = Math.min(bytes.length, Math.max(end, start + TEXT_BLOCK_BYTES));
      block = isAscii(bytes.subarray(start, blockEnd)) ? bytes.toString('latin1', start, blockEnd) : undefined;
    }
    return block === undefined ? bytes.toString('utf8', start, end) : block.slice(start - blockStart, end - blockStart);
  };
}

function uuid(bytes: Buffer): string {
  return bytes.toString('hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function interval(bytes: Buffer): object {
  return { months: bytes.readUInt32LE(0), days: bytes.readUInt32LE(4), milliseconds: bytes.readUInt32LE(8) };
}
