// When a standby takes over. Time decides only that: the journal's fencing keeps two leaders apart, whatever it says.
import type { Clock } from '../clock.js';

/** A leader shows that it lives at least this often. */
export const BEAT_MS = 1000;
const SILENCE_MS = 3000;
const LOOK_MS = 250;
/** What a leader is given to be heard again, after trouble that it may have shared: more than the wait between two tries. */
const GRACE_MS = 1250;
/** Replaying or compacting a very large journal keeps a healthy leader busy for longer than `SILENCE_MS`. */
const REPLAYED_BYTES_PER_MS = 10_000;

export interface Sign {
  /** Changes with each beat. Undefined if nobody leads. */
  mark?: string;
  journalBytes: number;
  /** For people: which process leads. */
  leader?: string;
  /** The look itself met an outage. */
  wasTroubled?: boolean;
}

export interface Vigil {
  clock: Clock;
  signal?: AbortSignal;
  /** Called after each look that finds a leader. */
  onWaiting(leader: string): void | Promise<void>;
}

/** Gives the last sign, once nobody leads or the leader has been silent. `rehearse` waits until writing is possible. */
export async function awaitSilence<Seen extends Sign>(
  look: () => Promise<Seen>,
  { clock, signal, onWaiting }: Vigil,
  rehearse?: () => Promise<unknown>,
): Promise<Seen> {
  let last = { mark: '', atMs: 0 };
  for (let silentMs = 0; ;) {
    const sign = await look();
    signal?.throwIfAborted();
    if (sign.mark === undefined) return sign;
    const patienceMs = Math.max(SILENCE_MS, sign.journalBytes / REPLAYED_BYTES_PER_MS);
    const lastStretchMs = patienceMs - GRACE_MS;
    const wasInLastStretch = silentMs > lastStretchMs;
    // A slow look counts for little: the store or the machine that held it up held up the leader too.
    const passedMs = Math.min(Math.max(clock.now() - last.atMs, LOOK_MS), 2 * LOOK_MS);
    silentMs = sign.mark !== last.mark ? 0 : sign.wasTroubled ? Math.min(silentMs, lastStretchMs) : silentMs + passedMs;
    if (silentMs >= patienceMs) return sign;
    if (silentMs > lastStretchMs && !wasInLastStretch) await rehearse?.();
    await onWaiting(sign.leader ?? 'another process');
    last = { mark: sign.mark, atMs: clock.now() };
    await new Promise<void>((resolve) => clock.after(LOOK_MS, resolve));
  }
}
