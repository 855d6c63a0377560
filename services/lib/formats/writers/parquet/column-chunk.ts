import { ByteWriter } from '../../../records/bytes.js';
import type { Compress } from '../codecs.js';
import { appendHybrid, appendPacked, bitWidth } from './bit-packing.js';
import { type Bounds, boundsOf } from './bounds.js';
import { Dictionary } from './dictionary.js';
import type { LeafValues } from './leaf-values.js';
import type { Levels } from './levels.js';
import { serialize, struct } from './thrift-struct.js';

export const ENCODINGS = { PLAIN: 0, RLE: 3, RLE_DICTIONARY: 8 } as const;
const PAGE_TYPES = { DATA: 0, DICTIONARY: 2 } as const;

/** What the footer says of one leaf in one row group. */
export interface Chunk {
  /** Of its dictionary page, which comes first, or 0. */
  dictionaryBytes: number;
  storedBytes: number;
  plainBytes: number;
  slots: number;
  nulls: number;
  bounds?: Bounds;
}

/** All files of a process share it, as a chunk is encoded in one go. */
const page = new ByteWriter();

/** Encodes a leaf as one data page, after a dictionary if that is shorter. The pages are appended to `parts`. */
export function encodeChunk(values: LeafValues, levels: Levels, compress: Compress, parts: Uint8Array[]): Chunk {
  const { storage, count } = values;
  const { slots } = levels;
  const dictionary = Dictionary.of(values);
  const bounds = storage.converted === 'JSON' ? undefined : boundsOf((dictionary ?? values).out, storage);
  const chunk = { dictionaryBytes: 0, storedBytes: 0, plainBytes: 0, slots, nulls: slots - count, bounds };
  const addPage = (type: number, body: Uint8Array, details: Record<number, unknown>): void => {
    const stored = compress(body);
    const header = serialize(struct({ 1: type, 2: body.length, 3: stored.length, ...details }));
    parts.push(header, stored);
    chunk.storedBytes += header.length + stored.length;
    chunk.plainBytes += header.length + body.length;
  };

  page.position = 0;
  appendLevels(levels.repetition, levels.maxRepetition);
  appendLevels(levels.definition, levels.maxDefinition);
  if (dictionary !== undefined) {
    addPage(PAGE_TYPES.DICTIONARY, dictionary.out.written(), {
      7: struct({ 1: dictionary.count, 2: ENCODINGS.PLAIN }),
    });
    chunk.dictionaryBytes = chunk.storedBytes;
    const width = bitWidth(dictionary.count - 1);
    page.byte(width);
    appendHybrid(page, dictionary.indexes, width);
  } else if (storage.physical === 'BOOLEAN') appendPacked(page, values.out.written(), 1);
  else page.raw(values.out.written());
  const encoding = dictionary ? ENCODINGS.RLE_DICTIONARY : ENCODINGS.PLAIN;
  addPage(PAGE_TYPES.DATA, page.written(), {
    5: struct({ 1: slots, 2: encoding, 3: ENCODINGS.RLE, 4: ENCODINGS.RLE }),
  });
  return chunk;
}

function appendLevels(levels: Uint8Array, max: number): void {
  if (max === 0) return;
  page.reserve(4);
  const start = (page.position += 4);
  appendHybrid(page, levels, bitWidth(max));
  page.view.setInt32(start - 4, page.position - start, true);
}
