// Calls that touch only names are synchronous: they take microseconds, a tenth of a trip through the thread pool.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { copyFile, rm } from 'node:fs/promises';
import { basename, dirname, join, sep } from 'node:path';
import { withPath } from '../job/disk-full.js';
import { errorCode } from '../job/failure.js';
import { makeFolders, MISSING, syncDescriptor, syncFolder, tolerating } from './files.js';
import { openLocal, versionOf } from './local-reader.js';
import { LocalWriter } from './local-writer.js';
import { mapInParallel } from './parallel.js';
import { DRAFT_PREFIX, type Entry, type Storage } from './storage.js';
import { renameOver, whenNotInUse } from './windows.js';

const PARALLEL_CALLS = 4;
const NO_HARD_LINKS = ['EPERM', 'ENOTSUP', 'ENOSYS'];

export const localStorage: Storage = {
  async stat(location) {
    const stats = statOf(location);
    return stats && entryOf(location, stats);
  },

  async identify(location) {
    const stats = statOf(location);
    return stats && `${stats.dev}:${stats.ino}`;
  },

  async list(folder) {
    const prefix = join(folder, sep);
    return (tolerating(MISSING, () => fs.readdirSync(folder)) ?? []).flatMap((name) => {
      const location = join(folder, name);
      // A link to nothing is listed, so that whoever reads it gets an error and not a silently smaller input.
      const stats = statOf(location) ?? fs.lstatSync(location, { bigint: true, throwIfNoEntry: false });
      // Joined so, the entries of a huge folder share its path and hold each name once.
      return stats ? [entryOf(prefix + name, stats, name)] : [];
    });
  },

  open: async (file) => openLocal(file),
  create: (location) => new LocalWriter(location),
  readWhole: async (location) => contentsOf(location),

  async writeWhole(location, contents) {
    await placeDraft(
      location,
      (draft) => fs.writeFileSync(draft, contents),
      (draft) => renameOver(draft, location),
    );
  },

  async createExclusive(location, contents) {
    const link = (draft: string): void => {
      try {
        fs.linkSync(draft, location);
      } catch (error) {
        if (!NO_HARD_LINKS.includes(errorCode(error) ?? '')) throw error;
        // Just as exclusive, but a reader may glimpse it empty.
        fs.writeFileSync(location, contents, { flag: 'wx', flush: true });
      }
    };
    await placeDraft(
      location,
      (draft) => fs.writeFileSync(draft, contents),
      (draft) => tolerating(['EEXIST'], () => link(draft)),
    );
    return contentsOf(location)?.equals(contents) ?? false;
  },

  async move(moves) {
    const targets = new Set(moves.map(({ to }) => dirname(to)));
    const parents = [...targets].flatMap(makeFolders);
    await mapInParallel(moves, PARALLEL_CALLS, ({ from, to }) => moveFile(from, to));
    await syncFolders([...parents, ...targets]);
    await syncFolders(moves.map(({ from }) => dirname(from)));
  },

  makeFolder: async (location) => syncFolders(makeFolders(location)),

  async remove(locations) {
    await mapInParallel(locations, PARALLEL_CALLS, (location) =>
      unlessMissing(whenNotInUse(location, () => fs.promises.unlink(location))),
    );
    await syncFolders(locations.map((location) => dirname(location)));
  },

  async removeIfHolds(location, contents) {
    // No file system has this as one call. Nothing is awaited between the two, which is as near as can be.
    if (contentsOf(location)?.equals(contents)) tolerating(MISSING, () => fs.unlinkSync(location));
    await syncFolders([dirname(location)]);
  },

  async removeTree(location) {
    // The retries are for an abandoned attempt that adds a file meanwhile.
    await unlessMissing(rm(location, { recursive: true, force: true, maxRetries: 5, retryDelay: 10 }));
    await syncFolders([dirname(location)]);
  },

  async removeFolderIfEmpty(location) {
    tolerating([...MISSING, 'ENOTEMPTY', 'EEXIST', 'EBUSY'], () => fs.rmdirSync(location));
    await syncFolders([dirname(location)]);
  },
};

function statOf(path: string): fs.BigIntStats | undefined {
  return tolerating([...MISSING, 'ELOOP'], () => fs.statSync(path, { bigint: true, throwIfNoEntry: false }));
}

function entryOf(location: string, stats: fs.BigIntStats, name = basename(location)): Entry {
  const isFolder = stats.isDirectory();
  const bytes = isFolder ? 0 : Number(stats.size);
  return { location, name, isFolder, bytes, version: versionOf(stats) };
}

function contentsOf(path: string): Buffer | undefined {
  return tolerating(MISSING, () => fs.readFileSync(path));
}

async function unlessMissing(change: Promise<void>): Promise<void> {
  try {
    await change;
  } catch (error) {
    if (!MISSING.includes(errorCode(error) ?? '')) throw error;
  }
}

async function syncFolders(folders: readonly string[]): Promise<void> {
  await mapInParallel([...new Set(folders)], PARALLEL_CALLS, (folder) => unlessMissing(syncFolder(folder)));
}

/** Fills a hidden file beside `location` and syncs it, before `place` gives it its name. */
async function placeDraft(
  location: string,
  fill: (draft: string) => void | Promise<void>,
  place: (draft: string) => void | Promise<void>,
): Promise<void> {
  const draft = join(dirname(location), DRAFT_PREFIX + randomUUID());
  try {
    await fill(draft);
    const descriptor = fs.openSync(draft, 'r+');
    await syncDescriptor(descriptor).finally(() => fs.closeSync(descriptor));
    await place(draft);
  } catch (error) {
    throw withPath(error, location);
  } finally {
    tolerating(MISSING, () => fs.unlinkSync(draft));
  }
  await syncFolder(dirname(location));
}

async function moveFile(from: string, to: string): Promise<void> {
  try {
    await whenNotInUse(to, () => fs.promises.rename(from, to));
  } catch (error) {
    const wasMoved = errorCode(error) === 'ENOENT' && statOf(to) !== undefined;
    if (wasMoved) return;
    if (errorCode(error) !== 'EXDEV') throw error;
    // A sub-folder of the output is on another disk. rename says so before it looks for the file.
    if (statOf(from) === undefined && statOf(to) !== undefined) return;
    await placeDraft(
      to,
      (draft) => copyFile(from, draft),
      (draft) => renameOver(draft, to),
    );
    fs.unlinkSync(from);
  }
}
