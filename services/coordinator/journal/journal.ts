import assert from 'node:assert/strict';
import { join } from 'node:path';
import { MillraceError } from '../../lib/job/failure.js';
import { formatCount, KiB } from '../../lib/job/units.js';
import { realDisk, type Disk, type DiskFile } from './disk.js';
import { Epoch, numbered } from './epoch.js';
import { decodeLog, encodeFrame, encodeLogStart, inThisVersion, JOURNAL_VERSION, totalLength } from './log-format.js';
import { socketProbe, type Probe } from './probe.js';

export const COMPACT_AFTER_BYTES = 256 * KiB;

/** A coordinator's durable log. Once any call has failed, all later ones do: only a restart knows what is on disk. */
export interface Journal {
  /** What earlier owners left: the latest snapshot, and the records appended since. */
  readonly recovered: { snapshot?: Buffer; records: Buffer[] };
  /** All or none of them survive a crash. Once it resolves, every later owner will see them. One call at a time. */
  append(records: Buffer[]): Promise<void>;
  readonly wantsCompaction: boolean;
  /** An append takes tens of milliseconds, as against less than one on a disk. */
  readonly isDistant?: boolean;
  /** Replaces all that was appended so far with these pieces, joined. Never call it beside `append`. */
  compact(snapshot: readonly Buffer[]): Promise<void>;
  /** Fails if another coordinator has taken over. */
  assertOwner(): Promise<void>;
  close(): Promise<void>;
}

/** That of a standing cluster, which standbys wait for. */
export interface LeadersJournal extends Journal {
  /** Higher than that of every earlier owner. */
  readonly term: number;
  /** Resolves if it finds by itself that it can no longer be written. */
  readonly lost?: Promise<Error>;
}

export interface StoredJournal extends LeadersJournal {
  /** Closes it and removes its files. A crash on the way leaves it whole or empty. */
  destroy(): Promise<void>;
}

export interface JournalOptions {
  disk?: Disk;
  probe?: Probe;
  /** Compaction is wanted once the records outweigh both this and the snapshot, so its cost per record is constant. */
  compactAfterBytes?: number;
}

/** For a job that nobody could resume. */
export function unjournaled(): Journal {
  const nothing = async (): Promise<void> => {};
  return {
    recovered: { records: [] },
    wantsCompaction: false,
    append: nothing,
    compact: nothing,
    assertOwner: nothing,
    close: nothing,
  };
}

/** Refuses a journal that is in use, damaged or of a newer version, and then leaves its folder as it was. */
export async function openJournal(folder: string, options: JournalOptions = {}): Promise<StoredJournal> {
  const { disk = realDisk, probe = socketProbe, compactAfterBytes = COMPACT_AFTER_BYTES } = options;
  await disk.makeFolder(folder);
  // The epoch comes first. Whatever the last owner writes after this, it can no longer acknowledge.
  const journal = new FileJournal(disk, folder, await Epoch.take(disk, probe, folder), compactAfterBytes);
  try {
    await journal.recover();
  } catch (error) {
    await journal.close();
    throw error;
  }
  return journal;
}

/** Each owner writes a log of its own, so one that wakes from a pause can spoil nothing that its successor reads. */
class FileJournal implements StoredJournal {
  recovered: Journal['recovered'] = { records: [] };
  private file?: DiskFile;
  private snapshotEnd = 0;
  private end = 0;
  private writing?: Promise<void>;
  private stopped?: { error: unknown };
  private closing?: Promise<void>;

  constructor(
    private readonly disk: Disk,
    private readonly folder: string,
    private readonly epoch: Epoch,
    private readonly compactAfterBytes: number,
  ) {}

  get term(): number {
    return this.epoch.number;
  }

  get wantsCompaction(): boolean {
    return this.end - this.snapshotEnd > Math.max(this.compactAfterBytes, this.snapshotEnd);
  }

  async recover(): Promise<void> {
    const names = await this.disk.list(this.folder);
    const latest = numbered('log', names).at(0);
    const path = join(this.folder, `log-${latest}`);
    const log = latest === undefined ? Buffer.concat(encodeLogStart()) : await this.disk.read(path);
    // Only a later owner removes a log.
    await this.epoch.assertLatest();
    const decoded = decodeLog(log ?? Buffer.alloc(0));
    if (log === undefined || decoded.status !== 'sound') {
      // Nothing was written under this epoch, so it is safe to take it back.
      await this.disk.remove(this.epoch.path);
      throw decoded.status === 'newer' ? newerJournal(path, decoded.version) : damagedJournal(path, decoded);
    }
    this.recovered = { snapshot: decoded.snapshot, records: decoded.records };
    await this.replaceLog(inThisVersion(log.subarray(0, decoded.end)), decoded.snapshotEnd);

    // These names were listed before the last check of the epoch, so none is a later owner's.
    const isLeftOver = (name: string): boolean =>
      /^(epoch-\d+|log-\d+|draft-[0-9a-f]+|owner-[0-9a-f]+\.(sock|beat))$/.test(name) &&
      name !== `epoch-${this.epoch.number}` &&
      !name.includes(this.epoch.token);
    for (const name of names.filter(isLeftOver)) await this.disk.remove(join(this.folder, name));
  }

  append(records: Buffer[]): Promise<void> {
    return this.write(async () => {
      assert(this.file);
      const frame = encodeFrame(records, this.end);
      await this.file.append([frame]);
      await this.file.sync();
      this.end += frame.length;
      await this.epoch.assertLatest();
    });
  }

  compact(snapshot: readonly Buffer[]): Promise<void> {
    const start = encodeLogStart(snapshot);
    return this.write(() => this.replaceLog(start, totalLength(start)));
  }

  async assertOwner(): Promise<void> {
    if (this.stopped) throw this.stopped.error;
    await this.epoch.assertLatest();
  }

  close(): Promise<void> {
    this.stopped ??= { error: new Error(`the journal in ${this.folder} is closed`) };
    return (this.closing ??= Promise.allSettled([this.writing]).then(async () => {
      await this.epoch.stopAnswering();
      await this.file?.close();
    }));
  }

  async destroy(): Promise<void> {
    try {
      await Promise.allSettled([this.writing]);
      const logs = numbered('log', await this.disk.list(this.folder));
      await this.epoch.assertLatest();
      // Oldest first: a log that a fenced owner left must never become the latest.
      for (const number of logs.reverse()) {
        await this.disk.remove(join(this.folder, `log-${number}`));
        await this.disk.syncFolder(this.folder);
      }
      await this.disk.remove(this.epoch.path);
    } finally {
      await this.close();
    }
  }

  private async write(action: () => Promise<void>): Promise<void> {
    if (this.stopped) throw this.stopped.error;
    assert(this.writing === undefined, 'the journal takes one write at a time');
    try {
      await (this.writing = action());
    } catch (error) {
      // After a failed sync the kernel may call the lost pages clean, so a retry could succeed with nothing written.
      this.stopped = { error };
      throw error;
    } finally {
      this.writing = undefined;
    }
  }

  private async replaceLog(contents: readonly Buffer[], snapshotEnd: number): Promise<void> {
    const draft = join(this.folder, `draft-${this.epoch.token}`);
    const file = await this.disk.create(draft);
    assert(file, `${draft} exists`);
    const previous = this.file;
    this.file = file;
    try {
      await previous?.close();
      await file.append(contents);
      await file.sync();
      // Whoever takes over after this check removes the draft before it acknowledges anything. So an owner that is
      // paused here cannot put its log into the folder later, when the epochs may have started again from 1.
      await this.epoch.assertLatest();
      await this.disk.rename(draft, join(this.folder, `log-${this.epoch.number}`));
    } catch (error) {
      await this.disk.remove(draft);
      await this.epoch.assertLatest();
      throw error;
    }
    await this.disk.syncFolder(this.folder);
    await this.epoch.assertLatest();
    this.snapshotEnd = snapshotEnd;
    this.end = totalLength(contents);
  }
}

/** The journal cannot be read. Whoever opened it knows best how to start afresh, and may say so in the hint. */
export class UnreadableJournal extends MillraceError {
  withHint(wayOut: string): MillraceError {
    return new MillraceError('refused', this.message, { hint: `${this.failure.hint}\n${wayOut}` });
  }
}

export function newerJournal(path: string, version: number): UnreadableJournal {
  const message = `the journal ${path} is of version ${version}, and this release reads only up to version ${JOURNAL_VERSION}`;
  return new UnreadableJournal('refused', message, {
    hint: 'Nothing was changed. Use the newer release of Millrace that wrote it.',
  });
}

export function damagedJournal(path: string, decoded: { status?: string; offset?: number }): UnreadableJournal {
  return new UnreadableJournal(
    'refused',
    `the journal ${path} is damaged at byte ${formatCount(decoded.offset ?? 0)}`,
    {
      hint: 'Nothing was changed. Going on could lose work that was acknowledged.',
    },
  );
}
