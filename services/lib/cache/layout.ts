// Where things lie in a cache. docs/cache.md describes it for users.
import { createHash } from 'node:crypto';
import { chmodSync } from 'node:fs';
import { isS3, joinLocation } from '../storage/locations.js';
import type { Storage } from '../storage/storage.js';

export const DEFAULT_CACHE = '.millrace';

/** A release with another layout uses another folder, so that both can share a cache. */
const VERSION_FOLDER = 'v1';
const OWNER_ONLY = 0o700;

export const ENTRY_KINDS = ['answers', 'checkpoint', 'incremental', 'kept'] as const;
export type EntryKind = (typeof ENTRY_KINDS)[number];

export interface EntryId {
  kind: EntryKind;
  /** What people know it by, and prune it by: a service, a checkpoint or a plugin. */
  name: string;
  /** Tells apart the entries of one name. Any text. */
  key: string;
}

/** A cache's location, and the means to reach it. */
export interface Cache {
  location: string;
  storage: Storage;
}

export function kindFolder({ location }: Cache, kind: EntryKind | 'marks'): string {
  return joinLocation(location, VERSION_FOLDER, kind);
}

/** Safe on every file system, whatever the name holds, and distinct even where letter case is not. */
export function folderNameOf({ kind, name, key }: EntryId): string {
  const digest = createHash('sha256')
    .update(JSON.stringify([kind, name, key]))
    .digest('hex');
  return `${name.replace(/[^\w-]+/g, '_').slice(0, 48)}-${digest.slice(0, 32)}`;
}

/** Makes the cache if it is missing. A folder that has other files in it keeps its mode, and its place in git. */
export async function makeCache(cache: Cache): Promise<void> {
  const { location, storage } = cache;
  const marks = kindFolder(cache, 'marks');
  if (isS3(location) || (await storage.stat(marks)) !== undefined) return;
  const isNew = (await storage.stat(location)) === undefined;
  const own = isNew ? location : joinLocation(location, VERSION_FOLDER);
  if (isNew || (await storage.stat(own)) === undefined) {
    await storage.makeFolder(own);
    chmodSync(own, OWNER_ONLY);
  }
  await storage.writeWhole(joinLocation(own, '.gitignore'), Buffer.from('*\n'));
  await storage.makeFolder(marks);
}

/** Undefined if the file is missing or damaged, which to a cache is the same. */
export async function readJson<Value>({ storage }: Cache, location: string): Promise<Value | undefined> {
  const contents = await storage.readWhole(location);
  try {
    return contents && ((JSON.parse(contents.toString()) as Value | null) ?? undefined);
  } catch {
    return undefined;
  }
}

export function writeJson({ storage }: Cache, location: string, value: unknown): Promise<void> {
  return storage.writeWhole(location, Buffer.from(JSON.stringify(value)));
}
