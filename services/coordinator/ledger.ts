import { errorMessage, MillraceError } from '../lib/job/failure.js';
import type { Journal } from './journal/journal.js';
import { apply } from './scheduler/apply.js';
import type { Fact } from './scheduler/facts.js';
import { restore, snapshotEntries, type SnapshotEntry } from './scheduler/snapshot.js';
import { emptyState, type State } from './scheduler/state.js';
import { upgradeFact, upgradeSnapshot } from './scheduler/upgrade.js';

const NEWLINE = 0x0a;
const CHUNK_LENGTH = 1 << 20;

/** The state that a journal's earlier owners left. */
export function recoverState({ snapshot, records }: Journal['recovered'], leaseMs: number): State {
  const state = emptyState(leaseMs);
  try {
    if (snapshot) restore(state, upgradeSnapshot(decodeSnapshot(snapshot)));
    for (const record of records) {
      for (const fact of upgradeFact(state, JSON.parse(record.toString()) as Fact)) apply(state, fact);
    }
  } catch (error) {
    throw new MillraceError('refused', `the journal cannot be replayed: ${errorMessage(error)}`, {
      hint: 'If a later release of Millrace wrote it, use that release.',
    });
  }
  return state;
}

/** One JSON value a line, in pieces. */
export function encodeSnapshot(state: State): Buffer[] {
  const chunks: Buffer[] = [];
  let text = '';
  for (const entry of snapshotEntries(state)) {
    text += `${JSON.stringify(entry)}\n`;
    if (text.length < CHUNK_LENGTH) continue;
    chunks.push(Buffer.from(text));
    text = '';
  }
  return [...chunks, Buffer.from(text)];
}

function* decodeSnapshot(bytes: Buffer): Generator<SnapshotEntry> {
  for (let start = 0, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
    yield JSON.parse(bytes.toString('utf8', start, end)) as SnapshotEntry;
  }
}

/** Writes facts to the journal. Those that arrive during one sync share the next. */
export class Ledger {
  /** Differs from one write to the next, and is undefined while none is under way. */
  writeInFlight?: object;
  private queued: Buffer[] = [];
  private lastSync: Promise<void> = Promise.resolve();
  private lastWrite: Promise<void> = Promise.resolve();
  private closed = false;

  constructor(
    private readonly journal: Journal,
    private readonly state: State,
    private readonly onError: (error: unknown) => void,
  ) {}

  add(fact: Fact): void {
    if (this.queued.push(Buffer.from(JSON.stringify(fact))) > 1) return;
    // It starts after the current event at the earliest, so that the facts of one event are never parted.
    const synced = this.lastWrite.then(() => this.appendQueued());
    this.lastWrite = synced
      .then((snapshot) => snapshot && this.journal.compact(snapshot))
      .catch(this.onError)
      .then(() => (this.writeInFlight = undefined));
    this.lastSync = synced.then(() => {}, this.onError);
  }

  /** Resolves once all that was added is durable, or after `onError` was called, or the ledger closed. */
  synced(): Promise<void> {
    return this.lastSync;
  }

  /** Drops what is queued, and waits for the write that is under way. */
  close(): Promise<void> {
    this.closed = true;
    return this.lastWrite;
  }

  /** Returns a snapshot if the journal wants one. Only now does the state match what the journal will hold. */
  private async appendQueued(): Promise<Buffer[] | undefined> {
    if (this.closed) return undefined;
    const records = this.queued;
    this.queued = [];
    this.writeInFlight = {};
    const snapshot = this.journal.wantsCompaction ? encodeSnapshot(this.state) : undefined;
    await this.journal.append(records);
    return snapshot;
  }
}
