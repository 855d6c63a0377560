import { closeSync, constants, openSync, unlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { withPath } from '../job/disk-full.js';
import { MISSING, syncDescriptor, syncFolder, tolerating, writeFully } from './files.js';
import type { WritableFile } from './storage.js';

/** A task may write to 10,000 folders at once, and a process may have as few as 256 descriptors. */
const MAX_OPEN_FILES = 64;
const SYNC_LANES = 4;

/** The writers that hold a descriptor, least recently used first. */
const descriptors = new Map<LocalWriter, number>();
/** Commits queue up in a few lanes, so that any number of them at once needs only a few descriptors. */
const lanes: Promise<unknown>[] = Array.from({ length: SYNC_LANES }, () => Promise.resolve());
let commits = 0;

export class LocalWriter implements WritableFile {
  constructor(readonly path: string) {
    this.hold(openSync(path, 'w'));
  }

  write(bytes: Uint8Array): void {
    const descriptor = this.take();
    this.hold(descriptor);
    writeFully(descriptor, bytes, this.path);
  }

  commit(): Promise<void> {
    const lane = commits++ % SYNC_LANES;
    const synced = lanes[lane].then(async () => {
      const descriptor = this.take();
      try {
        await syncDescriptor(descriptor);
      } catch (error) {
        throw withPath(error, this.path);
      } finally {
        closeSync(descriptor);
      }
      await syncFolder(dirname(this.path));
    });
    lanes[lane] = Promise.allSettled([synced]).then(() => undefined);
    return synced;
  }

  async discard(): Promise<void> {
    this.close();
    tolerating(MISSING, () => unlinkSync(this.path));
  }

  private take(): number {
    // It is reopened without O_CREAT: a file that was removed with its job must not come back as its own tail.
    const descriptor = descriptors.get(this) ?? openSync(this.path, constants.O_WRONLY | constants.O_APPEND);
    descriptors.delete(this);
    return descriptor;
  }

  private hold(descriptor: number): void {
    descriptors.set(this, descriptor);
    if (descriptors.size > MAX_OPEN_FILES) descriptors.keys().next().value?.close();
  }

  private close(): void {
    if (descriptors.has(this)) closeSync(this.take());
  }
}
