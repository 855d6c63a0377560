import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { AttemptLogs, type Printed } from './attempt-logs.js';
import type { Journal } from './journal/journal.js';
import { Notices, type Noticed } from './notices.js';
import { apply } from './scheduler/apply.js';
import type { Fact } from './scheduler/facts.js';
import { restore, snapshotEntries, type SnapshotEntry } from './scheduler/snapshot.js';
import { emptyState, type State } from './scheduler/state.js';
import { upgradeFact, upgradeSnapshot } from './scheduler/upgrade.js';

const NEWLINE = 0x0a;
const CHUNK_LENGTH = 1 << 20;

/** What a standing cluster journals for people, beside the facts. */
export interface Annals {
  logs: AttemptLogs;
  notices: Notices;
}

/** The state that a journal's earlier owners left. What they kept for people goes into `annals`. */
export function recoverState(
  { snapshot, records }: Journal['recovered'],
  leaseMs: number,
  annals: Annals = { logs: new AttemptLogs(), notices: new Notices() },
): State {
  const state = emptyState(leaseMs);
  try {
    if (snapshot) restore(state, upgradeSnapshot(decodeSnapshot(snapshot, annals)));
    for (const record of records) {
      const read = JSON.parse(record.toString()) as Fact | Printed | Noticed;
      if (read.type === 'attempt-printed') annals.logs.add(read);
      else if (read.type === 'noticed') annals.notices.add(read);
      else for (const fact of upgradeFact(state, read)) apply(state, fact);
      if (read.type === 'job-forgotten') annals.notices.forget(read.jobId);
    }
  } catch (error) {
    throw new MillraceError('refused', `the journal cannot be replayed: ${errorMessage(error)}`, {
      hint: 'If a later release of Millrace wrote it, use that release.',
    });
  }
  return state;
}

/** One JSON value a line, in pieces. */
export function encodeSnapshot(state: State, annals?: Annals): Buffer[] {
  const chunks: Buffer[] = [];
  let text = '';
  for (const entries of [snapshotEntries(state), annals?.logs.snapshot() ?? [], annals?.notices.snapshot() ?? []]) {
    for (const entry of entries) {
      text += `${JSON.stringify(entry)}\n`;
      if (text.length < CHUNK_LENGTH) continue;
      chunks.push(Buffer.from(text));
      text = '';
    }
  }
  return [...chunks, Buffer.from(text)];
}

function* decodeSnapshot(bytes: Buffer, { logs, notices }: Annals): Generator<SnapshotEntry> {
  for (let start = 0, end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
    const entry = JSON.parse(bytes.toString('utf8', start, end)) as SnapshotEntry | Printed | Noticed;
    if ('base64' in entry) logs.add(entry);
    else if ('notice' in entry) notices.add(entry);
    else yield entry;
  }
}

/** Writes facts to the journal. Those that arrive during one sync share the next. */
export class Ledger {
  /** Differs from one write to the next, and is undefined while none is under way. */
  writeInFlight?: object;
  private queued: Buffer[] = [];
  private lastSync: Promise<void> = Promise.resolve();
  private lastWrite: Promise<void> = Promise.resolve();
  private writingCount = 0;
  private closed = false;

  constructor(
    private readonly journal: Journal,
    private readonly takeSnapshot: () => Buffer[],
    private readonly onError: (error: unknown) => void,
  ) {}

  /** How many records have been added and are not yet durable. */
  get backlog(): number {
    return this.queued.length + this.writingCount;
  }

  add(record: Fact | Printed | Noticed): void {
    if (this.queued.push(Buffer.from(JSON.stringify(record))) > 1) return;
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
    const snapshot = this.journal.wantsCompaction ? this.takeSnapshot() : undefined;
    this.writingCount = records.length;
    await this.journal.append(records);
    this.writingCount = 0;
    return snapshot;
  }
}
