import { storage } from '../../lib/storage/index.js';
import type { PinnedFile, ReadableFile, WritableFile } from '../../lib/storage/storage.js';

/** Keeps the files whose locations start with `memory:`, and reaches any other where it really is. */
export class MemoryStorage {
  private readonly files = new Map<string, Buffer>();

  put(location: string, contents: Buffer): void {
    this.files.set(location, contents);
  }

  get(location: string): Buffer {
    const contents = this.files.get(location);
    if (contents === undefined) throw new Error(`${location} was never written`);
    return contents;
  }

  delete(location: string): void {
    this.files.delete(location);
  }

  async open(file: PinnedFile): Promise<ReadableFile> {
    const contents = this.files.get(file.location);
    if (contents === undefined) return storage.open(file);
    return { read: async (target, position) => contents.subarray(position).copy(target), close: async () => {} };
  }

  create(location: string, scratch: string): WritableFile {
    if (!location.startsWith('memory:')) return storage.create(location, scratch);
    const chunks: Buffer[] = [];
    return {
      write: (bytes) => void chunks.push(Buffer.from(bytes)),
      commit: async () => this.put(location, Buffer.concat(chunks)),
      discard: async () => void this.files.delete(location),
    };
  }
}
