import { KiB, MiB } from '../lib/job/units.js';
import type { AttemptLog } from '../lib/rpc/generated/mr/v1/jobs.js';
import type { LogChunk } from '../lib/rpc/generated/mr/v1/mr.js';
import { jobOf, taskName } from './scheduler/queries.js';
import type { Attempt } from './scheduler/state.js';

const BYTES_PER_ATTEMPT = 2 * MiB;
const BYTES_IN_ALL = 16 * MiB;
/** What an entry costs beside its text, so that very many short logs are bounded too. */
const ENTRY_BYTES = KiB / 2;

interface Entry extends Omit<AttemptLog, 'text' | 'droppedBytes'> {
  jobId: string;
  /** The latest bytes, which end at offset `end` of all that the attempt printed. */
  tail: Buffer;
  end: number;
}

/** Some of an attempt's output, as it is journaled. */
export interface Printed extends Omit<Entry, 'tail' | 'end'> {
  type: 'attempt-printed';
  offset: number;
  base64: string;
}

export function printedBy(attempt: Attempt, { offset, data }: LogChunk): Printed {
  const { id: attemptId, workerId, task } = attempt;
  const source = { jobId: jobOf(attempt).id, attemptId, workerId, task: taskName(task) };
  return { type: 'attempt-printed', ...source, offset, base64: data.toString('base64') };
}

/** The end of what each attempt printed. The logs that have been quiet longest make room for others. */
export class AttemptLogs {
  private readonly entries = new Map<string, Entry>();
  private bytes = 0;

  add({ jobId, attemptId, workerId, task, offset, base64 }: Printed): void {
    const data = Buffer.from(base64, 'base64');
    const key = `${jobId}/${attemptId}`;
    const old = this.entries.get(key);
    const end = offset + data.length;
    if (data.length === 0 || end <= (old?.end ?? 0)) return;

    const pieces = old && offset <= old.end ? [old.tail, data.subarray(old.end - offset)] : [data];
    const joined = Buffer.concat(pieces).subarray(-BYTES_PER_ATTEMPT);
    // A copy of its own, or it would keep a larger buffer alive.
    const tail = Buffer.allocUnsafeSlow(joined.length);
    joined.copy(tail);
    this.remove(key);
    this.entries.set(key, { jobId, attemptId, workerId, task, tail, end });
    this.bytes += tail.length + ENTRY_BYTES;
    for (const oldest of this.entries.keys()) {
      if (this.bytes <= BYTES_IN_ALL) break;
      this.remove(oldest);
    }
  }

  /** Of every attempt, if `wantedId` is 0. */
  read(jobId: string, wantedId: number): AttemptLog[] {
    return [...this.entries.values()]
      .filter((entry) => entry.jobId === jobId && (wantedId === 0 || entry.attemptId === wantedId))
      .sort((a, b) => a.attemptId - b.attemptId)
      .map(({ attemptId, task, workerId, tail, end }) => {
        return { attemptId, task, workerId, text: tail.toString(), droppedBytes: end - tail.length };
      });
  }

  /** Adding these to empty logs gives these logs. */
  *snapshot(): Generator<Printed> {
    for (const { tail, end, ...source } of this.entries.values()) {
      yield { type: 'attempt-printed', ...source, offset: end - tail.length, base64: tail.toString('base64') };
    }
  }

  private remove(key: string): void {
    const entry = this.entries.get(key);
    if (entry) this.bytes -= entry.tail.length + ENTRY_BYTES;
    this.entries.delete(key);
  }
}
