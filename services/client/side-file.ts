import { constants } from 'node:fs';
import { chmod, copyFile, mkdtemp, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { errorMessage, MillraceError, toFailure } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import { formatBytes } from '../lib/job/units.js';
import { digestFile } from './digest.js';

/** Copies a side file into the workspace, and digests the copy. The job never sees a later edit of the original. */
export async function snapshotSideFile(
  source: string,
  typed: string,
  workspace: string,
): Promise<{ path: string; digest: string }> {
  try {
    const entry = await stat(source);
    if (!entry.isFile()) throw new Error('it is not a regular file');
    if (entry.size > LIMITS.blobBytes) throw new Error(`it is larger than ${formatBytes(LIMITS.blobBytes)}`);
    const path = join(await mkdtemp(join(workspace, 'side-')), basename(source));
    await copyFile(source, path, constants.COPYFILE_FICLONE);
    // As on a cluster, where a file's mode does not travel.
    await chmod(path, 0o700);
    return { path, digest: await digestFile(path) };
  } catch (error) {
    if (toFailure(error).code === 'disk-full') throw error;
    throw new MillraceError('refused', `cannot use the side file ${typed}: ${errorMessage(error)}`);
  }
}
