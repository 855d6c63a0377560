import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { crc32 } from 'node:zlib';
import { joinLocation } from '../storage/locations.js';
import { type Cache, type EntryId, folderNameOf, kindFolder, makeCache, readJson, writeJson } from './layout.js';
import { isMarked, mark } from './marks.js';

export const LABEL = 'label.json';
export const MANIFEST = 'manifest.json';
const PRUNING_POLL_MS = 100;

/** What listing and pruning know of an entry. */
export interface Label extends EntryId {
  /** In ms since 1970. */
  usedAt: number;
}

/** One thing that a cache keeps: a folder of files, and a manifest that is written after them. */
export class CacheEntry<Manifest = unknown> {
  /** For the entry's own files and folders, under any names but the label's and the manifest's. */
  readonly folder: string;
  private readonly folderName: string;

  /** Touches nothing. */
  constructor(
    private readonly cache: Cache,
    private readonly id: EntryId,
  ) {
    this.folderName = folderNameOf(id);
    this.folder = joinLocation(kindFolder(cache, id.kind), this.folderName);
  }

  /**
   * Makes the cache and the folder if need be, notes the time of use, and keeps pruning away until the function that
   * is returned is called or the process ends. Many may hold one entry.
   */
  async hold(): Promise<() => Promise<void>> {
    const { cache, folder, folderName } = this;
    await makeCache(cache);
    const release = await mark(cache, folderName, 'use');
    try {
      while (await isMarked(cache, folderName, 'prune')) await sleep(PRUNING_POLL_MS);
      await cache.storage.makeFolder(folder);
      await writeJson(cache, joinLocation(folder, LABEL), { ...this.id, usedAt: Date.now() } satisfies Label);
      return release;
    } catch (error) {
      await release();
      throw error;
    }
  }

  /** Undefined if there is none, or it is damaged. Its files are sure to stay only if the entry was held first. */
  async read(): Promise<Manifest | undefined> {
    const stored = await readJson<{ crc32: number; manifest?: Manifest }>(this.cache, this.manifestLocation);
    return stored?.manifest !== undefined && stored.crc32 === checksumOf(stored.manifest) ? stored.manifest : undefined;
  }

  /** Writes or replaces the manifest, which is JSON, in one step. The entry must be held. */
  commit(manifest: Manifest): Promise<void> {
    return writeJson(this.cache, this.manifestLocation, { crc32: checksumOf(manifest), manifest });
  }

  isHeld(): Promise<boolean> {
    return isMarked(this.cache, this.folderName, 'use');
  }

  /** False if someone holds it, the caller included. It makes no cache where there is none. */
  async remove(): Promise<boolean> {
    return (await this.cache.storage.stat(this.folder)) === undefined || removeEntry(this.cache, this.folder);
  }

  private get manifestLocation(): string {
    return joinLocation(this.folder, MANIFEST);
  }
}

/** False if the entry is held. */
export async function removeEntry(cache: Cache, folder: string): Promise<boolean> {
  const folderName = basename(folder);
  await makeCache(cache);
  const release = await mark(cache, folderName, 'prune');
  try {
    if (await isMarked(cache, folderName, 'use')) return false;
    // First, so that a crash leaves no manifest whose files are gone.
    await cache.storage.remove([joinLocation(folder, MANIFEST)]);
    await cache.storage.removeTree(folder);
    return true;
  } finally {
    await release();
  }
}

function checksumOf(manifest: unknown): number {
  return crc32(JSON.stringify(manifest));
}
