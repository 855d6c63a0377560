// The option `types` for a column outside lists and structs. It costs a row nothing where the values fit already.
import type { ColumnType } from '../../job/column-types.js';
import type { ValueConverter } from '../types/convert.js';
import type { Spelling } from '../types/spelling.js';
import type { Values } from './decoder.js';
import { typeOf } from './file-columns.js';
import type { Leaf } from './schema.js';

type Kind = ColumnType['kind'];

const DECODES_AS: Partial<Record<Kind, Kind[]>> = {
  boolean: ['boolean'],
  int32: ['int32', 'int64', 'number'],
  float32: ['float32', 'number'],
  number: ['number'],
  date: ['date', 'timestamp', 'string'],
  timestamp: ['timestamp', 'string'],
  string: ['string'],
};
const OBJECT_KINDS: readonly Kind[] = ['date', 'timestamp', 'bytes', 'json', 'list', 'struct'];

export type Conversion = (values: Values) => Values;

/** Undefined if the column's decoder gives only values of this type. Nulls are not among a column's values. */
export function conversionOf(
  leaf: Leaf,
  type: ColumnType,
  convert: ValueConverter,
  spelling: Spelling,
): Conversion | undefined {
  if (decodesAs(leaf, type, spelling)) return undefined;
  const isInteger = typeOf(leaf).kind === 'int64';
  const mutable = OBJECT_KINDS.includes(type.kind);
  return (values) =>
    isInteger && integersFit(values.array, type.kind)
      ? values
      : { array: undefined, make: (index) => convert(values.make(index)), mutable, makeStored: values.make };
}

function decodesAs(leaf: Leaf, type: ColumnType, { nulls = [] }: Spelling): boolean {
  const own = typeOf(leaf);
  // JSON has a null of its own.
  if (type.kind === 'json') return type.nullable || own.kind !== 'json';
  if (own.kind === 'string' && nulls.length > 0) return false;
  if (own.kind !== 'decimal') return DECODES_AS[own.kind]?.includes(type.kind) === true;
  if (leaf.annotation.kind !== 'decimal') return false;
  if (type.kind !== 'decimal') return type.kind === 'number' || type.kind === 'string';
  return own.scale === type.scale && own.precision <= type.precision;
}

/** Integers are decoded into the narrowest array that holds them all exactly. */
function integersFit(array: Values['array'], kind: Kind): boolean {
  if (array instanceof BigInt64Array) return kind === 'bigint';
  if (kind === 'int32') return array instanceof Int32Array;
  return array !== undefined && (kind === 'int64' || kind === 'number');
}
