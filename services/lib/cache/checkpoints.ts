// A checkpoint is an entry that holds a node's stored rows.
import { randomUUID } from 'node:crypto';
import type { InputFile, StagedFile } from '../job/spec.js';
import { type Copier, copyFile } from '../storage/copy.js';
import { joinLocation } from '../storage/locations.js';
import { mapInParallel } from '../storage/parallel.js';
import type { Storage } from '../storage/storage.js';
import { CacheEntry, LABEL, MANIFEST } from './entry.js';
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
export async function findCheckpoint(
  cache: Cache,
  id: CheckpointId,
): Promise<{ code: string; files: InputFile[] } | undefined> {
  const entry = checkpointEntry(cache, id);
  const manifest = await entry.read();
  try {
    const files = await mapInParallel(manifest?.files ?? [], FILES_AT_ONCE, async ({ name, bytes, checksum }) => {
      const location = joinLocation(entry.folder, name);
      await copyFile(cache.storage, location, undefined, { bytes, checksum });
      return {
        path: `checkpoint "${id.name}"`,
        location,
        bytes,
        version: (await cache.storage.stat(location))!.version,
      };
    });
    return manifest && { code: manifest.code, files };
  } catch {
    return undefined;
  }
}

export interface StagedRows {
  code: string;
  from: Pick<Storage, 'open'>;
  staging: string;
  files: readonly StagedFile[];
}

export async function saveCheckpoint(cache: Cache, id: CheckpointId, rows: StagedRows): Promise<void> {
  const { storage } = cache;
  const { code, from, staging, files } = rows;
  const entry = checkpointEntry(cache, id);
  const between: Copier = { open: (file) => from.open(file), create: (...where) => storage.create(...where) };
  const release = await entry.hold();
  try {
    // Under names of their own, so that two jobs that save at once cannot mix their rows.
    const prefix = randomUUID();
    const saved = await mapInParallel(files, FILES_AT_ONCE, async ({ staged, bytes, checksum }) => {
      const name = `${prefix}-${staged}`;
      await copyFile(between, joinLocation(staging, staged), joinLocation(entry.folder, name), { bytes, checksum });
      return { name, bytes, checksum };
    });
    await entry.commit({ code, files: saved });
  } finally {
    await release();
  }
  await removeReplaced(cache, entry);
}

/** A running job may still read the rows that were replaced. The next to save, or pruning, then removes them. */
async function removeReplaced({ storage }: Cache, entry: CacheEntry<Manifest>): Promise<void> {
  const listed = await storage.list(entry.folder);
  if (await entry.isHeld()) return;
  const wanted = new Set([LABEL, MANIFEST, ...((await entry.read())?.files ?? []).map(({ name }) => name)]);
  await storage.remove(listed.filter(({ name }) => !wanted.has(name)).map(({ location }) => location));
}
