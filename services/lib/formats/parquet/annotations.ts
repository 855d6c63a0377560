import type { Struct } from './thrift.js';

/** What a column's stored values stand for. */
export type Annotation =
  | { kind: PlainKind }
  | { kind: 'decimal'; precision: number; scale: number }
  /** `digits` follow the point of the seconds. A `local` time has no zone. */
  | { kind: 'timestamp'; digits: number; local: boolean };

type PlainKind =
  | 'none'
  | 'null'
  | 'string'
  | 'map'
  | 'list'
  | 'date'
  | 'unsigned'
  | 'json'
  | 'interval'
  | 'uuid'
  | 'float16'
  | 'variant'
  | 'geometry';

/** By the field's number in the union LogicalType. Enums are strings. */
const LOGICAL_TYPES: Record<number, PlainKind | undefined> = {
  1: 'string',
  2: 'map',
  3: 'list',
  4: 'string',
  6: 'date',
  11: 'null',
  12: 'json',
  14: 'uuid',
  15: 'float16',
  16: 'variant',
  17: 'geometry',
  18: 'geometry',
};

/** By the value of ConvertedType, which older writers use instead. */
const CONVERTED_TYPES: Record<number, PlainKind | undefined> = {
  0: 'string',
  1: 'map',
  2: 'map',
  3: 'list',
  4: 'string',
  6: 'date',
  13: 'unsigned',
  14: 'unsigned',
  19: 'json',
  21: 'interval',
};
const CONVERTED_DECIMAL = 5;
const CONVERTED_MILLIS = 9;
const CONVERTED_MICROS = 10;

/** Of a SchemaElement. One that is not known counts as none, as the format asks. */
export function annotationOf(element: Struct): Annotation {
  const logical = (element[10] ?? []) as (Struct | undefined)[];
  const { 5: decimal, 8: timestamp, 10: integer } = logical;
  if (decimal) return { kind: 'decimal', scale: decimal[1] as number, precision: decimal[2] as number };
  if (timestamp) return { kind: 'timestamp', digits: 3 * variantOf(timestamp[2] as Struct), local: !timestamp[1] };
  if (integer) return { kind: integer[2] || (integer[1] as number) < 32 ? 'none' : 'unsigned' };
  const kind = LOGICAL_TYPES[variantOf(logical)];
  if (kind !== undefined) return { kind };

  const { 6: converted, 7: scale = 0, 8: precision } = element as number[];
  if (converted === CONVERTED_DECIMAL) return { kind: 'decimal', precision, scale };
  if (converted === CONVERTED_MILLIS) return { kind: 'timestamp', digits: 3, local: false };
  if (converted === CONVERTED_MICROS) return { kind: 'timestamp', digits: 6, local: false };
  return { kind: CONVERTED_TYPES[converted] ?? 'none' };
}

/** The number of the one field that a union has. */
function variantOf(union: Struct): number {
  return union.length - 1;
}
