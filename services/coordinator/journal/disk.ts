import { closeSync, fdatasync, openSync, readdirSync, readFileSync, renameSync, unlinkSync } from 'node:fs';
import { promisify } from 'node:util';
import { MISSING, syncFolder, tolerating, writeFully } from '../../lib/storage/files.js';
import { localStorage } from '../../lib/storage/local.js';

/** All that the journal asks of a disk. Only `makeFolder` and the two syncs make anything durable. */
export interface Disk {
  makeFolder(folder: string): Promise<void>;
  /** No names, if the folder is missing. */
  list(folder: string): Promise<string[]>;
  /** Undefined if the file is missing. */
  read(path: string): Promise<Buffer | undefined>;
  /** Undefined if the name is taken. */
  create(path: string): Promise<DiskFile | undefined>;
  rename(from: string, to: string): Promise<void>;
  /** A missing file is passed over. */
  remove(path: string): Promise<void>;
  syncFolder(folder: string): Promise<void>;
}

/** It stays the same file when its name is changed or removed. */
export interface DiskFile {
  append(pieces: readonly Buffer[]): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

const syncData = promisify(fdatasync);

export const realDisk: Disk = {
  makeFolder: localStorage.makeFolder,
  list: async (folder) => tolerating(MISSING, () => readdirSync(folder)) ?? [],
  read: async (path) => tolerating(MISSING, () => readFileSync(path)),
  async create(path) {
    const descriptor = tolerating(['EEXIST'], () => openSync(path, 'wx'));
    if (descriptor === undefined) return undefined;
    return {
      append: async (pieces) => pieces.forEach((piece) => writeFully(descriptor, piece, path)),
      sync: () => syncData(descriptor),
      close: async () => closeSync(descriptor),
    };
  },
  rename: async (from, to) => renameSync(from, to),
  remove: async (path) => tolerating(MISSING, () => unlinkSync(path)),
  syncFolder,
};
