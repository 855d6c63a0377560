// JSON of values whose types are declared.
import { DAY_MS } from '../../job/units.js';
import type { StoredField, StoredType } from '../../job/table-schema.js';
import { kindOf } from '../json-text.js';
import { decimalText, unscaled } from './decimals.js';
import * as scalars from './scalars.js';

/** Checks a value, which may be null or undefined, against its column's type. */
export type JsonEncoder = (value: unknown) => string;

/** Fields that are not named are written as they are. */
export function rowEncoder(fields: readonly StoredField[]): JsonEncoder {
  return objectEncoder(fields, '', (name) => (value) => scalars.asJson(value, name));
}

export function jsonEncoder(type: StoredType, column: string): JsonEncoder {
  const encode = valueEncoder(type, column);
  const required = typeof type === 'string' && type.endsWith('!');
  return (value) => {
    if (value !== undefined && value !== null) return encode(value);
    if (required) throw scalars.neverNull(column);
    return 'null';
  };
}

/** The number with the fewest digits that stands for the same 32-bit float. */
export function shortFloat(float: number): number {
  for (let digits = 6; digits <= 9; digits++) {
    const short = Number(float.toPrecision(digits));
    if (Math.fround(short) === float) return short;
  }
  return float;
}

export function dayText(days: number): string {
  return new Date(days * DAY_MS).toISOString().split('T')[0];
}

function valueEncoder(type: StoredType, column: string): JsonEncoder {
  if (typeof type === 'string') {
    const scalar = scalars.scalarOf(type, column);
    return (value) => scalarJson(value, scalar);
  }
  if ('item' in type) {
    const item = jsonEncoder(type.item, `${column}[]`);
    return (value) => `[${Array.from(scalars.asList(value, column), item).join(',')}]`;
  }
  return objectEncoder(type.fields, column, (name) => {
    throw new TypeError(`unknown column "${column}.${name}": name all fields of "${column}" in its type`);
  });
}

function objectEncoder(
  fields: readonly StoredField[],
  column: string,
  other: (name: string) => JsonEncoder,
): JsonEncoder {
  const encoders = new Map(
    fields.map(([name, type]) => [name, jsonEncoder(type, column ? `${column}.${name}` : name)]),
  );
  return (value) => {
    if (kindOf(value) !== 'Object') {
      throw column ? scalars.misfit(column, 'objects', value) : new TypeError('with "types", a row must be an object');
    }
    const present = new Map(Object.entries(value as object).filter(([, field]) => field !== undefined));
    for (const [name, encode] of encoders) if (!present.has(name)) encode(undefined);
    const texts = [...present].map(
      ([name, field]) => `${JSON.stringify(name)}:${(encoders.get(name) ?? other(name))(field)}`,
    );
    return `{${texts.join(',')}}`;
  };
}

function scalarJson(value: unknown, scalar: scalars.Scalar): string {
  switch (scalar.kind) {
    case 'decimal':
      return decimalText(unscaled(value, scalar), scalar.scale);
    case 'date':
      return `"${dayText(scalars.asDay(value, scalar))}"`;
    default:
      return scalars.asJson(checkedValue(value, scalar), scalar.column);
  }
}

/** For the types whose text is that of an untyped value. */
export function checkedValue(value: unknown, scalar: scalars.Scalar): unknown {
  switch (scalar.kind) {
    case 'string':
      return scalars.asString(value, scalar);
    case 'boolean':
      return scalars.asBoolean(value, scalar);
    case 'int32':
      return scalars.asInt32(value, scalar);
    case 'bigint':
      return scalars.asInt64(value, scalar);
    case 'number':
      return scalars.asNumber(value, scalar);
    case 'float32':
      return shortFloat(scalars.asFloat32(value, scalar));
    case 'timestamp':
      return new Date(scalars.asTime(value, scalar));
    case 'bytes':
      return Buffer.from(scalars.asBytes(value, scalar)).toString('base64');
    default:
      return value;
  }
}
