import type { ColumnTypes } from '../job/column-types.js';
import type { OutputOptions } from '../job/format-options.js';
import { CsvWriter } from './csv/csv-writer.js';
import type { ByteSink, RecordWriter } from './format.js';
import { GzipSink } from './gzip.js';
import { StepWriter } from './step/step-writer.js';
import { BytesWriter, JsonLineWriter, TextWriter } from './text/line-writers.js';

/** An output's options, with what a pipeline knows besides. */
export interface WriteOptions extends OutputOptions {
  /** Types for the columns that rows turn out to have, where `types` names none. They are all nullable. */
  hints?: ColumnTypes;
  /** Arrays and objects become Parquet's lists and structs, and not JSON. */
  nested?: boolean;
}

export interface FileWriter extends RecordWriter {
  /** Passes on what it holds, to free memory. The bytes of gzip and Parquet files depend on when this is called. */
  flush?(): void;
  /** About how much `flush` would free. */
  readonly heldBytes?: number;
  /** Of the text format: takes ready lines, in order with the other calls. */
  lines?: ByteSink;
}

export interface LoadedOutputFormat {
  /** With its dot, or empty. */
  extension: string;
  createWriter(sink: ByteSink): FileWriter;
}

/** `onEscape` is called for each CSV cell that is changed to keep it from running as a formula. */
export async function loadOutputFormat(
  options: OutputOptions | 'step',
  onEscape?: () => void,
): Promise<LoadedOutputFormat> {
  if (options === 'step') return { extension: '', createWriter: (sink) => new StepWriter(sink) };
  const format = await loadPlainFormat(options, onEscape);
  // Parquet compresses its own pages.
  if (options.compression === undefined || options.format === 'parquet') return format;
  return { extension: `${format.extension}.gz`, createWriter: (sink) => gzipped(format, new GzipSink(sink)) };
}

async function loadPlainFormat(options: OutputOptions, onEscape?: () => void): Promise<LoadedOutputFormat> {
  switch (options.format) {
    case 'text':
      return { extension: '', createWriter: (sink) => new TextWriter(sink) };
    case 'bytes':
      return { extension: '', createWriter: (sink) => new BytesWriter(sink) };
    case 'jsonl':
      return { extension: '.jsonl', createWriter: (sink) => new JsonLineWriter(sink) };
    case 'csv':
    case 'tsv':
      return { extension: `.${options.format}`, createWriter: (sink) => new CsvWriter(sink, options, onEscape) };
    case 'parquet': {
      const { ParquetFileWriter } = await import('./parquet/parquet-writer.js');
      return { extension: '.parquet', createWriter: (sink) => new ParquetFileWriter(sink, options) };
    }
  }
}

function gzipped(format: LoadedOutputFormat, gzip: GzipSink): FileWriter {
  const writer = format.createWriter(gzip.write);
  return {
    pair: (key, value) => writer.pair(key, value),
    record: (record) => writer.record(record),
    lines: writer.lines,
    flush() {
      writer.flush?.();
      gzip.flush();
    },
    end() {
      writer.end();
      gzip.end();
    },
  };
}
