import { encodeSchema, type StoredField, type StoredType, writtenAs } from '../../../job/table-schema.js';
import { MiB } from '../../../job/units.js';
import type { ByteSink, RecordWriter } from '../../format.js';
import type { Compress } from '../codecs.js';
import { CompiledRows } from '../compiled-rows.js';
import type { DeclaredTypes, WriteOptions } from '../declared-types.js';
import { type Chunk, encodeChunk } from './column-chunk.js';
import { Column, Fields } from './column.js';
import { encodeFooter, MAGIC, type RowGroup } from './file-footer.js';
import { rowLevels } from './levels.js';
import { parquetRowCode } from './row-code.js';

const ROW_GROUP_BYTES = 16 * MiB;
const ROW_GROUP_ROWS = 2 ** 17;
/** For a file with no rows, of whose columns nothing is known: readers refuse a schema with no column at all. */
const PLACEHOLDER_NAMES = ['key'];

/**
 * Writes one Parquet file. If the schema changes so that the row groups written no longer fit it, that file is ended,
 * and another follows it. `schema` tells of these pieces, which are joined when the output's files are made to agree.
 */
export class ParquetFileWriter implements RecordWriter {
  private readonly fields: Fields;
  private readonly compiled = new CompiledRows(() => parquetRowCode(this.fields.table.names, this.fields.columns));
  private groupBytes = 0;
  /** The size of the last row group, if its buffers were kept for the next. */
  private keptBytes = 0;
  private groups: RowGroup[] = [];
  private writtenFields: StoredField[];
  private readonly pieceEnds: number[] = [];
  private offset = 0;

  constructor(
    private readonly sink: ByteSink,
    private readonly options: WriteOptions,
    declared: DeclaredTypes,
    private readonly compress: Compress,
  ) {
    const { nested = false } = options;
    this.fields = new Fields(declared.createTable(), (name, earlierNulls) => {
      return new Column({ name, depth: 0, nested }, declared.typeOf(name), earlierNulls);
    });
    const names = declared.blankNames.length > 0 ? declared.blankNames : PLACEHOLDER_NAMES;
    this.writtenFields = names.map((name) => [name, declared.typeOf(name) ?? 'null']);
    this.write(MAGIC);
  }

  get heldBytes(): number {
    return Math.max(this.groupBytes, this.keptBytes);
  }

  pair(key: unknown, value: unknown): void {
    this.added(this.fields.add(this.fields.table.cellsOfPair(key, value)));
  }

  record(record: unknown): void {
    const { fields } = this;
    const bytes = this.compiled.write(record);
    if (bytes >= 0) fields.entries++;
    this.added(bytes >= 0 ? bytes : fields.add(fields.table.cellsOf(record)));
  }

  /** Ends the row group. */
  flush(): void {
    if (this.fields.entries > 0) this.writeGroup(true);
    else this.fields.drain(rowLevels(0), () => {}, true);
    this.keptBytes = 0;
  }

  end(): void {
    this.flush();
    this.writeFooter();
  }

  schema(): string {
    return encodeSchema({
      format: 'parquet',
      compression: this.options.compression,
      fields: this.writtenFields,
      ...(this.groups.length === 0 && { blank: true }),
      ...(this.pieceEnds.length > 1 && { pieceEnds: this.pieceEnds }),
    });
  }

  private added(rowBytes: number): void {
    this.groupBytes += rowBytes;
    if (this.groupBytes >= ROW_GROUP_BYTES || this.fields.entries === ROW_GROUP_ROWS) this.writeGroup(false);
  }

  private writeGroup(frees: boolean): void {
    const { type, entries: rows } = this.fields;
    if (this.groups.length > 0 && !describesAlso(type, { fields: this.writtenFields })) {
      this.writeFooter();
      this.write(MAGIC);
      this.groups = [];
    }
    const chunks: Chunk[] = [];
    const parts: Uint8Array[] = [];
    this.fields.drain(
      rowLevels(rows),
      (values, levels) => chunks.push(encodeChunk(values, levels, this.compress, parts)),
      frees,
    );
    this.write(Buffer.concat(parts));
    this.groups.push({ rows, chunks });
    this.writtenFields = type.fields;
    this.keptBytes = this.heldBytes;
    this.groupBytes = 0;
  }

  private writeFooter(): void {
    this.write(encodeFooter(this.writtenFields, this.groups, this.options.compression ?? 'snappy'));
    this.pieceEnds.push(this.offset);
  }

  private write(bytes: Uint8Array): void {
    this.sink(bytes);
    this.offset += bytes.length;
  }
}

/** Whether pages that were written for the `earlier` type are right for this one. Nulls are alike in every leaf. */
function describesAlso(type: StoredType, earlier: StoredType): boolean {
  if (typeof type === 'string') return earlier === 'null' || writtenAs(type) === writtenAs(earlier);
  if (typeof earlier === 'string') return false;
  if ('item' in type) return 'item' in earlier && describesAlso(type.item, earlier.item);
  return (
    'fields' in earlier &&
    type.fields.length === earlier.fields.length &&
    type.fields.every(([, field], index) => describesAlso(field, earlier.fields[index][1]))
  );
}
