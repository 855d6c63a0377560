import { randomUUID } from 'node:crypto';
import { type FileHandle, open, unlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withPath } from '../../job/disk-full.js';
import { MiB } from '../../job/units.js';

const WINDOW_BYTES = 8 * MiB;

/**
 * Reads anywhere in bytes that can be made only from their start. While reads go forward it keeps only the latest
 * bytes. The first read that goes further back starts again with a copy on disk, so nothing is made more than twice.
 */
export class UnpackedFile {
  private chunks: AsyncGenerator<Buffer>;
  private window: Buffer[] = [];
  private windowStart = 0;
  private windowEnd = 0;
  private copy?: { path: string; handle: FileHandle };
  private lastRead: Promise<unknown> = Promise.resolve();

  constructor(private readonly fromStart: () => AsyncGenerator<Buffer>) {
    this.chunks = fromStart();
  }

  /** Gives how much it read: less only at the end. After one read has failed, all later ones do. */
  read(target: Buffer, position: number, scratch = tmpdir()): Promise<number> {
    const reading = this.lastRead.then(() => this.readInTurn(target, position, scratch));
    this.lastRead = reading;
    return reading;
  }

  async close(): Promise<void> {
    await this.lastRead.catch(() => {});
    this.lastRead = Promise.reject(new Error('an archive was read after it was closed'));
    this.lastRead.catch(() => {});
    await this.chunks.return(undefined);
    await this.copy?.handle.close();
  }

  private async readInTurn(target: Buffer, position: number, scratch: string): Promise<number> {
    if (position < this.windowStart && !this.copy) await this.startCopy(scratch);
    let filled = 0;
    while (filled < target.length) {
      const at = position + filled;
      if (at >= this.windowEnd) {
        if (!(await this.advance())) break;
      } else if (at >= this.windowStart) filled += this.fromWindow(target.subarray(filled), at);
      else filled += (await this.copy!.handle.read(target, filled, target.length - filled, at)).bytesRead;
    }
    return filled;
  }

  private fromWindow(target: Buffer, at: number): number {
    let [index, start] = [this.window.length, this.windowEnd];
    while (start > at) start -= this.window[--index].length;
    return this.window[index].copy(target, 0, at - start);
  }

  private async advance(): Promise<boolean> {
    const { done, value: chunk } = await this.chunks.next();
    if (done) return false;
    await this.copy?.handle.appendFile(chunk).catch((error: unknown) => {
      throw withPath(error, this.copy!.path);
    });
    while (this.windowEnd - this.windowStart > WINDOW_BYTES) this.windowStart += this.window.shift()!.length;
    this.window.push(chunk);
    this.windowEnd += chunk.length;
    return true;
  }

  private async startCopy(scratch: string): Promise<void> {
    const path = join(scratch, `unpacked-${randomUUID()}`);
    this.copy = { path, handle: await open(path, 'wx+', 0o600) };
    // With no name, it cannot outlive the process.
    await unlink(path);
    await this.chunks.return(undefined);
    this.chunks = this.fromStart();
    this.window = [];
    this.windowStart = this.windowEnd = 0;
  }
}
