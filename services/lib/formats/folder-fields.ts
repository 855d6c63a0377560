// The fields that a file's rows get from outside it: from folders named `name=value`, or from a Delta table's log.
import { unescape } from 'node:querystring';
import { parseColumns, type TypeSpec } from '../job/column-types.js';
import { MillraceError } from '../job/failure.js';
import { detailOf } from '../job/file-detail.js';
import type { InputOptions } from '../job/format-options.js';
import type { InputFile } from '../job/spec.js';
import { BadRecord } from './format.js';
import { textConverter } from './types/convert.js';
import { compileWhere } from './where.js';

const HIVE_NULL = '__HIVE_DEFAULT_PARTITION__';
const SEPARATOR = process.platform === 'win32' ? /[/\\]/ : '/';

type Named = Pick<InputFile, 'path' | 'detail'>;

export interface FolderField {
  name: string;
  value: unknown;
  /** Rows that lack the field are given it. Otherwise only `where` sees it. */
  isGiven: boolean;
  /** All of the file's rows are taken to have this value, so the file can be skipped by it. */
  isPartition: boolean;
}

/** Whether the format's records are objects, to which fields can be added. */
export function hasFields({ format }: Pick<InputOptions, 'format'>): boolean {
  return format !== 'lines' && format !== 'file' && format !== 'blocks';
}

/** The texts in a path's folders, with Hive's escapes undone. Of two with one name, the outer counts. */
export function folderTexts(path: string): Map<string, string | null> {
  const texts = new Map<string, string | null>();
  for (const folder of path.includes('=') ? path.split(SEPARATOR).slice(0, -1) : []) {
    const at = folder.indexOf('=');
    const [name, text] = [unescapeHive(folder.slice(0, at)), folder.slice(at + 1)];
    if (at > 0 && !texts.has(name)) texts.set(name, text === HIVE_NULL ? null : unescapeHive(text));
  }
  return texts;
}

export function folderFields(file: Named, options: InputOptions): FolderField[] {
  const { partitions, where = {} } = options;
  const declared = (name: string): TypeSpec | undefined =>
    Object.hasOwn(options.types ?? {}, name) ? options.types![name] : undefined;
  const { tableFields = [] } = detailOf(file);
  const fields = tableFields.map(([name, text, type]): FolderField => {
    if (text === undefined) return { name, value: null, isGiven: true, isPartition: false };
    const value = convert(file, name, text, declared(name) ?? (type as TypeSpec));
    const isSmall = !declared(name) && typeof value === 'bigint' && Number.isSafeInteger(Number(value));
    return { name, value: isSmall ? Number(value) : value, isGiven: partitions !== false, isPartition: true };
  });
  for (const [name, text] of folderTexts(file.path)) {
    if (!(partitions || Object.hasOwn(where, name)) || fields.some((field) => field.name === name)) continue;
    const value = convert(file, name, text, declared(name), options);
    const isGiven = partitions === true && hasFields(options);
    fields.push({ name, value, isGiven, isPartition: isGiven || !hasFields(options) });
  }
  return fields;
}

/** Tells whether `where` leaves no row of a file, or of a folder if the path ends with a slash. */
export function whereRulesOut(options: InputOptions): (file: Named) => boolean {
  const conditions = compileWhere(options);
  if (conditions.length === 0) return () => false;
  return (file) =>
    folderFields(file, options).some(({ name, value, isPartition }) =>
      blamingFolder(file, () => isPartition && conditions.some((it) => it.field === name && !it.passes(value))),
    );
}

function convert(file: Named, name: string, text: string | null, type?: TypeSpec, options?: InputOptions): unknown {
  if (type === undefined) return text;
  const [column] = parseColumns({ [name]: type });
  return blamingFolder(file, () => textConverter(column, options ?? {})(text ?? '', text !== null));
}

function blamingFolder<Result>({ path }: Named, judge: () => Result): Result {
  try {
    return judge();
  } catch (error) {
    if (!(error instanceof BadRecord)) throw error;
    throw new MillraceError('bad-record', `cannot use the folder of ${path}: ${error.message}`, { hint: error.hint });
  }
}

/** A percent sign that starts no escape is text. */
function unescapeHive(text: string): string {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => unescape(escapes));
}
