import { joinLocation } from '../storage/locations.js';
import { mapInParallel } from '../storage/parallel.js';
import { LABEL, type Label, removeEntry } from './entry.js';
import { type Cache, ENTRY_KINDS, type EntryKind, kindFolder, readJson } from './layout.js';

const PARALLEL_ENTRIES = 8;

export interface ListedEntry {
  kind: EntryKind;
  name: string;
  folder: string;
  bytes: number;
  /** In ms since 1970; 0 if its label is lost. */
  usedAt: number;
}

/** Of the entries chosen, one goes if either limit says so. With no limit, all of them go. */
export interface PruneRule {
  /** Chooses the entries. Without it, all are chosen but remembered answers. */
  names?: readonly string[];
  unusedForMs?: number;
  /** The longest unused go, until those chosen take no more than this. */
  maxBytes?: number;
}

export interface Pruned {
  removed: ListedEntry[];
  /** Those that would have gone, but a running job holds. */
  inUse: ListedEntry[];
  left: ListedEntry[];
}

/** The last used first. */
export async function listCache(cache: Cache, kinds: readonly EntryKind[] = ENTRY_KINDS): Promise<ListedEntry[]> {
  return mapInParallel(await listLabels(cache, kinds), PARALLEL_ENTRIES, async (entry) => ({
    ...entry,
    bytes: await bytesUnder(cache, entry.folder),
  }));
}

/** As `listCache`, without looking at every file. */
export async function listLabels(cache: Cache, kinds: readonly EntryKind[]): Promise<Omit<ListedEntry, 'bytes'>[]> {
  const entries: Omit<ListedEntry, 'bytes'>[] = [];
  for (const kind of kinds) {
    const folders = (await cache.storage.list(kindFolder(cache, kind))).filter(({ isFolder }) => isFolder);
    await mapInParallel(folders, PARALLEL_ENTRIES, async ({ name: folderName, location: folder }) => {
      const label = await readJson<Partial<Label>>(cache, joinLocation(folder, LABEL));
      const name = typeof label?.name === 'string' ? label.name : folderName.replace(/-[0-9a-f]+$/, '');
      entries.push({
        kind,
        name,
        folder,
        usedAt: new Date(Number(label?.usedAt)).getTime() || 0,
      });
    });
  }
  return entries.sort((a, b) => b.usedAt - a.usedAt || (a.folder < b.folder ? -1 : 1));
}

export async function pruneCache(cache: Cache, rule: PruneRule, now = Date.now()): Promise<Pruned> {
  const { names, unusedForMs = Infinity, maxBytes = Infinity } = rule;
  const hasLimit = rule.unusedForMs !== undefined || rule.maxBytes !== undefined;
  const entries = await listCache(cache);
  const chosen = entries.filter(({ kind, name }) => (names ? names.includes(name) : kind !== 'answers'));
  let bytes = totalBytes(chosen);
  const removed = new Set<ListedEntry>();
  const inUse: ListedEntry[] = [];
  for (const entry of chosen.reverse()) {
    if (hasLimit && bytes <= maxBytes && now - entry.usedAt < unusedForMs) break;
    if (await removeEntry(cache, entry.folder)) {
      removed.add(entry);
      bytes -= entry.bytes;
    } else inUse.push(entry);
  }
  return { removed: [...removed], inUse, left: entries.filter((entry) => !removed.has(entry)) };
}

export function totalBytes(entries: readonly { bytes: number }[]): number {
  return entries.reduce((sum, { bytes }) => sum + bytes, 0);
}

async function bytesUnder(cache: Cache, folder: string): Promise<number> {
  let total = 0;
  for (const { isFolder, location, bytes } of await cache.storage.list(folder)) {
    total += isFolder ? await bytesUnder(cache, location) : bytes;
  }
  return total;
}
