import { type ColumnType, MAX_NUMERIC_PRECISION } from '../../job/column-types.js';
import { parseNumbersAsText } from '../json/exact-parse.js';
import { Digits } from './spelling.js';

const LONG_NUMBER = /\d[\d.]{16}/;

/**
 * Where `type` can keep more digits than a double, puts those of the JSON `text` back into `value`, which was parsed
 * from it.
 */
export function withDigits(value: unknown, text: string, type: ColumnType): unknown {
  return keepsDigits(type) && LONG_NUMBER.test(text) ? restore(value, parseNumbersAsText(text), type) : value;
}

function keepsDigits(type: ColumnType): boolean {
  if (type.kind === 'list') return keepsDigits(type.item);
  if (type.kind === 'struct') return type.fields.some((field) => keepsDigits(field.type));
  return type.kind === 'decimal' ? type.precision > MAX_NUMERIC_PRECISION : /string|bigint/.test(type.kind);
}

function restore(value: unknown, twin: unknown, type: ColumnType): unknown {
  if (typeof value === 'number') {
    return keepsDigits(type) && LONG_NUMBER.test(twin as string) ? new Digits(twin as string) : value;
  }
  if (typeof value !== 'object' || value === null) return value;
  const [parts, twins] = [value, twin] as Record<string, unknown>[];
  if (Array.isArray(value)) {
    return type.kind === 'list' ? value.map((item, index) => restore(item, twins[index], type.item)) : value;
  }
  for (const field of type.kind === 'struct' ? type.fields : []) {
    if (Object.hasOwn(parts, field.name)) parts[field.name] = restore(parts[field.name], twins[field.name], field.type);
  }
  return value;
}
