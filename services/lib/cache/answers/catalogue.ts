// Knows a shelf's logs and indexes, and keeps the indexes complete and few. Any number of processes may do so at
// once: an index is removed only after one that replaces it is written, and a log that none covers is indexed anew.
import { randomUUID } from 'node:crypto';
import { mapInParallel } from '../../storage/parallel.js';
import { scanLog } from './log-format.js';
import {
  type Coverage,
  ENTRY_WORDS,
  IndexGone,
  type IndexSource,
  LogIndex,
  mergeIndexes,
  type Place,
} from './log-index.js';
import { LOG_SUFFIX } from './own-log.js';
import type { OpenFile, Shelf } from './shelf.js';

const INDEX_SUFFIX = '.index';
/** On S3 these are copies, which take 8 GiB of the scratch disk if all are full. */
const MAX_OPEN_LOGS = 1024;
const LISTING_TRIES = 4;
const PARALLEL_FILES = 16;
const MAX_SCANNED_ENTRIES = 262_144;
const MIN_MERGED_INDEXES = 4;
/** Indexes below this many entries count as equally small. */
const SMALL_INDEX = 4096;

/** Only one of `refresh`, `add` and `compact` may run at a time. */
export class Catalogue {
  /** The largest first. */
  private indexes: LogIndex[] = [];
  private sizes = new Map<string, number>();
  private readonly openLogs = new Map<string, OpenFile>();
  private readonly opening = new Map<string, Promise<boolean>>();

  constructor(private readonly shelf: Shelf) {}

  /** The places that may hold a key: those in the first index that has any, or with `isThorough` in all. */
  find(high: number, low: number, isThorough: boolean): Place[] {
    const places: Place[] = [];
    for (const index of this.indexes) if (isThorough || places.length === 0) index.find(high, low, places);
    return places;
  }

  /** To be used before anything is awaited. */
  ifOpen(log: string): OpenFile | undefined {
    return this.openLogs.get(log);
  }

  isListed(log: string): boolean {
    return this.sizes.has(log);
  }

  /** False if the log is gone. */
  open(log: string): Promise<boolean> {
    let opening = this.opening.get(log);
    if (opening === undefined) {
      opening = this.shelf
        .open(log, this.sizes.get(log) ?? 0)
        .then((file) => {
          if (file !== undefined) this.keepOpen(log, file);
          return file !== undefined;
        })
        .finally(() => this.opening.delete(log));
      this.opening.set(log, opening);
    }
    return opening;
  }

  /** Takes in what others have stored, but for the files whose names start with `ownId`. */
  async refresh(ownId?: string): Promise<void> {
    // A file that goes between the listing and the reading has been replaced by one that the listing lacks.
    for (let triesLeft = LISTING_TRIES; triesLeft-- > 0;) {
      this.sizes = await this.shelf.list();
      for (const [log, file] of this.openLogs) if (this.sizes.get(log) !== file.bytes) this.closeLog(log);
      if (!(await this.openIndexes()) && triesLeft > 0) continue;
      if (await this.indexUncovered(ownId)) break;
    }
    await this.compact();
  }

  /** Indexes a log that is finished, and takes over its file. */
  async add(log: IndexSource & { name: string; file: OpenFile }): Promise<void> {
    this.sizes.set(log.name, log.file.bytes);
    await this.write([log]);
    this.keepOpen(log.name, log.file);
  }

  /** Merges the smallest indexes once they are several of like size, so that each entry is merged only a few times. */
  async compact(): Promise<void> {
    const merged: LogIndex[] = [];
    let total = 0;
    for (const index of this.indexes.toReversed()) {
      if (merged.length > 0 && index.count > Math.max(SMALL_INDEX, total * 2)) break;
      merged.push(index);
      total += index.count;
    }
    if (merged.length < MIN_MERGED_INDEXES) return;
    try {
      await this.write(merged);
    } catch (error) {
      if (error instanceof IndexGone) return;
      throw error;
    }
    this.keepIndexes((index) => !merged.includes(index));
    await this.shelf.remove(merged.map(({ name }) => name));
  }

  close(): void {
    this.keepIndexes(() => false);
    for (const log of this.openLogs.keys()) this.closeLog(log);
  }

  private async openIndexes(): Promise<boolean> {
    const known = new Set(this.indexes.map(({ name }) => name));
    const names = [...this.sizes.keys()].filter((name) => name.endsWith(INDEX_SUFFIX) && !known.has(name));
    const found = await mapInParallel(names, PARALLEL_FILES, (name) => this.openIndex(name));
    this.keepIndexes(({ name }) => this.sizes.has(name));
    return found.every(Boolean);
  }

  private async openIndex(name: string): Promise<boolean> {
    const file = await this.shelf.open(name, this.sizes.get(name) ?? 0);
    if (file !== undefined) await this.adopt(name, file);
    return file !== undefined;
  }

  private async adopt(name: string, file: OpenFile): Promise<void> {
    const index = LogIndex.read(name, file);
    if (index !== undefined) this.indexes = [...this.indexes, index].sort((a, b) => b.count - a.count);
    else {
      file.close();
      await this.shelf.remove([name]);
    }
  }

  /** These are the logs of writers that died or still run, and those whose index was damaged. */
  private async indexUncovered(ownId: string | undefined): Promise<boolean> {
    const covered = new Map<string, number>();
    for (const [log, bytes] of this.indexes.flatMap(({ logs }) => logs)) {
      covered.set(log, Math.max(bytes, covered.get(log) ?? 0));
    }
    const uncovered = [...this.sizes]
      .filter(([name, bytes]) => name.endsWith(LOG_SUFFIX) && bytes > (covered.get(name) ?? 0))
      .filter(([name]) => ownId === undefined || !name.startsWith(ownId));
    let isComplete = true;
    while (uncovered.length > 0) {
      const logs: Coverage[] = [];
      const words: number[] = [];
      while (uncovered.length > 0 && words.length < MAX_SCANNED_ENTRIES * ENTRY_WORDS) {
        await mapInParallel(uncovered.splice(0, this.shelf.isRemote ? PARALLEL_FILES : 1), Infinity, async ([log]) => {
          const file = (await this.open(log)) ? this.ifOpen(log) : undefined;
          if (file === undefined) return void (isComplete = false);
          const contents = file.slice(0, file.bytes);
          const number = logs.push([log, contents.length]) - 1;
          scanLog(contents, (high, low, offset) => words.push(high, low, number, offset));
        });
      }
      const entries = Uint32Array.from(words);
      if (logs.length > 0) await this.write([{ logs, count: entries.length / ENTRY_WORDS, slice: () => entries }]);
    }
    return isComplete;
  }

  private async write(sources: readonly IndexSource[]): Promise<void> {
    const name = randomUUID() + INDEX_SUFFIX;
    const file = await this.shelf.write(
      name,
      mergeIndexes(sources, (log) => this.sizes.has(log)),
    );
    this.sizes.set(name, file.bytes);
    await this.adopt(name, file);
  }

  private keepIndexes(isKept: (index: LogIndex) => boolean): void {
    for (const index of this.indexes) if (!isKept(index)) index.file.close();
    this.indexes = this.indexes.filter(isKept);
  }

  private keepOpen(log: string, file: OpenFile): void {
    this.closeLog(log);
    if (this.openLogs.size >= MAX_OPEN_LOGS) this.closeLog(this.openLogs.keys().next().value as string);
    this.openLogs.set(log, file);
  }

  private closeLog(log: string): void {
    this.openLogs.get(log)?.close();
    this.openLogs.delete(log);
  }
}
