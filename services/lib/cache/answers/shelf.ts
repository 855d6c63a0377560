// The files of one service's answers, in a folder or on S3. All are read from the local disk, and synchronously: a
// trip through the thread pool would cost more than the rest of a lookup.
import { randomUUID } from 'node:crypto';
import { closeSync, fstatSync, openSync, readSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { MillraceError } from '../../job/failure.js';
import { MiB } from '../../job/units.js';
import { MISSING, syncDescriptor, tolerating, writeFully } from '../../storage/files.js';
import { isS3, joinLocation } from '../../storage/locations.js';
import { DRAFT_PREFIX, type Storage } from '../../storage/storage.js';

const DOWNLOAD_BYTES = 16 * MiB;
/** On NFS, an open file that another machine has removed. */
const STALE = ['ESTALE'];

export class OpenFile {
  constructor(
    readonly descriptor: number,
    public bytes: number,
  ) {}

  read(target: NodeJS.ArrayBufferView, length: number, position: number): number {
    return tolerating(STALE, () => readSync(this.descriptor, target, 0, length, position)) ?? 0;
  }

  /** Shorter than asked for if the file is. */
  slice(start: number, end: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(end - start);
    return bytes.subarray(0, this.read(bytes, bytes.length, start));
  }

  append(bytes: Uint8Array): void {
    writeFully(this.descriptor, bytes);
    this.bytes += bytes.length;
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

export class Shelf {
  readonly isRemote: boolean;

  constructor(
    readonly storage: Storage,
    private readonly folder: string,
    /** An existing local folder. */
    public scratch: string,
  ) {
    this.isRemote = isS3(folder);
  }

  locate(name: string): string {
    return joinLocation(this.folder, name);
  }

  /** Sizes by name. */
  async list(): Promise<Map<string, number>> {
    return new Map((await this.storage.list(this.folder)).map(({ name, bytes }) => [name, bytes]));
  }

  /** Undefined if the file is gone. */
  async open(name: string, bytes: number): Promise<OpenFile | undefined> {
    if (this.isRemote) return this.download(this.locate(name), bytes);
    const descriptor = tolerating(MISSING, () => openSync(this.locate(name), 'r'));
    return descriptor === undefined ? undefined : new OpenFile(descriptor, fstatSync(descriptor).size);
  }

  /** Nobody sees the file before it is whole. It is returned open, as another process may remove it at once. */
  async write(name: string, parts: AsyncIterable<Uint8Array>): Promise<OpenFile> {
    const to = this.locate(name);
    const from = this.locate(DRAFT_PREFIX + randomUUID());
    const upload = this.isRemote ? this.storage.create(to, this.scratch) : undefined;
    const file = upload ? this.temporaryFile() : new OpenFile(openSync(from, 'wx+'), 0);
    try {
      for await (const part of parts) {
        file.append(part);
        upload?.write(part);
      }
      await (upload?.commit() ?? syncDescriptor(file.descriptor).then(() => this.storage.move([{ from, to }])));
      return file;
    } catch (error) {
      file.close();
      await (upload?.discard() ?? this.storage.remove([from]));
      throw error;
    }
  }

  remove(names: readonly string[]): Promise<void> {
    return this.storage.remove(names.map((name) => this.locate(name)));
  }

  /** A file with no name, which goes with the process however that ends. */
  temporaryFile(): OpenFile {
    const path = join(this.scratch, `answers-${randomUUID()}`);
    const file = new OpenFile(openSync(path, 'wx+', 0o600), 0);
    unlinkSync(path);
    return file;
  }

  private async download(location: string, bytes: number): Promise<OpenFile | undefined> {
    const copy = this.temporaryFile();
    try {
      const source = await this.storage.open({ location, bytes, version: '' });
      try {
        const chunk = Buffer.allocUnsafeSlow(Math.min(bytes, DOWNLOAD_BYTES));
        for (let at = 0; at < bytes; at += chunk.length) copy.append(chunk.subarray(0, await source.read(chunk, at)));
      } finally {
        await source.close();
      }
      return copy;
    } catch (error) {
      copy.close();
      // A denial has the same code, and must not pass for a missing answer.
      if (error instanceof MillraceError && (await this.storage.stat(location)) === undefined) return undefined;
      throw error;
    }
  }
}
