// Divides an input's options between a format's own reader and what is done around it.
import { MillraceError } from '../job/failure.js';
import type { InputFile } from '../job/spec.js';
import { type FolderField, hasFields } from './folder-fields.js';
import type { FolderFilter, ReadOptions } from './format.js';
import { compileWhere } from './where.js';
import type { RowRules } from './wrapping-cursors.js';

/** `rules` is absent if the reader's rows are right as they are. */
export function divideOptions(
  file: InputFile,
  options: ReadOptions,
  fields: FolderField[],
): { forReader: ReadOptions; rules?: RowRules } {
  const { demand, format } = options;
  const conditions = compileWhere(options).map((condition) => ({
    ...condition,
    fallback: fields.find(({ name }) => name === condition.field)?.value,
  }));
  if (!hasFields(options)) {
    const stray = conditions.find(({ fallback }) => fallback === undefined)?.field;
    if (stray === undefined) return { forReader: options };
    throw new MillraceError(
      'bad-record',
      `where names "${stray}", but ${file.path} lies in no folder named ${stray}=...`,
      {
        hint: `The records of '${format}' have no fields of their own.`,
      },
    );
  }
  if (fields.length + conditions.length === 0) return { forReader: options };

  const supplied = new Set(fields.map(({ name }) => name));
  const tested = conditions.map(({ field }) => field);
  const selected = format === 'parquet' ? options.columns : undefined;
  const unwanted = selected ? tested.filter((name) => !selected.includes(name)) : [];
  const used = demand?.fields ?? 'all';
  const isWanted = (name: string): boolean => (used === 'all' || used.has(name)) && (selected?.includes(name) ?? true);
  const given = fields.filter(({ name, isGiven }) => isGiven && isWanted(name));
  const forReader: ReadOptions = {
    ...options,
    supplied,
    columns: selected ? [...selected, ...unwanted] : options.columns,
    demand: demand && {
      ...demand,
      fields: used === 'all' ? used : new Map([...used, ...tested.map((name) => [name, 'all'] as const)]),
      // The reader would test these before they are given, or though the code never sees them.
      tests: demand.tests?.filter(({ field }) => !supplied.has(field) && !unwanted.includes(field)),
    },
  };
  return { forReader, rules: given.length + conditions.length > 0 ? { conditions, given, unwanted } : undefined };
}

/** The fields of a filter that no row would pass if the folders' values counted; undefined if there is none. */
export function failedFilter(options: ReadOptions, fields: FolderField[]): readonly string[] | undefined {
  const selected = options.format === 'parquet' ? options.columns : undefined;
  const known = fields.filter(
    ({ name, isGiven, isPartition }) => isGiven && isPartition && (selected?.includes(name) ?? true),
  );
  if (known.length === 0) return undefined;
  const values = Object.fromEntries(known.map(({ name, value }) => [name, value]));
  const fails = ({ fields, passes }: FolderFilter): boolean => {
    try {
      return fields.every((name) => Object.hasOwn(values, name)) && !passes(structuredClone(values));
    } catch {
      // The rows must reach the code, which will throw too.
      return false;
    }
  };
  const tests = (options.demand?.tests ?? []).map((test): FolderFilter => ({
    fields: [test.field],
    passes: (row) => test.passes(row[test.field]),
  }));
  return [...(options.folderFilters ?? []), ...tests].find(fails)?.fields;
}
