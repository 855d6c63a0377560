// The converters to each column type. A value that does not fit is a `BadRecord` that names its column.
import { isUtf8 } from 'node:buffer';
import { inspect, types } from 'node:util';
import type { Column, ColumnType } from '../../job/column-types.js';
import { BadRecord } from '../format.js';
import { parseExactly } from '../json/exact-parse.js';
import { numberReader } from './number-text.js';
import { numberFit } from './numbers.js';
import { Digits, Misfit, OTHERWISE_HINT, type Spelling } from './spelling.js';
import { fitInstant, timeReader } from './times.js';
import { withDigits } from './with-digits.js';

/** `isQuoted` text is kept as it is in a `'string'`: with its spaces, and empty where it would be null. */
export type TextConverter = (text: string, isQuoted?: boolean) => unknown;
export type ValueConverter = (value: unknown) => unknown;

const TRUTHS = new Map([
  ...['true', 't', 'yes', 'y', '1'].map((word) => [word, true] as const),
  ...['false', 'f', 'no', 'n', '0'].map((word) => [word, false] as const),
]);
const NOT_BOOLEAN = new Misfit('is not true or false', OTHERWISE_HINT);
const BASE64 = /^[\w+/-]*={0,2}$/;
/** A whole number of thousands in much of Europe, and a small whole number with three decimals elsewhere. */
const THOUSANDS_OR_DECIMALS = /^[+-]?[1-9]\d{0,2}\.000$/;

/** For a cell of CSV, or the value in a folder's name. */
export function textConverter(column: Column, spelling: Spelling): TextConverter {
  const { kind } = column.type;
  const read = textReader(column, spelling);
  const nulls = spelling.nulls?.map((text) => text.trim()) ?? [];
  return (text, isQuoted = false) => {
    const trimmed = text.trim();
    if (nulls.includes(trimmed)) return nothing(column, text);
    if (isQuoted && kind === 'string') return text;
    return trimmed === '' ? nothing(column, text) : fitted(column, text, read(trimmed));
  };
}

/**
 * For a value of JSON or Parquet: also a bigint, a Date or bytes. Undefined counts as null. It changes no value that it
 * is given, and a struct keeps the fields that its type does not name.
 */
export function valueConverter(column: Column, spelling: Spelling): ValueConverter {
  const read = valueReader(column, spelling);
  const fromText = column.type.kind === 'json' ? undefined : textConverter(column, spelling);
  return (value) => {
    if (value === null || value === undefined) return nothing(column, value);
    return typeof value === 'string' && fromText ? fromText(value, true) : fitted(column, value, read(value));
  };
}

function textReader(column: Column, spelling: Spelling): (text: string) => unknown {
  const { type } = column;
  const fit = numberFit(type);
  if (fit) {
    const read = numberReader(spelling);
    const mayBeThousands = /int/.test(type.kind) && !spelling.decimalMark && !spelling.thousandsMark;
    return (text) => {
      if (mayBeThousands && THOUSANDS_OR_DECIMALS.test(text)) {
        const hint = "For thousands, set thousandsMark: '.' and decimalMark: ','; otherwise, decimalMark: '.'.";
        return new Misfit('may count thousands or ones', hint);
      }
      const plain = read(text);
      return plain instanceof Misfit ? plain : fit(plain);
    };
  }
  if (type.kind === 'date' || type.kind === 'timestamp') {
    const read = timeReader(type.kind, spelling);
    return (text) => toDate(read(text));
  }
  if (type.kind === 'string') return (text) => text;
  if (type.kind === 'boolean') return (text) => TRUTHS.get(text.toLowerCase()) ?? NOT_BOOLEAN;
  if (type.kind === 'bytes') return readBytes;
  let read: ValueConverter | undefined;
  return (text) => {
    let value: unknown;
    try {
      value = withDigits(parseExactly(text), text, type);
    } catch {
      return new Misfit('is not valid JSON', OTHERWISE_HINT);
    }
    return value === null ? nothing(column, value) : (read ??= valueReader(column, spelling))(value);
  };
}

function valueReader({ name, type }: Column, spelling: Spelling): ValueConverter {
  const wrongKind = new Misfit(
    `is not ${described(type)}`,
    "Change the column's type in types; 'json' takes any value.",
  );
  const fit = numberFit(type);
  if (fit) {
    return (value) => {
      if (typeof value === 'number' && (type.kind === 'number' || (value === (value | 0) && isInteger(type)))) {
        return type.kind === 'number' ? value : value | 0;
      }
      return isNumeric(value) ? fit(digitsOf(value)) : wrongKind;
    };
  }
  switch (type.kind) {
    case 'date':
    case 'timestamp': {
      const { kind } = type;
      // A pattern of digits alone says what a number means, as '%s' and '%Y%m%d' do.
      const readDigits = /^(%[sQYymdjHMS]|\.%f)+$/.test(spelling.dateFormat ?? '') && timeReader(kind, spelling);
      return (value) => {
        if (isNumeric(value))
          return toDate(readDigits ? readDigits(digitsOf(value)) : fitInstant(kind, +digitsOf(value)));
        return types.isDate(value) ? toDate(fitInstant(kind, value.getTime())) : wrongKind;
      };
    }
    case 'string':
      return (value) => {
        if (isNumeric(value) || typeof value === 'boolean') return value instanceof Digits ? value.text : String(value);
        if (types.isDate(value)) return value.toISOString();
        return types.isUint8Array(value) && isUtf8(value) ? Buffer.from(value).toString() : wrongKind;
      };
    case 'boolean':
      return (value) => (typeof value === 'boolean' ? value : value === 0 || value === 1 ? value === 1 : NOT_BOOLEAN);
    case 'bytes':
      return (value) => (types.isUint8Array(value) ? value : wrongKind);
    case 'list': {
      const convert = valueConverter({ name: `${name}[]`, type: type.item }, spelling);
      return (value) => (Array.isArray(value) ? value.map((item) => convert(item)) : wrongKind);
    }
    case 'struct': {
      const convert = fieldsConverter(type.fields, spelling, `${name}.`);
      return (value) => (isStruct(value) ? convert({ ...value }) : wrongKind);
    }
    default:
      return (value) => value;
  }
}

/** Converts these fields of an object in place. One that is missing becomes null. */
export function fieldsConverter(
  columns: readonly Column[],
  spelling: Spelling,
  prefix = '',
): (row: Record<string, unknown>) => Record<string, unknown> {
  const fields = columns.map(({ name, type }) => ({
    name,
    convert: valueConverter({ name: prefix + name, type }, spelling),
  }));
  return (row) => {
    for (const { name, convert } of fields) {
      if (Object.hasOwn(row, name)) row[name] = convert(row[name]);
      // Assigning to "__proto__" would make no field.
      else
        Object.defineProperty(row, name, {
          value: convert(undefined),
          enumerable: true,
          writable: true,
          configurable: true,
        });
    }
    return row;
  };
}

export function isStruct(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return false;
  return !types.isDate(value) && !ArrayBuffer.isView(value) && !(value instanceof Digits);
}

function fitted({ name }: Column, value: unknown, result: unknown): unknown {
  if (!(result instanceof Misfit)) return result;
  throw new BadRecord(`the column "${name}" has ${shown(value)}, which ${result.cause}`, result.hint);
}

function nothing({ name, type }: Column, value: unknown): null {
  if (type.nullable) return null;
  const state = value === undefined ? 'is missing' : value === '' ? 'is empty' : `has ${shown(value)}`;
  throw new BadRecord(
    `the column "${name}" ${state}, but its type is never null`,
    'To allow null, leave the ! off its type in types.',
  );
}

function shown(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (isNumeric(value)) return digitsOf(value);
  return inspect(value, { depth: 0, maxArrayLength: 3, maxStringLength: 20, breakLength: Infinity });
}

function described({ kind }: ColumnType): string {
  if (kind === 'struct') return 'an object';
  return kind === 'bytes' ? kind : `${kind.startsWith('int') ? 'an' : 'a'} ${kind}`;
}

/** Base64, as in JSON, or hexadecimal after `\x`, as Postgres writes it. */
function readBytes(text: string): Uint8Array | Misfit {
  if (/^\\x[\da-f]*$/i.test(text) && text.length % 2 === 0) return new Uint8Array(Buffer.from(text.slice(2), 'hex'));
  if (BASE64.test(text) && text.length % 4 !== 1) return new Uint8Array(Buffer.from(text, 'base64'));
  return new Misfit('is not base64', OTHERWISE_HINT);
}

function toDate(ms: number | Misfit): Date | Misfit {
  return ms instanceof Misfit ? ms : new Date(ms);
}

function isInteger({ kind }: ColumnType): boolean {
  return kind === 'int32' || kind === 'int64';
}

function isNumeric(value: unknown): value is number | bigint | Digits {
  return typeof value === 'number' || typeof value === 'bigint' || value instanceof Digits;
}

function digitsOf(value: number | bigint | Digits): string {
  return value instanceof Digits ? value.text : Object.is(value, -0) ? '-0' : String(value);
}
