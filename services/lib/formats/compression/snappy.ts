import snappy from 'snappyjs';
import { KiB } from '../../job/units.js';
import { type ChunkReader, damaged } from './chunk-reader.js';
import { hadoopBlocks } from './hadoop-blocks.js';

const [PACKED_CHUNK, PLAIN_CHUNK, FIRST_SKIPPABLE_CHUNK] = [0, 1, 0x80];
const MAX_CHUNK_BYTES = 64 * KiB;
const CRC32C_TABLE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

export function unsnappyHadoop(input: ChunkReader): AsyncGenerator<Buffer> {
  return hadoopBlocks(input, decodeBlock);
}

/** Snappy's own framing format, which tools outside Hadoop write under the same name. */
export async function* unsnappyFramed(input: ChunkReader): AsyncGenerator<Buffer> {
  while (await input.hasMore()) {
    const header = await input.exactly(4);
    const [kind, chunk] = [header[0], await input.exactly(header.readUIntLE(1, 3))];
    if (kind >= FIRST_SKIPPABLE_CHUNK) continue;
    if ((kind !== PACKED_CHUNK && kind !== PLAIN_CHUNK) || chunk.length < 4)
      throw damaged('a chunk is of no known kind');
    const piece = kind === PLAIN_CHUNK ? chunk.subarray(4) : decodeBlock(chunk.subarray(4), MAX_CHUNK_BYTES);
    if (maskedCrc32c(piece) !== chunk.readUInt32LE()) throw damaged('wrong checksum');
    yield piece;
  }
}

function decodeBlock(packed: Buffer, mostBytes: number): Buffer {
  try {
    return snappy.uncompress(packed, mostBytes);
  } catch {
    throw damaged('a block does not decode');
  }
}

function maskedCrc32c(bytes: Buffer): number {
  let crc = -1;
  for (let at = 0; at < bytes.length; at++) crc = CRC32C_TABLE[(crc ^ bytes[at]) & 0xff] ^ (crc >>> 8);
  return (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;
}
