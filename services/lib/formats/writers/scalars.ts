// Which values fit a column of each type, for all formats. Nothing is converted that would lose or invent anything.
import { DAY_MS } from '../../job/units.js';
import { types } from 'node:util';
import type { ScalarName } from '../../job/column-types.js';
import { errorMessage } from '../../job/failure.js';
import { preview } from '../../job/field-checks.js';
import { writtenAs } from '../../job/table-schema.js';
import { isList, toJsonText } from '../json-text.js';

/** A time needs its zone, and has no more digits than a Date holds. */
const ISO_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d{1,3}0*)?)?(Z|[+-]\d\d:\d\d))?$/;

export type ScalarKind = Exclude<ScalarName, 'int64'> | 'decimal' | 'null';

/** A column that is neither a list nor a struct. */
export interface Scalar {
  column: string;
  kind: ScalarKind;
  required: boolean;
  precision: number;
  scale: number;
}

/** `type` is a leaf of a `StoredType`. */
export function scalarOf(type: string, column: string): Scalar {
  const [, kind, precision = 0, scale = 0, required] = /^(\w+)(?:\((\d+),(\d+)\))?(!)?$/.exec(writtenAs(type))!;
  // Kinds are compared for every cell, which is quickest between strings that have served as keys.
  const [key] = Object.keys({ [kind]: true }) as ScalarKind[];
  return { column, kind: key, required: required !== undefined, precision: Number(precision), scale: Number(scale) };
}

export function misfit(column: string, takes: string, value: unknown): TypeError {
  return new TypeError(`the column "${column}" takes ${takes}, not ${preview(value)}`);
}

export function neverNull(column: string): TypeError {
  return new TypeError(`the column "${column}" has no value, but its type ends with "!"`);
}

export function asString(value: unknown, { column }: Scalar): string {
  if (typeof value !== 'string') throw misfit(column, 'strings', value);
  return value;
}

export function halfPair(column: string): TypeError {
  return new TypeError(`the column "${column}" has a string with half of a surrogate pair, which UTF-8 cannot hold`);
}

export function asBoolean(value: unknown, { column }: Scalar): boolean {
  if (typeof value !== 'boolean') throw misfit(column, 'booleans', value);
  return value;
}

export function asInt32(value: unknown, { column }: Scalar): number {
  const number = typeof value === 'bigint' ? Number(value) : value;
  if (typeof number !== 'number' || (number | 0) !== number) throw misfit(column, '32-bit integers', value);
  return number;
}

export function asInt64(value: unknown, { column }: Scalar): number | bigint {
  if (Number.isSafeInteger(value)) return value as number;
  if (typeof value === 'bigint' && BigInt.asIntN(64, value) === value) return value;
  throw misfit(column, Number.isInteger(value) ? 'integers beyond 2^53 only as bigints' : '64-bit integers', value);
}

export function asNumber(value: unknown, { column }: Scalar): number {
  if (typeof value === 'number') return value;
  if (typeof value !== 'bigint') throw misfit(column, 'numbers', value);
  if (!Number.isSafeInteger(Number(value))) throw misfit(column, 'integers only up to 2^53', value);
  return Number(value);
}

export function asFloat32(value: unknown, scalar: Scalar): number {
  const number = asNumber(value, scalar);
  const rounded = Math.fround(number);
  if (!Number.isFinite(rounded) && Number.isFinite(number)) throw misfit(scalar.column, '32-bit floats', value);
  return rounded;
}

export function isDate(value: unknown): value is Date {
  return value instanceof Date || (typeof value === 'object' && types.isDate(value));
}

/** In epoch milliseconds. */
export function asTime(value: unknown, { column }: Scalar): number {
  const time = isDate(value) ? value.getTime() : isoTime(value);
  if (Number.isNaN(time)) throw misfit(column, 'valid Dates, or ISO 8601 text in which a time has its zone', value);
  return time;
}

/** In days since 1970. */
export function asDay(value: unknown, scalar: Scalar): number {
  const days = asTime(value, scalar) / DAY_MS;
  if ((days | 0) !== days) throw misfit(scalar.column, 'Dates at midnight UTC', value);
  return days | 0;
}

export function asBytes(value: unknown, { column }: Scalar): Uint8Array {
  if (!types.isUint8Array(value)) throw misfit(column, 'Buffers and Uint8Arrays', value);
  return value;
}

export function asList(value: unknown, column: string): ArrayLike<unknown> {
  if (!isList(value)) throw misfit(column, 'arrays', value);
  return value;
}

export function asJson(value: unknown, column: string): string {
  try {
    return toJsonText(value);
  } catch (error) {
    throw new TypeError(`in the column "${column}", ${errorMessage(error)}`, { cause: error });
  }
}

function isoTime(value: unknown): number {
  const day = typeof value === 'string' ? ISO_TIME.exec(value)?.[1] : undefined;
  // Date.parse would take 30 February for a day in March.
  if (day === undefined || !new Date(day).toJSON()?.startsWith(day)) return NaN;
  return Date.parse((value as string).replace(' ', 'T'));
}
