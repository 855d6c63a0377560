// `partitionBy`: fields leave the row, and name its folder as Hive does.
import { DAY_MS } from '../../lib/job/units.js';
import { types } from 'node:util';
import { kindOf } from '../../lib/formats/json-text.js';
import type { WriteOptions } from '../../lib/formats/write.js';
import { preview } from '../../lib/job/field-checks.js';

const NULL_MARKER = '__HIVE_DEFAULT_PARTITION__';
/** Hive's set, with what Windows forbids besides, so that a result has the same names everywhere. */
const ESCAPED = /[\p{Cc}"#%'*/:=?\\{[\]^<>|]|[. ]$/gu;
const MAX_KNOWN_NAMES = 20_000;

export class PartitionFolders {
  private readonly levels: {
    field: string;
    isDate: boolean;
    known: Map<unknown, string>;
    times: Map<unknown, string>;
  }[];

  constructor(
    private readonly fields: readonly string[],
    { types, hints }: WriteOptions,
  ) {
    this.levels = fields.map((field) => {
      const type = types?.[field] ?? hints?.find(([name]) => name === field)?.[1];
      return { field, isDate: type === 'date' || type === 'date!', known: new Map(), times: new Map() };
    });
  }

  folderOf(row: unknown): string {
    if (kindOf(row) !== 'Object') throw new TypeError(`partitionBy needs rows that are objects, not ${preview(row)}`);
    let folder = '';
    for (const { field, isDate, known, times } of this.levels) {
      const value = Object.hasOwn(row as object, field) ? (row as Record<string, unknown>)[field] : undefined;
      const isTime = typeof value === 'object' && types.isDate(value);
      const names = isTime ? times : known;
      const key = isTime ? value.getTime() : value;
      let name = names.get(key);
      if (name === undefined) {
        name = `${escape(field)}=${escape(valueText(field, value, isDate))}`;
        if (names.size < MAX_KNOWN_NAMES) names.set(key, name);
      }
      folder = folder === '' ? name : `${folder}/${name}`;
    }
    return folder;
  }

  restOf(row: unknown): Record<string, unknown> {
    const all = row as Record<string, unknown>;
    const rest: Record<string, unknown> = {};
    for (const name in all) {
      if (!Object.prototype.hasOwnProperty.call(all, name) || this.fields.includes(name)) continue;
      if (name === '__proto__') Object.defineProperty(rest, name, { value: all[name], enumerable: true });
      else rest[name] = all[name];
    }
    return rest;
  }
}

/** The options of the files themselves, which lack these fields. */
export function withoutFields(options: WriteOptions, fields: readonly string[]): WriteOptions {
  const stays = ([name]: readonly [string, unknown]): boolean => !fields.includes(name);
  const types = options.types && Object.fromEntries(Object.entries(options.types).filter(stays));
  const columns = options.columns?.filter((name) => !fields.includes(name));
  return { ...options, columns, types, hints: options.hints?.filter(stays) };
}

function valueText(field: string, value: unknown, isDate: boolean): string {
  // As in Hive and Spark, empty text has no folder of its own.
  if (value === null || value === undefined || value === '') return NULL_MARKER;
  if (['string', 'number', 'bigint', 'boolean'].includes(typeof value)) return String(value as string);
  if (!types.isDate(value) || Number.isNaN(value.getTime())) {
    throw new TypeError(`the field "${field}" of partitionBy is ${preview(value)}, which cannot name a folder`);
  }
  const [day, time] = value.toISOString().split('T');
  if (value.getTime() % DAY_MS === 0) return day;
  if (isDate) throw new TypeError(`the column "${field}" is a 'date', and ${preview(value)} has a time of day`);
  return `${day} ${time.replace(/(\.000)?Z$/, '')}`;
}

function escape(text: string): string {
  return text.replace(ESCAPED, (found) => Buffer.from(found).toString('hex').toUpperCase().replace(/../g, '%$&'));
}
