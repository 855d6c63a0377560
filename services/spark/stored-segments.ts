// A pipeline's stage is planned from the sizes that earlier ones report, and may read several shuffles. So each stage
// is a Spark job of its own, and its segments wait in the staging folder, where the loss of an executor costs nothing.
import { appendFile } from 'node:fs/promises';
import { MillraceError } from '../lib/job/failure.js';
import { MiB } from '../lib/job/units.js';
import { decodeRuns, HEADER_BYTES, indexBytes, type ByteRange } from '../lib/records/segment-format.js';
import { storage } from '../lib/storage/index.js';
import { isS3, joinLocation } from '../lib/storage/locations.js';
import type { ReadableFile } from '../lib/storage/storage.js';
import type { ShuffledRun } from '../task/assignment.js';
import type { StoredShare } from './wire.js';

const COPY_BYTES = 8 * MiB;

export function storedSegment(staging: string, attemptId: number): string {
  return joinLocation(staging, `segment-${attemptId}`);
}

/** Segments on a shared disk are read in place. From S3, the parts that are wanted are copied into the file `copy`. */
export async function gatherStored(
  staging: string,
  shares: readonly StoredShare[],
  copy: string,
): Promise<ShuffledRun[][]> {
  const gathered = Array.from({ length: shares[0].partitions }, (): ShuffledRun[] => []);
  let copiedBytes = 0;
  for (const { node, firstPartition, partitions, attemptIds } of shares) {
    for (const mapAttempt of attemptIds) {
      const location = storedSegment(staging, mapAttempt);
      const file = await storage.open({ location, version: '', bytes: 0, ...(await storage.stat(location)) });
      try {
        const ranges = (await readRuns(file, location)).slice(firstPartition, firstPartition + partitions);
        const whole = { start: ranges[0].start, end: ranges[partitions - 1].end };
        const [path, shift] = isS3(location) ? [copy, copiedBytes - whole.start] : [location, 0];
        if (path === copy) copiedBytes += await append(file, whole, copy);
        for (const [place, { start, end }] of ranges.entries()) {
          if (end > start) gathered[place].push({ path, start: start + shift, end: end + shift, mapAttempt, node });
        }
      } finally {
        await file.close();
      }
    }
  }
  return gathered;
}

async function readRuns(file: ReadableFile, location: string): Promise<ByteRange[]> {
  const runs = decodeRuns(await readAt(file, 0, indexBytes(await readAt(file, 0, HEADER_BYTES))));
  if (runs === undefined) throw new MillraceError('storage-error', `${location} is damaged`);
  return runs;
}

async function append(file: ReadableFile, { start, end }: ByteRange, path: string): Promise<number> {
  for (let at = start; at < end; at += COPY_BYTES)
    await appendFile(path, await readAt(file, at, Math.min(COPY_BYTES, end - at)));
  return end - start;
}

async function readAt(file: ReadableFile, position: number, length: number): Promise<Buffer> {
  const bytes = Buffer.alloc(length);
  await file.read(bytes, position);
  return bytes;
}
