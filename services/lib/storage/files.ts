// What Node's fs lacks for durable changes.
import { closeSync, existsSync, fsync, mkdirSync, openSync, statSync, writeSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { promisify } from 'node:util';
import { withPath } from '../job/disk-full.js';
import { errorCode, MillraceError } from '../job/failure.js';
import { IS_WINDOWS, whyWindowsForbids } from './windows.js';

export const syncDescriptor = promisify(fsync);

/** Runs `action`, and gives undefined if it fails with one of these codes. */
export function tolerating<Result>(codes: readonly string[], action: () => Result): Result | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes(errorCode(error) ?? '')) return undefined;
    throw error;
  }
}

export const MISSING = ['ENOENT', 'ENOTDIR'];

/** A write may take only a part, as on a disk that is nearly full. The next one then says why. */
export function writeFully(descriptor: number, bytes: Uint8Array, path?: string): void {
  try {
    for (let written = 0; written < bytes.length;) written += writeSync(descriptor, bytes, written);
  } catch (error) {
    throw withPath(error, path);
  }
}

/** Changes when the file is written to or replaced. Undefined if it is missing. */
export function stampOf(path: string): string | undefined {
  const stats = tolerating(MISSING, () => statSync(path, { bigint: true, throwIfNoEntry: false }));
  return stats && `${stats.ino}:${stats.size}:${stats.mtimeNs}`;
}

/** Makes the names in a folder durable. */
export async function syncFolder(folder: string): Promise<void> {
  if (IS_WINDOWS) return;
  const descriptor = openSync(folder, 'r');
  try {
    await syncDescriptor(descriptor);
  } catch (error) {
    // Some network file systems have no such call, and need none.
    if (!['EINVAL', 'EPERM', 'ENOTSUP'].includes(errorCode(error) ?? '')) throw error;
  } finally {
    closeSync(descriptor);
  }
}

/** Makes a folder and its parents, and returns the folders that gained a name, which are yet to be synced. */
export function makeFolders(folder: string): string[] {
  const forbidden = IS_WINDOWS && whyWindowsForbids(basename(folder));
  if (forbidden) throw new MillraceError('path-unreachable', `cannot make the folder ${folder}: ${forbidden}`);
  // A root that is missing, such as a drive, is left for mkdir to report.
  if (existsSync(folder) || folder === dirname(folder)) return [];
  // Not Node's recursive mkdir, which reports a read-only or full disk as a missing file.
  const changed = makeFolders(dirname(folder));
  tolerating(['EEXIST'], () => mkdirSync(folder));
  return [...changed, dirname(folder)];
}
