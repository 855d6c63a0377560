// A segment is a header, an index entry per partition, and then each partition's run.
//
//   header   "MRSG", version (u32), partitions (u32)
//   entry    start and end of the run (f64 each), their CRC-32 (u32)
//   run      blocks of whole pairs: length (u32), CRC-32 (u32), pairs
//
// A block's checksum continues that of the block before it, so a run can be copied elsewhere and still be checked.
import type { Hash } from 'node:crypto';
import { crc32 } from 'node:zlib';

const SIGNATURE = Buffer.from('MRSG\x01\0\0\0', 'latin1');
export const HEADER_BYTES = 12;
export const ENTRY_BYTES = 20;
export const BLOCK_HEADER_BYTES = 8;

export interface ByteRange {
  start: number;
  end: number;
}

/** A view of each entry would cost more than its checksum does. */
const entry = Buffer.alloc(16);

function checksumOf(start: number, end: number, partition: number): number {
  entry.writeDoubleLE(start, 0);
  entry.writeDoubleLE(end, 8);
  return crc32(entry, partition);
}

export function encodeIndex(runs: readonly ByteRange[]): Buffer {
  const index = Buffer.alloc(HEADER_BYTES + runs.length * ENTRY_BYTES);
  SIGNATURE.copy(index);
  index.writeUInt32LE(runs.length, SIGNATURE.length);
  runs.forEach(({ start, end }, partition) => {
    const at = HEADER_BYTES + partition * ENTRY_BYTES;
    index.writeDoubleLE(start, at);
    index.writeDoubleLE(end, at + 8);
    index.writeUInt32LE(checksumOf(start, end, partition), at + 16);
  });
  return index;
}

/** The length of the header and the entries; 0 if this is no segment of our version. */
export function indexBytes(header: Buffer): number {
  const isOurs = header.length >= HEADER_BYTES && header.subarray(0, SIGNATURE.length).equals(SIGNATURE);
  return isOurs ? HEADER_BYTES + header.readUInt32LE(SIGNATURE.length) * ENTRY_BYTES : 0;
}

/** Undefined if the index is damaged. */
export function decodeRuns(index: Buffer): ByteRange[] | undefined {
  const runs: ByteRange[] = [];
  const length = indexBytes(index);
  for (let at = HEADER_BYTES; at < length; at += ENTRY_BYTES) {
    const run = { start: index.readDoubleLE(at), end: index.readDoubleLE(at + 8) };
    if (checksumOf(run.start, run.end, runs.length) !== index.readUInt32LE(at + 16)) return undefined;
    runs.push(run);
  }
  return runs.at(0)?.start === length ? runs : undefined;
}

/** `blocks` has been given the header of each block. */
export function digestOf(blocks: Hash, index: Buffer): string {
  return blocks.update(index).digest('hex').slice(0, 32);
}
