// The columns that a pipeline's source is known to have before it is read, for the tables that keep them.
import { columnNames, parquetColumnsOf, spreadOver } from '../lib/formats/file-columns.js';
import { type ColumnHints, commonType, isOpen, specOf, type TypeSpec } from '../lib/job/column-types.js';
import { detailOf } from '../lib/job/file-detail.js';
import type { InputOptions } from '../lib/job/format-options.js';
import type { InputFile } from '../lib/job/spec.js';
import { storage } from '../lib/storage/index.js';

const FILES_ASKED = 8;

/** A column that holds only nulls has no type, and leaves the choice to the other files. */
type Typed = readonly [name: string, type?: TypeSpec];

/** Of a few files, with the types on which they agree. What is wrong with a file is for its reader to say. */
export async function sourceTypes(files: readonly InputFile[], options: InputOptions): Promise<ColumnHints> {
  const tables = await Promise.all(
    spreadOver(files, FILES_ASKED).map((file) => typesIn(file, options).catch(() => [])),
  );
  const types = new Map<string, TypeSpec | null | undefined>();
  for (const [name, type] of tables.flat()) {
    const earlier = types.get(name);
    types.set(name, earlier === undefined ? type : commonType(earlier, type ?? earlier));
  }
  return [...types].map(([name, type = null]) => [name, type]);
}

async function typesIn(file: InputFile, options: InputOptions): Promise<Typed[]> {
  if (options.format !== 'parquet') return (await columnNames(file, options, storage)).map((name) => [name, 'string']);
  const own = (await parquetColumnsOf(file, storage)).map(({ name, type }): Typed =>
    isOpen(type) ? [name] : [name, specOf(type)],
  );
  const { tableFields = [] } = options.partitions === false ? {} : detailOf(file);
  return [...own, ...tableFields.flatMap(([name, , type]): Typed[] => (type ? [[name, type as TypeSpec]] : []))];
}
