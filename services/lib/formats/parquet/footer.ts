// The numbers in brackets are those of the fields in the format's parquet.thrift.
import { KiB } from '../../job/units.js';
import { type ByteRanges, unreadable } from '../byte-ranges.js';
import { parseSchema, type Schema } from './schema.js';
import { areCounts, type Struct, ThriftReader } from './thrift.js';

const TAIL_BYTES = 64 * KiB;
/** The footer's length, and the signature. */
const TRAILER_BYTES = 8;

export interface Footer {
  schema: Schema;
  groups: RowGroup[];
  bytes: Buffer;
}

export interface RowGroup {
  /** How many rows of the file come before it. */
  firstRow: number;
  rows: number;
  /** Where its data starts in the file. */
  offset: number;
  /** Where each column's chunk is described in the footer. A task parses only those that it reads. */
  chunksAt: number[];
}

/** One column of one row group. */
export interface Chunk {
  codec: number;
  /** Of values and nulls. */
  entries: number;
  start: number;
  end: number;
  statistics?: Struct;
}

/** A process runs one task after another on the same file, and each would parse the same footer. */
let latest: { key: string; footer: Footer } | undefined;

export async function readFooter(ranges: ByteRanges): Promise<Footer> {
  const { location, bytes, version, detail } = ranges.file;
  const key = JSON.stringify([location, bytes, version, detail]);
  if (latest?.key === key) return latest.footer;
  const footer = parseFooter(await fetchFooter(ranges), bytes);
  if (version !== '') latest = { key, footer };
  return footer;
}

export function chunkOf(footer: Footer, group: RowGroup, column: number): Chunk {
  const chunk = new ThriftReader(footer.bytes, group.chunksAt[column]).struct();
  if (chunk[8] !== undefined) throw new Error('a column is encrypted');
  if ((chunk[1] as Buffer | undefined)?.length) throw new Error('its columns lie in other files');
  const metadata = chunk[3] as Struct;
  const { 4: codec, 5: entries, 7: bytes, 9: data, 11: dictionary } = metadata as number[];
  // Some writers give 0 for a dictionary that does not exist.
  const start = dictionary > 0 && dictionary < data ? dictionary : data;
  if (!areCounts(entries, start, bytes)) throw new Error('a column has no place or size');
  return { codec, entries, start, end: start + bytes, statistics: metadata[12] as Struct | undefined };
}

async function fetchFooter(ranges: ByteRanges): Promise<Buffer> {
  const { file } = ranges;
  const signature = ranges.head.toString('latin1', 0, 4);
  if (signature === 'PARE') throw unreadable(file, 'it is encrypted Parquet, which is not supported');
  if (signature !== 'PAR1') throw unreadable(file, 'it is not a Parquet file');
  const tail = await ranges.read(Math.max(0, file.bytes - TAIL_BYTES), file.bytes);
  if (tail.length <= TRAILER_BYTES || tail.toString('latin1', tail.length - 4) !== 'PAR1') {
    throw unreadable(file, 'it is damaged: it has no footer', 'It may be cut short, or still being written.');
  }
  const length = tail.readUInt32LE(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
  if (length > file.bytes) throw new Error('its footer is longer than itself');
  if (length <= tail.length) return tail.subarray(-length);
  return Buffer.concat([await ranges.read(file.bytes - length, file.bytes - tail.length), tail]);
}

function parseFooter(bytes: Buffer, fileBytes: number): Footer {
  const reader = new ThriftReader(bytes);
  const groups: RowGroup[] = [];
  const readGroups = (): undefined => {
    for (let left = reader.listLength(), firstRow = 0; left > 0; left--) {
      groups.push(readGroup(reader, firstRow, fileBytes));
      firstRow += groups.at(-1)!.rows;
    }
  };
  const { 2: elements, 5: pairs = [] } = reader.struct({ 4: readGroups }) as Struct[][];
  const properties = new Map(pairs.map(({ 1: key, 2: value = '' }) => [String(key), String(value)]));
  const schema = parseSchema(elements, properties);
  const filled = groups.filter(({ rows }) => rows !== 0);
  if (
    filled.some(
      ({ rows, chunksAt }) => !(areCounts(rows) && rows < 2 ** 31) || chunksAt.length !== schema.leaves.length,
    )
  ) {
    throw new Error('a row group does not match the schema');
  }
  return { schema, groups: filled, bytes };
}

function readGroup(reader: ThriftReader, firstRow: number, fileBytes: number): RowGroup {
  const chunksAt: number[] = [];
  let offset = 0;
  const findChunks = (): undefined => {
    for (let left = reader.listLength(); left > 0; left--) {
      if (chunksAt.push(reader.at) > 1) reader.skipStruct();
      else offset = Number((reader.struct()[3] as Struct | undefined)?.[9]) || 0;
    }
  };
  const rows = reader.struct({ 1: findChunks })[3] as number;
  // The offset is kept inside the file, so that some split meets even a damaged group.
  return { firstRow, rows, offset: Math.max(0, Math.min(fileBytes - 1, offset)), chunksAt };
}
