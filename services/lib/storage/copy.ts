import { linkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { extendChecksum } from '../job/checksum.js';
import { MillraceError } from '../job/failure.js';
import { MiB } from '../job/units.js';
import { isS3 } from './locations.js';
import type { Storage } from './storage.js';

export type Copier = Pick<Storage, 'open' | 'create'>;

export interface CopyOptions {
  bytes: number;
  /** `crc32:` and eight hex digits. A file that does not have it is not copied. */
  checksum?: string;
  /** A local folder for bytes that cannot go to their place at once. */
  scratch?: string;
  /** May throw, to stop the copy. */
  onProgress?(): void;
}

/** Copies between any two locations, durably. With no `to`, it only checks the file. */
export async function copyFile(
  storage: Copier,
  from: string,
  to: string | undefined,
  options: CopyOptions,
): Promise<void> {
  const { bytes, checksum, scratch = tmpdir(), onProgress } = options;
  const source = await storage.open({ location: from, bytes, version: '' });
  let target: ReturnType<Storage['create']> | undefined;
  try {
    target = to === undefined ? undefined : storage.create(to, scratch);
    const block = Buffer.allocUnsafe(Math.min(bytes, MiB));
    let sum = 0;
    for (let position = 0; position < bytes; position += block.length) {
      const read = block.subarray(0, await source.read(block, position));
      sum = extendChecksum(sum, read);
      target?.write(read);
      onProgress?.();
    }
    if (checksum && Number.parseInt(checksum.slice('crc32:'.length), 16) !== sum) {
      throw new MillraceError('storage-error', `${from} is damaged`);
    }
    await target?.commit();
  } catch (error) {
    await target?.discard();
    throw error;
  } finally {
    await source.close();
  }
}

/** For a file that never changes and has checksums of its own: on one disk, a second name is enough. */
export async function linkOrCopy(
  storage: Storage,
  from: string,
  to: string,
  options: Omit<CopyOptions, 'bytes'> = {},
): Promise<void> {
  // Removing syncs the folder, which costs far more than the link, and there is seldom anything to remove.
  if (tryToLink(from, to)) return;
  await storage.remove([to]);
  if (tryToLink(from, to)) return;
  await copyFile(storage, from, to, { ...options, bytes: (await storage.stat(from))?.bytes ?? 0 });
}

function tryToLink(from: string, to: string): boolean {
  if (isS3(from) || isS3(to)) return false;
  try {
    linkSync(from, to);
    return true;
  } catch {
    return false;
  }
}
