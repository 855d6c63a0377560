import { encodeSchema } from '../../job/table-schema.js';
import { KiB } from '../../job/units.js';
import { ByteWriter } from '../../records/bytes.js';
import type { ByteSink, RecordWriter } from '../format.js';
import { CompiledRows } from './compiled-rows.js';
import { CsvCells, type CsvColumn, csvColumn } from './csv-cells.js';
import { csvRowCode } from './csv-row-code.js';
import type { DeclaredTypes, WriteOptions } from './declared-types.js';
import { oneLine } from './line-writers.js';
import type { TableColumns } from './table-columns.js';
import { appendUtf8 } from './utf8.js';

const HELD_BYTES = 128 * KiB;
const [COMMA, TAB, LF, QUOTE] = Buffer.from(',\t\n"');

export function delimiterOf(format: string): number {
  return format === 'tsv' ? TAB : COMMA;
}

export class CsvWriter implements RecordWriter {
  private readonly table: TableColumns;
  private readonly columns: CsvColumn[] = [];
  private readonly cells: CsvCells;
  private readonly delimiter: number;
  private readonly compiled = new CompiledRows(() =>
    csvRowCode(this.table.names, this.columns, this.cells, this.delimiter),
  );
  private header: readonly string[] = [];
  private headerLine = Buffer.alloc(0);
  private hasRows = false;
  private hasFinishedLines = false;

  constructor(
    private readonly sink: ByteSink,
    private readonly options: WriteOptions,
    private readonly declared: DeclaredTypes,
    onEscape = (): void => {},
  ) {
    this.table = declared.createTable();
    this.delimiter = delimiterOf(options.format);
    this.cells = new CsvCells(options.escapeFormulas === false ? undefined : onEscape);
    if (this.table.names.length > 0) this.addColumns();
  }

  get heldBytes(): number {
    return this.cells.out.bytes.length;
  }

  pair(key: unknown, value: unknown): void {
    this.writeRow(this.table.cellsOfPair(key, value));
  }

  record(record: unknown): void {
    if (typeof record !== 'string') {
      const start = this.compiled.write(record);
      return start >= 0 ? this.endRow(start) : this.writeRow(this.table.cellsOf(record));
    }
    this.hasFinishedLines = true;
    this.checkHeaderHolds();
    appendUtf8(this.cells.out, oneLine(record));
    this.endLine();
  }

  readonly row: ByteSink = (bytes) => {
    const { out } = this.cells;
    out.raw(bytes);
    this.endRow(out.position - bytes.length);
  };

  flush(): void {
    this.drain();
    this.cells.out = new ByteWriter(0);
  }

  end(): void {
    if (this.header.length === 0 && !this.hasFinishedLines) this.writeHeader(this.declared.blankNames);
    this.flush();
  }

  /** Finished lines may be anything, so a file that has some takes no part in agreeing. */
  schema(): string | undefined {
    if (this.hasFinishedLines) return undefined;
    const { format, compression, escapeFormulas } = this.options;
    return encodeSchema({
      format: format as 'csv' | 'tsv',
      compression,
      ...(escapeFormulas === false && { escapeFormulas }),
      fields: (this.hasRows ? this.table.names : this.header).map((name) => [name, 'string']),
      ...(!this.hasRows && { blank: true }),
      ...(this.columns.length > this.header.length && { ragged: true }),
    });
  }

  private writeRow(values: readonly unknown[]): void {
    if (values.length > this.columns.length) this.addColumns();
    const { cells, columns, delimiter } = this;
    const { out } = cells;
    const start = out.position;
    for (let i = 0; i < columns.length; i++) {
      if (i > 0) out.byte(delimiter);
      cells.cell(values[i], columns[i]);
    }
    this.endRow(start);
  }

  /** Readers pass over a row of bare delimiters as blank, and over one that repeats the header. Quotes prevent both. */
  private endRow(start: number): void {
    const { out } = this.cells;
    const { headerLine, columns } = this;
    const length = out.position - start;
    if (length < columns.length) {
      out.reserve(2);
      out.bytes.fill(this.delimiter, start, (out.position += 2)).fill(QUOTE, start, start + 2);
    } else if (
      length === headerLine.length &&
      columns.length > 1 &&
      headerLine.compare(out.bytes, start, out.position) === 0
    ) {
      const cell = new RegExp(`((?:"[^"]*")+)|[^${String.fromCharCode(this.delimiter)}]+`, 'g');
      out.position = start;
      appendUtf8(
        out,
        headerLine.toString().replace(cell, (text, quoted?: string) => quoted ?? `"${text}"`),
      );
    }
    this.hasRows = true;
    this.endLine();
  }

  private addColumns(): void {
    const { names } = this.table;
    for (const name of names.slice(this.columns.length)) this.columns.push(csvColumn(name, this.declared.typeOf(name)));
    if (this.header.length === 0) this.writeHeader(names);
    this.checkHeaderHolds();
  }

  /** A file whose rows outgrow its header is written again, which cannot be done to finished lines. */
  private checkHeaderHolds(): void {
    if (!this.hasFinishedLines || this.columns.length === this.header.length) return;
    const name = JSON.stringify(this.table.names[this.header.length]);
    throw new TypeError(
      `unknown column ${name}: this file has ${this.header.join(', ')}; list them all in output.columns`,
    );
  }

  private writeHeader(names: readonly string[]): void {
    if (names.length === 0) return;
    this.header = [...names];
    const { out } = this.cells;
    const start = out.position;
    for (const [index, name] of names.entries()) {
      if (index > 0) out.byte(this.delimiter);
      this.cells.text(name, name);
    }
    this.headerLine = Buffer.from(out.written().subarray(start));
    this.endLine();
  }

  private endLine(): void {
    const { out } = this.cells;
    out.byte(LF);
    if (out.position >= HELD_BYTES) this.drain();
  }

  private drain(): void {
    const { out } = this.cells;
    if (out.position > 0) this.sink(out.written());
    out.position = 0;
  }
}
