import type { TypeSpec } from '../../job/column-types.js';
import { isStruct } from '../types/convert.js';
import { timeKindOf } from './fit-texts.js';

/** An object with more names than this among its values is a map, not a struct. */
const MAX_STRUCT_FIELDS = 200;

/** Each field's values, in the order in which the fields first appear. */
export function columnsOfRows(rows: readonly Record<string, unknown>[]): Map<string, unknown[]> {
  const columns = new Map<string, unknown[]>();
  for (const row of rows) {
    for (const [name, value] of Object.entries(row)) {
      if (!columns.has(name)) columns.set(name, []);
      columns.get(name)!.push(value);
    }
  }
  return columns;
}

/** The type that fits all of these JSON values. */
export function fitValues(all: readonly unknown[]): TypeSpec {
  const values = all.filter((value) => value !== null);
  if (values.length === 0) return 'json';
  if (values.every((value) => typeof value === 'boolean')) return 'boolean';
  if (values.every((value) => typeof value === 'string')) return timeKindOf(values) ?? 'string';
  if (values.every(Number.isSafeInteger)) return 'int64';
  if (values.every((value) => typeof value === 'bigint' || Number.isSafeInteger(value))) return 'bigint';
  if (values.every((value) => typeof value === 'number')) return 'number';
  if (values.every(Array.isArray)) return [fitValues(values.flat())];
  if (!values.every(isStruct)) return 'json';
  const fields = [...columnsOfRows(values)];
  if (fields.length === 0 || fields.length > MAX_STRUCT_FIELDS) return 'json';
  return Object.fromEntries(fields.map(([name, inner]) => [name, fitValues(inner)]));
}
