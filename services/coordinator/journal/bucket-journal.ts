// A journal in S3. An append is one conditional write of the head, so it is acknowledged only while its writer leads.
import assert from 'node:assert/strict';
import { KiB } from '../../lib/job/units.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Bucket } from './bucket.js';
import { HEAD, readHead, winHead, type Seen } from './election.js';
import { TakenOver } from './epoch.js';
import { bytesOf, decodePiece, encodeHead, encodePiece, type Head, type Piece } from './head-format.js';
import { COMPACT_AFTER_BYTES, UnreadableJournal, type Journal, type LeadersJournal } from './journal.js';
import { totalLength } from './log-format.js';
import { BEAT_MS, type Vigil } from './silence.js';

const PIECES = 'journal/pieces';
const PARALLEL_READS = 32;
const STEP_DOWN_MS = 1500;

export interface BucketJournalOptions extends Vigil {
  /** The token must be new each time. */
  leader: NonNullable<Head['leader']>;
  compactAfterBytes?: number;
  /** Every write carries the head's records again, so beyond this they move to a piece. */
  tailBytes?: number;
}

/** Waits as a standby for as long as another coordinator leads. Closing the journal closes the bucket. */
export async function openBucketJournal(bucket: Bucket, options: BucketJournalOptions): Promise<LeadersJournal> {
  const journal = new BucketJournal(bucket, await winHead(bucket, options.leader, options), options);
  try {
    await journal.recover();
  } catch (error) {
    await journal.close();
    throw error;
  }
  return journal;
}

class BucketJournal implements LeadersJournal {
  recovered: Journal['recovered'] = { records: [] };
  readonly isDistant = true;
  readonly term: number;
  readonly lost: Promise<Error>;
  private onLost!: (error: Error) => void;
  private snapshotBytes = 0;
  private piecesWritten = 0;
  private lastWrite: Promise<unknown> = Promise.resolve();
  private lastCheck: Promise<unknown> = Promise.resolve();
  private nextCheck?: Promise<void>;
  private cancelBeat = (): void => {};
  private stopped?: { error: unknown };
  private closing?: Promise<void>;

  constructor(
    private readonly bucket: Bucket,
    private seen: Seen,
    private readonly options: BucketJournalOptions,
  ) {
    this.term = seen.head.term;
    this.lost = new Promise((resolve) => (this.onLost = resolve));
    this.planBeat();
  }

  get wantsCompaction(): boolean {
    const { compactAfterBytes = COMPACT_AFTER_BYTES } = this.options;
    return bytesOf(this.seen.head.pieces) - this.snapshotBytes > Math.max(compactAfterBytes, this.snapshotBytes);
  }

  async recover(): Promise<void> {
    const { pieces, tail } = this.seen.head;
    const contents = await mapInParallel(pieces, PARALLEL_READS, async ({ name, bytes }) => {
      const location = `${this.bucket.location}/${name}`;
      const found = await this.bucket.read(name, bytes);
      if (found) return decodePiece(location, found.contents);
      // Only a later leader removes a piece.
      await this.assertOwner();
      throw new UnreadableJournal('refused', `the journal lacks ${location}`, {
        hint: 'Going on could lose work that was acknowledged.',
      });
    });
    const snapshot = contents.at(0)?.snapshot;
    this.snapshotBytes = snapshot ? pieces[0].bytes : 0;
    this.recovered = { snapshot, records: [...contents.flatMap(({ records }) => records), ...tail] };
  }

  async append(records: Buffer[]): Promise<void> {
    const { tailBytes = 32 * KiB } = this.options;
    const { pieces } = this.seen.head;
    const tail = [...this.seen.head.tail, ...records];
    if (totalLength(tail) <= tailBytes) return this.writeHead({ tail });
    const piece = await this.writePiece(encodePiece(undefined, tail));
    await this.writeHead({ pieces: [...pieces, piece], tail: [] });
  }

  async compact(snapshot: readonly Buffer[]): Promise<void> {
    // What cannot be listed or removed now goes with the next compaction.
    const listing = this.bucket.within(BEAT_MS, this.bucket.list(PIECES)).catch(() => undefined);
    const [piece, listed = []] = await Promise.all([this.writePiece(encodePiece(snapshot, [])), listing]);
    await this.writeHead({ pieces: [piece], tail: [] });
    this.snapshotBytes = piece.bytes;
    // These were listed before a write that succeeded, so none is a later leader's.
    void Promise.allSettled([this.bucket.remove(listed.filter((name) => name !== piece.name))]);
  }

  /** Callers share a read, but never one that began before their call. */
  assertOwner(): Promise<void> {
    return (this.nextCheck ??= this.lastCheck.then(() => {
      this.nextCheck = undefined;
      const check = this.guarded(async () => {
        const { head } = await readHead(this.bucket);
        if (head.leader?.token !== this.options.leader.token) throw new TakenOver(this.bucket.location);
      });
      this.lastCheck = Promise.allSettled([check]);
      return check;
    }));
  }

  /** Steps down, so that a standby need not wait for silence. */
  close(): Promise<void> {
    return (this.closing ??= this.bucket
      .within(STEP_DOWN_MS, Promise.allSettled([this.writeHead({ leader: undefined })]))
      .then(() => this.stop(new Error(`the journal in ${this.bucket.location} is closed`))));
  }

  private async writePiece(contents: Buffer): Promise<Piece> {
    const name = `${PIECES}/${this.term}-${this.options.leader.token}-${++this.piecesWritten}`;
    await this.guarded(async () => assert(await this.bucket.replace(name, contents, undefined), `${name} exists`));
    return { name, bytes: contents.length };
  }

  private writeHead(changes: Partial<Head>): Promise<void> {
    if (this.closing) return this.closing.then(() => Promise.reject(this.stopped?.error));
    const write = this.lastWrite.then(() =>
      this.guarded(async () => {
        this.cancelBeat();
        const head = { ...this.seen.head, ...changes, serial: this.seen.head.serial + 1 };
        const version = await this.bucket.replace(HEAD, encodeHead(head), this.seen.version);
        if (version === undefined) throw new TakenOver(this.bucket.location);
        this.seen = { head, version };
        this.planBeat();
      }),
    );
    this.lastWrite = Promise.allSettled([write]);
    return write;
  }

  private planBeat(): void {
    if (!this.stopped)
      this.cancelBeat = this.bucket.clock.after(BEAT_MS, () => void Promise.allSettled([this.writeHead({})]));
  }

  private async guarded(action: () => Promise<void>): Promise<void> {
    if (this.stopped) throw this.stopped.error;
    try {
      await action();
    } catch (error) {
      this.stop(error);
      throw error;
    }
  }

  private stop(error: unknown): void {
    this.stopped ??= { error };
    this.cancelBeat();
    this.bucket.close(error);
    this.onLost(error as Error);
  }
}
