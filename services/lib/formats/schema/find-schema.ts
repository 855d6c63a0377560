// What `mr schema` prints.
import { isDeepStrictEqual } from 'node:util';
import { specOf, type TypeSpec } from '../../job/column-types.js';
import { MillraceError } from '../../job/failure.js';
import { detailOf } from '../../job/file-detail.js';
import type { InputOptions } from '../../job/format-options.js';
import type { InputFile } from '../../job/spec.js';
import type { Storage } from '../../storage/storage.js';
import { columnNames, parquetColumnsOf, spreadOver } from '../file-columns.js';
import { folderTexts } from '../folder-fields.js';
import { isStruct } from '../types/convert.js';
import { fitTexts } from './fit-texts.js';
import { columnsOfRows, fitValues } from './fit-values.js';
import { guessFormat, sampleRecords } from './sample-records.js';

const MAX_FILES = 16;

export interface FoundSchema {
  /** With `types`, and all else that it takes to read the files so. */
  options: InputOptions;
  columns: { name: string; type: TypeSpec; nulls: number; example: unknown }[];
  /** How many records the types were fitted to. */
  records: number;
  notes: string[];
}

type Types = Map<string, TypeSpec>;

export async function findSchema(
  all: InputFile[],
  given: Partial<InputOptions>,
  wantedRecords: number,
  storage: Storage,
): Promise<FoundSchema> {
  const files = spreadOver(
    all.filter(({ bytes }) => bytes > 0),
    MAX_FILES,
  );
  if (files.length === 0) throw new MillraceError('refused', 'the input is empty, so it has no columns');
  const options: InputOptions = { ...given, format: given.format ?? (await guessFormat(files[0], storage)) };
  let sample = await sampleRecords(files, options, wantedRecords, storage);
  const path = options.format === 'json' && sample.records.length === files.length && envelopeField(sample.records);
  if (path) sample = await sampleRecords(files, Object.assign(options, { path }), wantedRecords, storage);

  const rows = sample.records.filter(isStruct);
  const values = columnsOfRows(rows);
  const notes = sample.fault === undefined ? [] : [`Not every record can be read so. ${sample.fault}`];
  const types: Types = new Map();
  if (options.format === 'parquet') await addParquetTypes(types, notes, files, values, storage);
  else if (options.format === 'csv' || options.format === 'tsv') {
    const header = await columnNames(files[0], options, storage);
    const fit = fitTexts(new Map([...header.map((name) => [name, []]), ...values] as [string, string[]][]));
    for (const [name, kind] of fit.kinds) types.set(name, kind);
    notes.push(...fit.notes);
    Object.assign(options, fit.spelling);
  } else for (const [name, column] of values) types.set(name, fitValues(column));
  if (types.size === 0) {
    throw new MillraceError('refused', `read as '${options.format}', the input has no columns`, {
      hint: sample.fault ?? 'If that is the wrong format, pass --format.',
    });
  }

  const inFolders = addFolderTypes(types, all);
  if (inFolders.size > 0) options.partitions = true;
  const columns = [...types].map(([name, type]) => {
    const column = inFolders.get(name) ?? values.get(name) ?? [];
    const present = column.filter(
      (value) => value !== null && value !== '' && !options.nulls?.includes(value as string),
    );
    return { name, type, nulls: (inFolders.has(name) ? column : rows).length - present.length, example: present.at(0) };
  });
  return {
    options: { format: options.format, ...(options as object), types: Object.fromEntries(types) },
    columns,
    records: rows.length,
    notes,
  };
}

/** The one field that holds the records, in documents such as `{ "Records": [...] }`. */
function envelopeField(documents: unknown[]): string | undefined {
  if (!documents.every(isStruct)) return undefined;
  const holdsRows = (value: unknown): boolean => Array.isArray(value) && value.length > 0 && value.every(isStruct);
  const fields = [...columnsOfRows(documents)].filter(([, values]) => values.some(holdsRows));
  return fields.length === 1 ? fields[0][0] : undefined;
}

async function addParquetTypes(
  types: Types,
  notes: string[],
  files: InputFile[],
  values: Map<string, unknown[]>,
  storage: Storage,
): Promise<void> {
  const differing = new Set<string>();
  for (const file of files) {
    for (const { name, type } of await parquetColumnsOf(file, storage)) {
      const isLarge = type.kind === 'int64' && values.get(name)?.some((value) => typeof value === 'bigint');
      const spec = specOf(isLarge ? { kind: 'bigint', nullable: type.nullable } : type);
      if (!types.has(name)) types.set(name, spec);
      else if (!isDeepStrictEqual(types.get(name), spec)) differing.add(name);
    }
    for (const [name, , type] of detailOf(file).tableFields ?? []) {
      const isSmall = type === 'bigint' && !values.get(name)?.some((value) => typeof value === 'bigint');
      if (type && !types.has(name)) types.set(name, isSmall ? 'int64' : (type as TypeSpec));
    }
  }
  for (const name of differing)
    notes.push(`The files disagree on the type of ${JSON.stringify(name)}. The first is shown.`);
}

/** Gives the texts of the fields that only folders have. */
function addFolderTypes(types: Types, files: InputFile[]): Map<string, unknown[]> {
  const texts = columnsOfRows(files.map(({ path }) => Object.fromEntries(folderTexts(path))));
  for (const [name, column] of texts) {
    if (types.has(name)) {
      texts.delete(name);
      continue;
    }
    // Folders of months are numbers, though they are padded.
    const { kinds, spelling } = fitTexts(
      new Map([[name, column.map((text) => String(text ?? '').replace(/^0(?=\d$)/, ''))]]),
    );
    types.set(name, Object.keys(spelling).length === 0 ? kinds.get(name)! : 'string');
  }
  return texts;
}
