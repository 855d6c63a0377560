// A checkpoint is an entry that holds a node's stored rows.
import type { InputFile, StagedFile } from '../job/spec.js';
import { copyFile } from '../storage/copy.js';
import { joinLocation } from '../storage/locations.js';
import { mapInParallel } from '../storage/parallel.js';
import { CacheEntry } from './entry.js';
import type { Cache } from './layout.js';

const FILES_AT_ONCE = 4;

export interface CheckpointId {
  name: string;
  key: string;
}

interface Manifest {
  /** The digest of the plugin that made it. */
  code: string;
  files: Pick<StagedFile, 'name' | 'bytes' | 'checksum'>[];
}

export function checkpointEntry(cache: Cache, id: CheckpointId): CacheEntry<Manifest> {
  return new CacheEntry(cache, { kind: 'checkpoint', ...id });
}

/** Its files, in the step format and in order. Undefined if there is none, or if any file is damaged. */
export async function findCheckpoint(cache: Cache, id: CheckpointId): Promise<{ code: string; files: InputFile[] } | undefined> {
  const entry = checkpointEntry(cache, id);
  const manifest = await entry.read();
  try {
    const files = await mapInParallel(manifest?.files ?? [], FILES_AT_ONCE, async ({ name, bytes, checksum }) => {
      const location = joinLocation(entry.folder, name);
      await copyFile(cache.storage, location, undefined, { bytes, checksum });
      return { path: `checkpoint "${id.name}"`, location, bytes, version: (await cache.storage.stat(location))!.version };
    });
    return manifest && { code: manifest.code, files };
  } catch {
    return undefined;
  }
}

export async function saveCheckpoint(
  cache: Cache,
  id: CheckpointId,
  { jobId, code, staging, files }: { jobId: string; code: string; staging: string; files: readonly StagedFile[] },
): Promise<void> {
  const entry = checkpointEntry(cache, id);
  const release = await entry.hold();
  try {
    const replaced = (await entry.read())?.files ?? [];
    // Under names of this job's own, so that two jobs that save at once cannot mix their rows.
    const saved = await mapInParallel(files, FILES_AT_ONCE, async ({ staged, bytes, checksum }) => {
      const name = `${jobId}-${staged}`;
      await copyFile(cache.storage, joinLocation(staging, staged), joinLocation(entry.folder, name), { bytes, checksum });
      return { name, bytes, checksum };
    });
    await entry.commit({ code, files: saved });
    const stale = replaced.filter(({ name }) => !name.startsWith(`${jobId}-`));
    await cache.storage.remove(stale.map(({ name }) => joinLocation(entry.folder, name)));
  } finally {
    await release();
  }
}
