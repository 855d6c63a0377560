// Writes a table of ours again, with the schema that its output has agreed on.
import type { InputFile, Split } from '../../job/spec.js';
import type { TableSchema } from '../../job/table-schema.js';
import { ByteWriter } from '../../records/bytes.js';
import type { Storage } from '../../storage/storage.js';
import { ByteRanges, READ_BYTES } from '../byte-ranges.js';
import { unpacked } from '../compression/codecs.js';
import { type ByteSink, DRAINED } from '../format.js';
import { openSplit } from '../read.js';
import { type FileWriter, loadOutputFormat } from '../write.js';
import { CsvSplitter } from './csv-splitter.js';
import { delimiterOf } from './csv-writer.js';

export interface Rewrite {
  file: InputFile;
  schema: TableSchema;
  agreed: TableSchema;
  storage: Pick<Storage, 'open'>;
  /** Called for each block that is read. */
  onProgress(): void;
}

export async function rewriteTable(rewrite: Rewrite, sink: ByteSink): Promise<void> {
  const { format, compression, escapeFormulas, fields } = rewrite.agreed;
  const writer = (await loadOutputFormat({ format, compression, escapeFormulas, agreed: fields })).createWriter(sink);
  if (!rewrite.schema.blank) await (format === 'parquet' ? copyParquet : copyCsv)(rewrite, writer);
  writer.end();
}

async function copyParquet({ file, schema, storage, onProgress }: Rewrite, writer: FileWriter): Promise<void> {
  const ends = schema.pieceEnds ?? [file.bytes];
  for (const [index, end] of ends.entries()) {
    const start = ends[index - 1] ?? 0;
    const piece: Split = { ...file, bytes: end - start, source: '', start: 0, end: end - start, fromStep: false };
    const open: Storage['open'] = async () => {
      const whole = await storage.open(file);
      return { read: (target, position) => whole.read(target, start + position), close: () => whole.close() };
    };
    const cursor = await openSplit(piece, { format: 'parquet' }, { open });
    try {
      while (await cursor.refill()) {
        for (let row; (row = cursor.next()) !== DRAINED;) writer.record(row);
        onProgress();
      }
    } finally {
      await cursor.close();
    }
  }
}

async function copyCsv({ file, schema, agreed, storage, onProgress }: Rewrite, writer: FileWriter): Promise<void> {
  const indexes = new Map(schema.fields.map(([name], index) => [name, index]));
  const sources = agreed.fields.map(([name]) => indexes.get(name) ?? -1);
  const delimiter = delimiterOf(schema.format);
  const out = new ByteWriter();
  let isHeader = true;
  const rows = new CsvSplitter(delimiter, (input, starts) => {
    out.position = 0;
    for (let i = 0; i < sources.length; i++) {
      if (i > 0) out.byte(delimiter);
      // A row lacks the columns that appeared after it.
      const source = sources[i];
      if (source >= 0 && source + 1 < starts.length) out.copy(input, starts[source], starts[source + 1] - 1);
    }
    if (!isHeader) writer.row!(out.written());
    isHeader = false;
  });
  const handle = await storage.open(file);
  try {
    const stored = (await ByteRanges.open(file, handle, READ_BYTES)).chunks(0);
    for await (const chunk of schema.compression ? unpacked(schema.compression, stored, file) : stored) {
      rows.write(chunk);
      onProgress();
    }
  } finally {
    await handle.close();
  }
}
