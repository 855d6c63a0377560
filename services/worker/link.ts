import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage, failure, type Failure } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { formatDuration } from '../lib/job/units.js';
import { RpcError, TlsMistake } from '../lib/rpc/api.js';

const RETRY_MS = 100;

function isUnreachable(error: unknown): boolean {
  return error instanceof RpcError && (error.status === 'UNAVAILABLE' || error.status === 'DEADLINE_EXCEEDED');
}

export interface LinkOptions {
  log: Log;
  /** For ever, if absent. */
  giveUpAfterMs?: number;
  onGiveUp(failure: Failure): void;
}

/** Carries calls through the time that a coordinator is away, and says so once rather than once per call. */
export class Link {
  private lostAtMs?: number;
  private lastMistake?: string;

  constructor(private readonly options: LinkOptions) {}

  /** Repeats the call until it is answered, fails for a reason that `mayPass` rejects, or the signal aborts. */
  async persist<T>(call: () => Promise<T>, signal: AbortSignal, mayPass = isUnreachable): Promise<T> {
    for (;;) {
      try {
        const answer = await call();
        if (this.lostAtMs !== undefined) this.options.log('info', 'reached the coordinator');
        this.lostAtMs = undefined;
        return answer;
      } catch (error) {
        signal.throwIfAborted();
        if (!mayPass(error)) throw error;
        this.noteLoss(error);
      }
      await sleep(RETRY_MS, undefined, { signal });
    }
  }

  private noteLoss(error: unknown): void {
    const { log, giveUpAfterMs = Infinity, onGiveUp } = this.options;
    const cause = errorMessage(error);
    const mistake = error instanceof TlsMistake ? error : undefined;
    // A coordinator that starts after this worker may show a mistake only then.
    if (mistake && cause !== this.lastMistake) log('warn', `${cause}. ${mistake.hint}`);
    else if (this.lostAtMs === undefined) log('warn', `waiting for the coordinator: ${cause}`);
    this.lastMistake = mistake?.message ?? this.lastMistake;
    this.lostAtMs ??= performance.now();
    if (performance.now() - this.lostAtMs < giveUpAfterMs) return;
    if (mistake) return onGiveUp(failure('refused', cause, { hint: mistake.hint }));
    onGiveUp(
      failure('worker-lost', `no coordinator answered for ${formatDuration(giveUpAfterMs)}: ${cause}`, {
        hint: 'Start mr coordinator, or name its address with --coordinator.',
      }),
    );
  }
}
