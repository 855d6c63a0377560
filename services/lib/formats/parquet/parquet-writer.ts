import { gzipSync } from 'node:zlib';
import type { SchemaElement } from 'hyparquet-writer';
import { ByteWriter, ParquetWriter } from 'hyparquet-writer';
import type { OutputOptions } from '../../job/format-options.js';
import { MiB } from '../../job/units.js';
import type { ByteSink, RecordWriter } from '../format.js';
import { TableColumns } from '../table-columns.js';
import { OutputColumn } from './output-column.js';

const ROW_GROUP_BYTES = 16 * MiB;
/** For a file with no rows and no `columns`: readers refuse a schema with no column at all. */
const PLACEHOLDER_NAMES = ['key'];

export class ParquetFileWriter implements RecordWriter {
  private readonly table: TableColumns;
  private readonly parquet: ParquetWriter;
  private offset = 0;
  private knownColumns?: OutputColumn[];
  private heldRows = 0;
  heldBytes = 0;

  constructor(
    private readonly sink: ByteSink,
    { columns, compression }: OutputOptions,
  ) {
    this.table = new TableColumns(columns);
    this.parquet = new ParquetWriter({
      writer: new ByteWriter(),
      schema: [],
      codec: compression === 'gzip' ? 'GZIP' : 'SNAPPY',
      compressors: { GZIP: (bytes) => gzipSync(bytes) },
      createdBy: 'millrace',
    });
  }

  pair(key: unknown, value: unknown): void {
    this.add(this.table.cellsOfPair(key, value));
  }

  record(record: unknown): void {
    this.add(this.table.cellsOf(record));
  }

  /** Ends the row group. */
  flush(): void {
    if (this.heldRows === 0) return;
    this.parquet.schema = schemaOf(this.columns.map((column) => column.encodingElement));
    const columnData = this.columns.map((column) => ({
      name: column.name,
      data: column.takeValues(),
      // Plain pages of nulls are the same bytes in every type, so the type can wait for a later row group.
      ...(!column.hasType && { encoding: 'PLAIN' as const }),
    }));
    void this.parquet.write({ columnData, rowGroupSize: this.heldRows });
    this.heldRows = this.heldBytes = 0;
    this.drain();
  }

  end(): void {
    this.flush();
    const elements = this.columns.map((column) => column.element);
    this.parquet.schema = schemaOf(elements);
    for (const group of this.parquet.row_groups) {
      group.columns.forEach((chunk, index) => (chunk.meta_data!.type = elements[index].type!));
    }
    void this.parquet.finish();
    this.drain();
  }

  private get columns(): OutputColumn[] {
    return (this.knownColumns ??= (this.table.names ?? PLACEHOLDER_NAMES).map((name) => new OutputColumn(name)));
  }

  private add(cells: unknown[]): void {
    const { columns } = this;
    // All cells are checked before any is added, so that a refused row leaves the columns level.
    const values = cells.map((cell, index) => columns[index].prepare(cell));
    values.forEach((value, index) => (this.heldBytes += columns[index].add(value)));
    this.heldRows++;
    if (this.heldBytes >= ROW_GROUP_BYTES) this.flush();
  }

  private drain(): void {
    const bytes = this.parquet.writer.getBytes();
    this.sink(bytes);
    this.offset += bytes.length;
    this.parquet.writer = Object.assign(new ByteWriter(), { offset: this.offset });
  }
}

function schemaOf(elements: SchemaElement[]): SchemaElement[] {
  return [{ name: 'root', num_children: elements.length }, ...elements];
}
