import type { Column, ColumnType, ScalarName } from '../../job/column-types.js';
import type { ByteRanges } from '../byte-ranges.js';
import { blamingFile } from './blame.js';
import { readFooter } from './footer.js';
import type { Field, Leaf, Shape } from './schema.js';

const BY_ANNOTATION: Partial<Record<Leaf['annotation']['kind'], ScalarName>> = {
  string: 'string',
  uuid: 'string',
  date: 'date',
  timestamp: 'timestamp',
  float16: 'float32',
  json: 'json',
  interval: 'json',
  geometry: 'json',
};

const BY_PHYSICAL_TYPE: Record<Leaf['physical'], ScalarName> = {
  boolean: 'boolean',
  int32: 'int32',
  int64: 'int64',
  int96: 'timestamp',
  float: 'float32',
  double: 'number',
  binary: 'bytes',
  fixed: 'bytes',
};

/** A Parquet file's columns, from its footer alone. */
export async function parquetColumns(ranges: ByteRanges): Promise<Column[]> {
  return columnsOf((await blamingFile(ranges.file, () => readFooter(ranges))).schema.fields);
}

export function columnsOf(fields: readonly Field[]): Column[] {
  return fields.map(({ name, shape }) => ({ name, type: typeOf(shape) }));
}

export function typeOf(shape: Shape): ColumnType {
  const { nullable } = shape;
  if (shape.kind === 'list') return { kind: 'list', item: typeOf(shape.item), nullable };
  if (shape.kind === 'struct') return { kind: 'struct', fields: columnsOf(shape.fields), nullable };
  if (shape.kind !== 'leaf') return { kind: 'json', nullable: true };
  const { annotation, physical } = shape;
  if (annotation.kind === 'decimal') return { ...annotation, nullable };
  if (annotation.kind === 'unsigned') {
    return physical === 'int32' ? { kind: 'int64', nullable } : { kind: 'decimal', precision: 20, scale: 0, nullable };
  }
  const kind = BY_ANNOTATION[annotation.kind] ?? BY_PHYSICAL_TYPE[physical];
  if (annotation.kind === 'null') return { kind, nullable: true, isOpen: true };
  // JSON's own null arrives as null too.
  return { kind, nullable: nullable || kind === 'json' };
}
