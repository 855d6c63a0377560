import { closeSync, openSync, readSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { errorCode, MillraceError } from '../job/failure.js';
import { ByteWriter } from './bytes.js';
import { Pair } from './pair.js';
import type { Run } from './run.js';
import { BLOCK_HEADER_BYTES } from './segment-format.js';

/** The `mapAttempt` of a run that this attempt spilled itself. */
export const OWN_SPILL = 0;

/**
 * Reads a run a block at a time. No pair is shown before its block has passed its checksum. The file is open only
 * while a block is read, so a merge of any width takes one descriptor.
 */
export class RunReader {
  private readonly block = new ByteWriter(0);
  readonly pair = new Pair(this.block);
  /** Of the block in hand. */
  readonly header = Buffer.allocUnsafe(BLOCK_HEADER_BYTES);
  private filePosition: number;
  private blockEnd = 0;
  private checksum = 0;

  constructor(
    private readonly run: Run,
    private readonly onBlock: (bytes: number) => void,
  ) {
    this.filePosition = run.start;
  }

  /** The next `advance` overwrites the pair's bytes. */
  get isAtBlockEnd(): boolean {
    return this.pair.end >= this.blockEnd;
  }

  /** Moves `pair` on; false at the end of the run. */
  advance(): boolean {
    if (!this.isAtBlockEnd) this.pair.moveTo(this.pair.end);
    else if (this.loadBlock()) this.pair.moveTo(0);
    else return false;
    return true;
  }

  loadBlock(): boolean {
    if (this.filePosition === this.run.end) return false;
    let file: number | undefined;
    try {
      file = openSync(this.run.path, 'r');
      this.read(file, this.header, BLOCK_HEADER_BYTES);
      this.blockEnd = this.header.readUInt32LE(0);
      if (this.blockEnd === 0 || this.blockEnd > this.run.end - this.filePosition) throw this.lost('damaged');
      this.block.reserve(this.blockEnd);
      this.read(file, this.block.bytes, this.blockEnd);
    } catch (error) {
      if (errorCode(error) === 'ENOENT') throw this.lost('missing');
      throw errorCode(error) === 'EIO' ? this.lost('unreadable') : error;
    } finally {
      if (file !== undefined) closeSync(file);
    }
    this.checksum = crc32(this.block.bytes.subarray(0, this.blockEnd), this.checksum);
    if (this.checksum !== this.header.readUInt32LE(4)) throw this.lost('damaged');
    this.pair.attach(this.block);
    this.onBlock(BLOCK_HEADER_BYTES + this.blockEnd);
    return true;
  }

  private read(file: number, target: Buffer, length: number): void {
    if (readSync(file, target, 0, length, this.filePosition) < length) throw this.lost('cut short');
    this.filePosition += length;
  }

  private lost(fault: string): MillraceError {
    const { mapAttempt, path } = this.run;
    if (mapAttempt === OWN_SPILL) return new MillraceError('storage-error', `the scratch file ${path} is ${fault}`);
    return new MillraceError('segment-lost', `the segment of map attempt ${mapAttempt} is ${fault}`, {
      mapAttempts: [mapAttempt],
    });
  }
}
