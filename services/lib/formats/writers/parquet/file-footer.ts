import type { StoredField, StoredType } from '../../../job/table-schema.js';
import type { Codec } from '../codecs.js';
import { scalarOf } from '../scalars.js';
import { type Chunk, ENCODINGS } from './column-chunk.js';
import { CONVERTED_TYPES, PHYSICAL_TYPES, storageOf } from './storage-types.js';
import { serialize, type Struct, struct } from './thrift-struct.js';

export const MAGIC = Buffer.from('PAR1');
const CODECS: Record<Codec, number> = { snappy: 1, gzip: 2, zstd: 6 };
const REPETITIONS = { REQUIRED: 0, OPTIONAL: 1, REPEATED: 2 } as const;
/** The logical type of a column that is always null. Every other has a converted type, which all readers know. */
const UNKNOWN = struct({ 11: {} });
/** Says that a column's bounds are in the order of its type. */
const TYPE_ORDER = struct({ 1: {} });
/** Readers parse it in this form, and distrust the statistics of a file whose writer gives no version. */
const CREATED_BY = 'millrace version 1.0.0 (build 1)';

export interface RowGroup {
  rows: number;
  /** One for each leaf. They follow each other in the file, as the groups do. */
  chunks: Chunk[];
}

interface Leaf {
  path: string[];
  physical: number;
}

/** All that follows the last row group. */
export function encodeFooter(fields: readonly StoredField[], groups: readonly RowGroup[], codec: Codec): Buffer {
  const elements = [struct({ 4: 'root', 5: fields.length })];
  const leaves: Leaf[] = [];
  for (const [name, type] of fields) describe([name], type, elements, leaves);

  let offset = MAGIC.length;
  const rowGroups = groups.map(({ rows, chunks }) => {
    const start = offset;
    const columns = chunks.map((chunk, index) => {
      offset += chunk.storedBytes;
      return struct({ 2: 0n, 3: columnMetadata(chunk, leaves[index], offset - chunk.storedBytes, codec) });
    });
    const plainBytes = chunks.reduce((sum, chunk) => sum + chunk.plainBytes, 0);
    return struct({ 1: columns, 2: BigInt(plainBytes), 3: BigInt(rows), 5: BigInt(start), 6: BigInt(offset - start) });
  });
  const rows = BigInt(groups.reduce((sum, group) => sum + group.rows, 0));
  const orders = leaves.map(() => TYPE_ORDER);
  const metadata = serialize(struct({ 1: 1, 2: elements, 3: rows, 4: rowGroups, 6: CREATED_BY, 7: orders }));
  const length = Buffer.alloc(4);
  length.writeUInt32LE(metadata.length);
  return Buffer.concat([metadata, length, MAGIC]);
}

function describe(path: string[], type: StoredType, elements: Struct[], leaves: Leaf[]): void {
  const name = path[path.length - 1];
  if (typeof type === 'string') {
    const scalar = scalarOf(type, name);
    const { physical, width, converted } = storageOf(scalar);
    leaves.push({ path, physical: PHYSICAL_TYPES[physical] });
    elements.push(
      struct({
        1: PHYSICAL_TYPES[physical],
        2: physical === 'FIXED' ? width : undefined,
        3: scalar.required ? REPETITIONS.REQUIRED : REPETITIONS.OPTIONAL,
        4: name,
        6: converted && CONVERTED_TYPES[converted],
        ...(converted === 'DECIMAL' && { 7: scalar.scale, 8: scalar.precision }),
        10: scalar.kind === 'null' ? UNKNOWN : undefined,
      }),
    );
  } else if ('item' in type) {
    elements.push(struct({ 3: REPETITIONS.OPTIONAL, 4: name, 5: 1, 6: CONVERTED_TYPES.LIST }));
    elements.push(struct({ 3: REPETITIONS.REPEATED, 4: 'list', 5: 1 }));
    describe([...path, 'list', 'element'], type.item, elements, leaves);
  } else if (type.fields.length === 0) describe(path, 'json', elements, leaves);
  else {
    elements.push(struct({ 3: REPETITIONS.OPTIONAL, 4: name, 5: type.fields.length }));
    for (const [field, fieldType] of type.fields) describe([...path, field], fieldType, elements, leaves);
  }
}

function columnMetadata(chunk: Chunk, { path, physical }: Leaf, offset: number, codec: Codec): Struct {
  const hasDictionary = chunk.dictionaryBytes > 0;
  return struct({
    1: physical,
    2: [ENCODINGS.PLAIN, ENCODINGS.RLE, ...(hasDictionary ? [ENCODINGS.RLE_DICTIONARY] : [])],
    3: path,
    4: CODECS[codec],
    5: BigInt(chunk.slots),
    6: BigInt(chunk.plainBytes),
    7: BigInt(chunk.storedBytes),
    9: BigInt(offset + chunk.dictionaryBytes),
    11: hasDictionary ? BigInt(offset) : undefined,
    12: struct({ 3: BigInt(chunk.nulls), 5: chunk.bounds?.max, 6: chunk.bounds?.min }),
  });
}
