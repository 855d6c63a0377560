/**
 * Local files or S3. A location is an absolute path or an s3:// URL. Every change is durable once its promise
 * resolves, and is safe to repeat.
 */
export interface Storage {
  /** Undefined if nothing is there. */
  stat(location: string): Promise<Entry | undefined>;
  /** The same for all names of one file, links included. Undefined for a missing local file. */
  identify(location: string): Promise<string | undefined>;
  /** What lies directly in a folder, in no promised order; nothing if the folder is missing. */
  list(folder: string): Promise<Entry[]>;
  /** Fails with `path-unreachable` if the file is missing, and with `input-changed` if it is not as pinned. */
  open(file: PinnedFile): Promise<ReadableFile>;
  /** Starts a file in an existing folder. `scratch` is a local folder for bytes that cannot go there at once. */
  create(location: string, scratch: string): WritableFile;
  /** A small file's contents; undefined if it is missing. */
  readWhole(location: string): Promise<Buffer | undefined>;
  /** Readers see the old contents or the new, never a part. */
  writeWhole(location: string, contents: Buffer): Promise<void>;
  /** True if the file now holds these contents, false if it already held others. */
  createExclusive(location: string, contents: Buffer): Promise<boolean>;
  /** Moves each file, making folders as needed. One that is gone from `from` and present at `to` counts as moved. */
  move(moves: readonly { from: string; to: string }[]): Promise<void>;
  makeFolder(location: string): Promise<void>;
  /** Removes files; missing ones are passed over. */
  remove(locations: readonly string[]): Promise<void>;
  /** Removes a small file, unless it has come to hold other contents. */
  removeIfHolds(location: string, contents: Buffer): Promise<void>;
  removeTree(location: string): Promise<void>;
  removeFolderIfEmpty(location: string): Promise<void>;
}

/** A crash in `writeWhole` or `createExclusive` can leave a file whose name starts so, beside the one it was writing. */
export const DRAFT_PREFIX = '.draft-';

export interface PinnedFile {
  location: string;
  bytes: number;
  /** The modification time or ETag. If empty, any will do. */
  version: string;
}

export interface Entry extends PinnedFile {
  /** The last part of the location. In S3 it is empty for the folder between two slashes of a key. */
  name: string;
  isFolder: boolean;
}

export interface ReadableFile {
  /** Fills `target` from `position` on, and returns how much it read: less only at the end of the file. */
  read(target: Buffer, position: number): Promise<number>;
  /** Fails with `input-changed` if the file changed while it was open. */
  close(): Promise<void>;
}

export interface WritableFile {
  /** Synchronous, because one `reduce` call can write more than fits in memory without ever yielding. */
  write(bytes: Uint8Array): void;
  commit(): Promise<void>;
  /** Removes the file, committed or not. */
  discard(): Promise<void>;
}

export interface Versioned {
  contents: Buffer;
  version: string;
}

/** One small object that is replaced only by whoever knows its version. Neither call rides out an outage. */
export interface Register {
  read(): Promise<Versioned | undefined>;
  /** With no version, creates it. Gives the new version, or undefined if the store refused the condition. */
  replace(contents: Buffer, version: string | undefined): Promise<string | undefined>;
}

/** The store failed in a way that may pass. If the request was a write, it may have taken effect, or may yet. */
export class StoreUnavailable extends Error {}
