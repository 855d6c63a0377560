import { createHash } from 'node:crypto';
import { closeSync, openSync, writeSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { withPath } from '../job/disk-full.js';
import { KiB } from '../job/units.js';
import { ByteWriter } from './bytes.js';
import type { Pair } from './pair.js';
import {
  BLOCK_HEADER_BYTES,
  type ByteRange,
  digestOf,
  encodeIndex,
  ENTRY_BYTES,
  HEADER_BYTES,
} from './segment-format.js';

const BLOCK_BYTES = 64 * KiB;
const WRITE_BYTES = 512 * KiB;

export interface WrittenSegment {
  path: string;
  runs: ByteRange[];
  bytes: number;
  /** Differs if any pair or its partition does. */
  digest: string;
}

/** Segments are not synced: one that a crash damages fails its checksums, and is made again. */
export function writeSegment(
  path: string,
  partitions: number,
  onProgress: () => void,
  fill: (segment: SegmentWriter) => void,
): WrittenSegment {
  const file = openSync(path, 'w');
  try {
    const segment = new SegmentWriter(file, partitions, onProgress);
    fill(segment);
    return { path, ...segment.finish() };
  } catch (error) {
    throw withPath(error, path);
  } finally {
    closeSync(file);
  }
}

export class SegmentWriter {
  private readonly out = new ByteWriter(WRITE_BYTES + 2 * BLOCK_BYTES);
  private readonly runs: ByteRange[] = [];
  private readonly digest = createHash('sha256');
  private filePosition: number;
  private runStart: number;
  private blockStart = 0;
  private checksum = 0;

  constructor(
    private readonly file: number,
    partitions: number,
    private readonly onProgress: () => void,
  ) {
    this.runStart = this.filePosition = HEADER_BYTES + partitions * ENTRY_BYTES;
    this.out.position = BLOCK_HEADER_BYTES;
  }

  write(pair: Pair): void {
    this.out.copy(pair, pair.start, pair.end);
    if (this.out.position - this.blockStart >= BLOCK_BYTES) this.endBlock();
  }

  /** Call it once per partition, in order. */
  endRun(): void {
    this.endBlock();
    const end = this.filePosition + this.blockStart;
    this.runs.push({ start: this.runStart, end });
    this.runStart = end;
    this.checksum = 0;
  }

  finish(): Omit<WrittenSegment, 'path'> {
    this.flush();
    const index = encodeIndex(this.runs);
    this.writeAt(index, 0);
    return { runs: this.runs, bytes: this.filePosition, digest: digestOf(this.digest, index) };
  }

  private endBlock(): void {
    const { out, blockStart } = this;
    if (out.position === blockStart + BLOCK_HEADER_BYTES) return;
    const pairs = out.bytes.subarray(blockStart + BLOCK_HEADER_BYTES, out.position);
    this.checksum = crc32(pairs, this.checksum);
    out.view.setUint32(blockStart, pairs.length, true);
    out.view.setUint32(blockStart + 4, this.checksum, true);
    this.digest.update(out.bytes.subarray(blockStart, blockStart + BLOCK_HEADER_BYTES));
    this.blockStart = out.position;
    if (this.blockStart >= WRITE_BYTES) this.flush();
    out.reserve(BLOCK_HEADER_BYTES);
    out.position = this.blockStart + BLOCK_HEADER_BYTES;
    this.onProgress();
  }

  private flush(): void {
    this.writeAt(this.out.bytes.subarray(0, this.blockStart), this.filePosition);
    this.filePosition += this.blockStart;
    this.out.position = this.blockStart = 0;
  }

  private writeAt(bytes: Buffer, position: number): void {
    for (let done = 0; done < bytes.length;) {
      done += writeSync(this.file, bytes, done, bytes.length - done, position + done);
    }
  }
}
