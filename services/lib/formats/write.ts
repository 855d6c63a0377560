import type { ByteSink, RecordWriter } from './format.js';
import { StepWriter } from './step/step-writer.js';
import { loadCodec } from './writers/codecs.js';
import { type CompressedSink, GzipSink, ZstdSink } from './writers/compressed-sink.js';
import { DeclaredTypes, storedFields, type WriteOptions } from './writers/declared-types.js';
import { BytesWriter, JsonLineWriter, JsonValueWriter, TextWriter, TypedJsonWriter } from './writers/line-writers.js';

export type { WriteOptions };

export interface FileWriter extends RecordWriter {
  /** Passes on what it holds, to free memory. The bytes of compressed and Parquet files depend on when this is called. */
  flush?(): void;
  /** About how much `flush` would free. */
  readonly heldBytes?: number;
  /** Of the text format: takes ready lines, in order with the other calls. */
  lines?: ByteSink;
  /** Of CSV: takes a ready row, without its line end. */
  row?: ByteSink;
  /** Of a table, once it has ended: its `TableSchema`, encoded. */
  schema?(): string | undefined;
}

export interface LoadedOutputFormat {
  /** With its dot, or empty. */
  extension: string;
  createWriter(sink: ByteSink): FileWriter;
}

/** `onEscape` is called for each CSV cell that is changed to keep it from running as a formula. */
export async function loadOutputFormat(
  options: WriteOptions | 'step',
  onEscape?: () => void,
): Promise<LoadedOutputFormat> {
  if (options === 'step') return { extension: '', createWriter: (sink) => new StepWriter(sink) };
  const format = await loadPlainFormat(options, onEscape);
  // Parquet compresses its own pages.
  if (options.compression === undefined || options.format === 'parquet') return format;
  if (options.compression === 'gzip') {
    return { extension: `${format.extension}.gz`, createWriter: (sink) => compressed(format, new GzipSink(sink)) };
  }
  const zstd = await loadCodec('zstd');
  return { extension: `${format.extension}.zst`, createWriter: (sink) => compressed(format, new ZstdSink(sink, zstd)) };
}

async function loadPlainFormat(options: WriteOptions, onEscape?: () => void): Promise<LoadedOutputFormat> {
  switch (options.format) {
    case 'text':
      return { extension: '', createWriter: (sink) => new TextWriter(sink) };
    case 'bytes':
      return { extension: '', createWriter: (sink) => new BytesWriter(sink) };
    case 'jsonl': {
      const fields = storedFields(options.types ?? {});
      const Writer = options.nested ? JsonValueWriter : JsonLineWriter;
      if (fields.length === 0) return { extension: '.jsonl', createWriter: (sink) => new Writer(sink) };
      const encode = (await import('./writers/typed-json.js')).rowEncoder(fields);
      return { extension: '.jsonl', createWriter: (sink) => new TypedJsonWriter(sink, encode) };
    }
    case 'csv':
    case 'tsv': {
      const { CsvWriter } = await import('./writers/csv-writer.js');
      const declared = new DeclaredTypes(options);
      return {
        extension: `.${options.format}`,
        createWriter: (sink) => new CsvWriter(sink, options, declared, onEscape),
      };
    }
    case 'parquet': {
      const { ParquetFileWriter } = await import('./writers/parquet/parquet-writer.js');
      const [declared, compress] = [new DeclaredTypes(options), await loadCodec(options.compression ?? 'snappy')];
      return {
        extension: '.parquet',
        createWriter: (sink) => new ParquetFileWriter(sink, options, declared, compress),
      };
    }
  }
}

function compressed(format: LoadedOutputFormat, sink: CompressedSink): FileWriter {
  const writer = format.createWriter(sink.write);
  return {
    pair: (key, value) => writer.pair(key, value),
    record: (record) => writer.record(record),
    lines: writer.lines,
    row: writer.row,
    schema: () => writer.schema?.(),
    get heldBytes() {
      return (writer.heldBytes ?? 0) + sink.heldBytes;
    },
    flush() {
      writer.flush?.();
      sink.flush();
    },
    end() {
      writer.end();
      sink.end();
    },
  };
}
