// Looks into a file that this release or an earlier one wrote as output.
import { type ColumnType, specOf } from '../../job/column-types.js';
import type { InputFile } from '../../job/spec.js';
import type { Storage } from '../../storage/storage.js';
import { ByteRanges, READ_BYTES } from '../byte-ranges.js';
import { unpacked } from '../compression/codecs.js';
import { blamingFile } from '../parquet/blame.js';
import { columnsOf } from '../parquet/file-columns.js';
import { readFooter } from '../parquet/footer.js';
import { CsvSplitter } from './csv-splitter.js';
import { delimiterOf } from './csv-writer.js';

export interface StoredTable {
  /** Each in words. Only CSV and Parquet have any. */
  columns: string[];
  hasRows: boolean;
}

export async function inspectTable(file: InputFile, storage: Pick<Storage, 'open'>): Promise<StoredTable> {
  const [, format, compression] = /(?:\.(parquet|csv|tsv))?(\.gz|\.zst)?$/.exec(file.path)!;
  const handle = await storage.open(file);
  try {
    const ranges = await ByteRanges.open(file, handle, READ_BYTES);
    if (format === 'parquet') return await inspectParquet(ranges);
    const stored = ranges.chunks(0);
    const chunks = compression ? unpacked(compression === '.gz' ? 'gzip' : 'zstd', stored, file) : stored;
    if (format !== undefined) return await inspectCsv(chunks, delimiterOf(format));
    for await (const chunk of chunks) if (chunk.length > 0) return { columns: [], hasRows: true };
    return { columns: [], hasRows: false };
  } finally {
    await handle.close();
  }
}

async function inspectParquet(ranges: ByteRanges): Promise<StoredTable> {
  const { schema, groups } = await blamingFile(ranges.file, () => readFooter(ranges));
  const columns = columnsOf(schema.fields).map(
    ({ name, type }) => `"${name}" of type ${JSON.stringify(described(type))}`,
  );
  return { columns, hasRows: groups.some(({ rows }) => rows > 0) };
}

function described(type: ColumnType): unknown {
  if (type.kind === 'list') return [described(type.item)];
  if (type.kind === 'struct') return Object.fromEntries(type.fields.map(({ name, type }) => [name, described(type)]));
  return 'isOpen' in type ? 'null' : specOf(type);
}

async function inspectCsv(chunks: AsyncIterable<Buffer>, delimiter: number): Promise<StoredTable> {
  const table: StoredTable = { columns: [], hasRows: false };
  const splitter = new CsvSplitter(delimiter, ({ bytes }, starts) => {
    if (table.columns.length > 0) table.hasRows = true;
    else table.columns = starts.slice(1).map((end, index) => `"${bytes.toString('utf8', starts[index], end - 1)}"`);
  });
  for await (const chunk of chunks) {
    splitter.write(chunk);
    if (table.hasRows) break;
  }
  return table;
}
