import { createHash } from 'node:crypto';
import { open } from 'node:fs/promises';
import { setImmediate } from 'node:timers/promises';
import { errorCode, MillraceError } from '../job/failure.js';
import { KiB } from '../job/units.js';
import { OWN_SPILL, RunReader } from './run-reader.js';
import { type ByteRange, decodeRuns, digestOf, encodeIndex, indexBytes } from './segment-format.js';

/** One read is enough for up to 400 partitions. */
const FIRST_READ_BYTES = 8 * KiB;

/** Where each partition lies in a segment; undefined if the segment is missing or its index is damaged. */
export async function readIndex(path: string): Promise<ByteRange[] | undefined> {
  let file;
  try {
    file = await open(path);
    let { buffer } = await file.read(Buffer.alloc(FIRST_READ_BYTES), 0, FIRST_READ_BYTES, 0);
    const bytes = indexBytes(buffer);
    if (bytes > buffer.length) {
      if (bytes > (await file.stat()).size) return undefined;
      ({ buffer } = await file.read(Buffer.alloc(bytes), 0, bytes, 0));
    }
    return decodeRuns(buffer);
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'EIO') return undefined;
    throw error;
  } finally {
    await file?.close();
  }
}

/** Reads a whole segment. Gives the digest that it was written with, if every checksum holds. */
export async function verifySegment(path: string, onProgress?: () => void): Promise<string | undefined> {
  const runs = await readIndex(path);
  if (runs === undefined) return undefined;
  const blocks = createHash('sha256');
  let unbrokenBytes = 0;
  try {
    for (const range of runs) {
      const reader = new RunReader({ path, ...range, mapAttempt: OWN_SPILL }, (bytes) => (unbrokenBytes += bytes));
      while (reader.loadBlock()) {
        blocks.update(reader.header);
        if (unbrokenBytes < 256 * KiB) continue;
        // Reading is synchronous, and the caller has heartbeats to send.
        unbrokenBytes = 0;
        onProgress?.();
        await setImmediate();
      }
    }
  } catch (error) {
    if (error instanceof MillraceError) return undefined;
    throw error;
  }
  return digestOf(blocks, encodeIndex(runs));
}
