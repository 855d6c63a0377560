// The one vocabulary of column types, for inputs and outputs.
import { inspect } from 'node:util';
import { suggest } from './suggest.js';

const SCALARS = [
  'string',
  'boolean',
  'int32',
  'int64',
  'bigint',
  'float32',
  'number',
  'date',
  'timestamp',
  'bytes',
  'json',
] as const;
const MAX_DECIMAL_PRECISION = 76;
/** A double holds every decimal of this many digits. One with more is read as a string. */
export const MAX_NUMERIC_PRECISION = 15;

export type ScalarName = (typeof SCALARS)[number];
type TypeName = ScalarName | `decimal(${number},${number})`;

/** A column's type: a name, with `!` if it is never null; `[TYPE]` for a list; or `{ field: TYPE }` for a struct. */
export type TypeSpec = TypeName | `${TypeName}!` | readonly [TypeSpec] | { readonly [field: string]: TypeSpec };

/** The option `types`: a type for each column that it names. */
export type ColumnTypes = { readonly [column: string]: TypeSpec };

/** A `TypeSpec`, checked and taken apart. It is JSON. */
export type ColumnType = { nullable: boolean } &
  /** `isOpen` marks Parquet's null type, whose `kind` says only how it is stored. */
  (
    | { kind: ScalarName; isOpen?: true }
    | { kind: 'decimal'; precision: number; scale: number }
    | { kind: 'list'; item: ColumnType }
    | { kind: 'struct'; fields: Column[] }
  );

export interface Column {
  name: string;
  type: ColumnType;
}

/** Throws a `TypeError` that names the column, if one's type is not in the vocabulary. */
export function parseColumns(types: ColumnTypes, prefix = ''): Column[] {
  return Object.entries(types).map(([name, spec]) => ({ name, type: parseType(spec, prefix + name) }));
}

function parseType(spec: unknown, column: string): ColumnType {
  if (Array.isArray(spec) && spec.length === 1) {
    return { kind: 'list', item: parseType(spec[0], `${column}[]`), nullable: true };
  }
  if (typeof spec === 'object' && spec !== null && !Array.isArray(spec) && Object.keys(spec).length > 0) {
    return { kind: 'struct', fields: parseColumns(spec as ColumnTypes, `${column}.`), nullable: true };
  }
  const name = typeof spec === 'string' ? spec.replace(/!$/, '') : '';
  const nullable = name === spec;
  const kind = SCALARS.find((scalar) => scalar === name);
  if (kind !== undefined) return { kind, nullable };
  const [precision, scale] = /^decimal\((\d+), ?(\d+)\)$/.exec(name)?.slice(1).map(Number) ?? [0, 0];
  if (precision >= 1 && precision <= MAX_DECIMAL_PRECISION && scale <= precision) {
    return { kind: 'decimal', precision, scale, nullable };
  }
  const advice = name.startsWith('decimal')
    ? `Write decimal(P,S), with P from 1 to ${MAX_DECIMAL_PRECISION} digits in all, and S of them after the point.`
    : suggest(name || '?', [...SCALARS, 'decimal(P,S)', '[TYPE]', '{ field: TYPE }']);
  throw new TypeError(`the column "${column}" has the type ${inspect(spec)}, which does not exist. ${advice}`);
}

export function specOf(type: ColumnType): TypeSpec {
  if (type.kind === 'list') return [specOf(type.item)];
  if (type.kind === 'struct') return Object.fromEntries(type.fields.map(({ name, type }) => [name, specOf(type)]));
  const name: TypeName = type.kind === 'decimal' ? `decimal(${type.precision},${type.scale})` : type.kind;
  return type.nullable ? name : `${name}!`;
}

/** Whether the type, or a part of it, is known only to hold nulls. */
export function isOpen(type: ColumnType): boolean {
  if (type.kind === 'list') return isOpen(type.item);
  return type.kind === 'struct' ? type.fields.some((field) => isOpen(field.type)) : 'isOpen' in type;
}

/** In order, which an object would lose for a name such as `2024`. Null stands for a type that is not known. */
export type ColumnHints = readonly (readonly [name: string, type: TypeSpec | null])[];

/** Each holds every value of those before it. */
const INTEGERS = ['"int32"', '"int64"', '"bigint"'];

/** The one of two types that holds the values of both, leaving aside whether they may be null. */
export function commonType(a: TypeSpec | null, b: TypeSpec | null): TypeSpec | null {
  const [first, second] = [a, b].map((type) => JSON.stringify(type).replaceAll('!"', '"'));
  if (first === second) return a;
  const ranks = [first, second].map((type) => INTEGERS.indexOf(type));
  if (ranks.includes(-1)) return null;
  return ranks[0] > ranks[1] ? a : b;
}
