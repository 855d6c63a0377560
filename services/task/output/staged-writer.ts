import { extendChecksum } from '../../lib/job/checksum.js';
import type { StagedFile } from '../../lib/job/spec.js';
import type { WritableFile } from '../../lib/storage/storage.js';

/** One file of an attempt, in the staging folder, with its size and checksum kept as it is written. */
export class StagedWriter {
  private bytes = 0;
  private checksum = 0;

  constructor(
    private readonly name: string,
    private readonly staged: string,
    private readonly file: WritableFile,
  ) {}

  write(bytes: Uint8Array): void {
    this.file.write(bytes);
    this.bytes += bytes.length;
    this.checksum = extendChecksum(this.checksum, bytes);
  }

  async commit(): Promise<StagedFile> {
    await this.file.commit();
    const { name, staged, bytes } = this;
    return { name, staged, bytes, checksum: `crc32:${this.checksum.toString(16).padStart(8, '0')}` };
  }

  discard(): Promise<void> {
    return this.file.discard();
  }
}
