// The columns that a table file reports in `StagedFile.schema`, and how the files of one output come to agree.
// Reports are journalled, so their form is a stored format.
import type { ColumnType } from './column-types.js';
import { MillraceError } from './failure.js';

export const TABLE_SCHEMA_VERSION = 1;

/**
 * A leaf is named as in the option `types`, or is one of these, which say what it may still become:
 * `null` has had no value, `whole` is a DOUBLE that holds only safe integers, and `small` an INT64 that does.
 */
export type StoredType = string | { item: StoredType } | { fields: StoredField[] };
export type StoredField = [name: string, type: StoredType];

export interface TableSchema {
  version: typeof TABLE_SCHEMA_VERSION;
  format: 'csv' | 'tsv' | 'parquet';
  compression?: 'gzip' | 'zstd';
  escapeFormulas?: false;
  /** In CSV every column is a `string`. */
  fields: StoredField[];
  /** The file has no rows, so its columns are only what was known in advance. */
  blank?: true;
  /** Of CSV: columns appeared after the header was written, so the header and the earlier rows lack them. */
  ragged?: true;
  /** Of Parquet whose schema changed on the way: where each of the whole files ends that it is made of. */
  pieceEnds?: number[];
}

/** The `detail` of a file that is to be written again. */
export interface Misfit {
  node: number;
  schema: string;
  /** Its new schema's index in `ConformPlan.schemas`. */
  target: number;
}

/** Each may become any later one with no loss. */
const WIDENINGS = [
  ['whole', 'small', 'bigint'],
  ['whole', 'small', 'number'],
];
const PLURALS: Record<string, string> = {
  whole: 'numbers',
  number: 'numbers',
  float32: 'numbers',
  small: 'bigints',
  bigint: 'bigints',
  timestamp: 'Dates',
  bytes: 'byte arrays',
  json: 'arrays or objects',
  string: 'strings',
  boolean: 'booleans',
};

export function encodeSchema(schema: Omit<TableSchema, 'version'>): string {
  return JSON.stringify({ version: TABLE_SCHEMA_VERSION, ...schema });
}

export function decodeSchema(text: string): TableSchema {
  const schema = JSON.parse(text) as TableSchema;
  if (schema.version === TABLE_SCHEMA_VERSION) return schema;
  throw new MillraceError('refused', 'a table was written by a later release of Millrace', {
    hint: 'Run the same release on the coordinator and on every worker.',
  });
}

/** The table that a file belongs to: its folder, less the names of partitions such as `day=1`. */
export function tableOf(fileName: string): string {
  const folders = fileName.split('/').slice(0, -1);
  return folders.filter((folder) => !folder.includes('=')).join('/');
}

/**
 * The schema that each of an output's files is to have. A job may write unrelated tables to folders such as `users`
 * and `orders`, so these agree with each other only if they have the same columns, of types that can be merged.
 */
export function agreedSchemas(files: readonly { name: string; schema: string }[]): string[] {
  const tables = groupBy(files, ({ name }) => tableOf(name));
  const agreed = new Map(
    [...tables].map(([table, members]) => [table, agreedSchema(members.map(({ schema }) => schema))]),
  );
  const namesOf = (schema: string): string =>
    JSON.stringify(
      decodeSchema(schema)
        .fields.map(([name]) => name)
        .sort(),
    );
  for (const alike of groupBy([...agreed], ([, schema]) => namesOf(schema)).values()) {
    const shared = mergedSchema(alike.map(([, schema]) => schema));
    if (typeof shared === 'string') for (const [table] of alike) agreed.set(table, shared);
  }
  return files.map(({ name }) => agreed.get(tableOf(name))!);
}

/** The schema that holds the rows of all these files, which come in file order. Columns are in order of appearance. */
function agreedSchema(schemas: readonly string[]): string {
  const merged = mergedSchema(schemas);
  if (typeof merged === 'string') return merged;
  throw new MillraceError('plugin-invalid', `the files of the output cannot share a schema: ${merged.message}`);
}

function mergedSchema(schemas: readonly string[]): string | TypeError {
  const all = [...new Set(schemas)].map(decodeSchema);
  const filled = all.filter(({ blank }) => !blank);
  try {
    const fields = (filled.length > 0 ? filled : all)
      .map((schema) => schema.fields)
      .reduce((agreed, next) => mergeFields(agreed, next, ''));
    const { format, compression, escapeFormulas } = all[0];
    return encodeSchema({ format, compression, escapeFormulas, fields });
  } catch (error) {
    if (error instanceof TypeError) return error;
    throw error;
  }
}

/** Whether a file can be published as it is. */
export function fitsSchema(schema: string, agreed: string): boolean {
  if (schema === agreed) return true;
  const own = decodeSchema(schema);
  return !own.ragged && !own.pieceEnds && isSameType(own, decodeSchema(agreed));
}

/** Whether both are written alike. */
function isSameType(a: StoredType, b: StoredType): boolean {
  if (typeof a === 'string' || typeof b === 'string') return writtenAs(a) === writtenAs(b);
  if ('item' in a || 'item' in b) return 'item' in a && 'item' in b && isSameType(a.item, b.item);
  return (
    a.fields.length === b.fields.length &&
    a.fields.every(([name, type], index) => name === b.fields[index][0] && isSameType(type, b.fields[index][1]))
  );
}

export function writtenAs<Type extends StoredType>(type: Type): Type | string {
  return type === 'whole' ? 'number' : type === 'small' ? 'bigint' : type;
}

export function storedType(type: ColumnType): StoredType {
  if (type.kind === 'list') return { item: storedType(type.item) };
  if (type.kind === 'struct') return { fields: type.fields.map(({ name, type }) => [name, storedType(type)]) };
  const name = type.kind === 'decimal' ? `decimal(${type.precision},${type.scale})` : type.kind;
  return `${name === 'int64' ? 'bigint' : name}${type.nullable ? '' : '!'}`;
}

/** The type that holds the values of both. If there is none, it throws a `TypeError` that names the column. */
export function mergeTypes(a: StoredType, b: StoredType, column: string): StoredType {
  if (a === b || b === 'null') return a;
  if (a === 'null') return b;
  if (typeof a === 'string' && typeof b === 'string') {
    const [x, y] = [a, b].map((type) => (type === 'float32' ? 'number' : type));
    const chain = WIDENINGS.find((types) => types.includes(x) && types.includes(y));
    if (chain) return chain[Math.max(chain.indexOf(x), chain.indexOf(y))];
    if ([x, y].includes('bigint') && [x, y].includes('number')) {
      throw new TypeError(
        `the column "${column}" holds both fractions and integers beyond 2^53, and neither DOUBLE nor INT64 has room ` +
          `for both; give it a decimal type in the output's "types", or convert its values`,
      );
    }
  } else if (typeof a !== 'string' && typeof b !== 'string') {
    if ('item' in a && 'item' in b) return { item: mergeTypes(a.item, b.item, `${column}[]`) };
    if ('fields' in a && 'fields' in b) return { fields: mergeFields(a.fields, b.fields, `${column}.`) };
  }
  throw new TypeError(
    `the column "${column}" holds both ${plural(a)} and ${plural(b)}; ` +
      `convert its values to one type, or make it 'json' in the output's "types"`,
  );
}

function mergeFields(a: readonly StoredField[], b: readonly StoredField[], prefix: string): StoredField[] {
  const fields = new Map(a);
  for (const [name, type] of b) fields.set(name, mergeTypes(fields.get(name) ?? 'null', type, prefix + name));
  return [...fields];
}

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)!.push(item);
  }
  return groups;
}

function plural(type: StoredType): string {
  if (typeof type !== 'string') return 'item' in type ? 'lists' : 'objects';
  return PLURALS[type] ?? `values of the type '${type}'`;
}
