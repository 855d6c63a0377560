// Shares out each service's rate and concurrency among a job's attempts. It does no I/O and tells no time.
//
// A call needs a permit, which is a place among the calls in flight and a time to start. Each request states all
// that its attempt holds, so a lost reply does no harm, and a restarted coordinator learns everything anew. Times are
// relative, so no two clocks need agree.

/** mr.proto has the same messages. */
export interface PermitRequest {
  /** Grows with each request of an attempt, from 1. */
  sequence: number;
  asks: Ask[];
  /** The attempt's figures so far. */
  tallies: Record<string, number>;
}

export interface Ask {
  service: string;
  /** The service's limits; 0 for none. */
  intervalMs: number;
  concurrency: number;
  /** Calls that are ready, and have no permit. */
  wanted: number;
  /** Permits whose calls are in flight, or yet to start. */
  held: number;
  /** For how much longer the service has asked to be left alone. */
  pauseMs: number;
  /** For how much longer the attempt's last permit uses up the rate. */
  bookedMs: number;
}

export interface PermitReply {
  /** False if the request went unheard, or another attempt of the task is making its calls. */
  admitted: boolean;
  /** If admitted, one for each ask. */
  grants: Grant[];
  /** When to ask again for what was not granted. */
  againMs: number;
}

export interface Grant {
  /** When each call may start, from now. */
  startsMs: number[];
  /** Another attempt was asked for a pause, so the permits that are not yet used are void. */
  paused: boolean;
}

/** Never rejects. */
export type Allot = (request: PermitRequest) => Promise<PermitReply>;

/** Calls are spaced a little wider than the rate, so that those that the network bunches still keep to it. */
export const PACE = 1.05;
/** The longest that an attempt keeps silent. */
export const IDLE_AGAIN_MS = 500;
export const NO_PERMITS: PermitReply = { admitted: false, grants: [], againMs: 100 };
const MIN_AGAIN_MS = 25;
/** Attempts ask less often the more they are, which holds them to 500 idle requests a second. */
const AGAIN_MS_PER_ATTEMPT = 2;
/** Permits are given for this many rounds of asking ahead, so that one late request wastes none of the rate. */
const ROUNDS_AHEAD = 4;
const MAX_PERMITS = 10_000;
/** A service may still be at work on the calls of an attempt that has died. */
const LINGER_MS = 2000;

interface Holder {
  request: PermitRequest;
  held: Map<string, number>;
  endedAt?: number;
}

interface Pace {
  nextStart: number;
  pausedUntil: number;
}

/** One of several that share the limits with no word between them. They take turns by the clock on the wall. */
export interface Lane {
  index: number;
  count: number;
}

export class Allotments {
  private readonly holders = new Map<number, Holder>();
  private readonly paces = new Map<string, Pace>();
  private readonly unheard: Set<number>;

  /** `inherited` are attempts that may hold permits from before a restart. None is given until all are heard or over. */
  constructor(
    private readonly isRunning: (attempt: number) => boolean,
    inherited: Iterable<number> = [],
    private readonly lane?: Lane,
  ) {
    this.unheard = new Set(inherited);
  }

  /** The attempt has said that it calls no service. A request may have overtaken that, so its permits stand. */
  holdsNothing(attempt: number): void {
    this.unheard.delete(attempt);
  }

  /** The attempt is over, and so are its calls. */
  release(attempt: number): void {
    this.holders.delete(attempt);
  }

  knows(attempt: number): boolean {
    return this.holders.has(attempt);
  }

  /** The figures of the attempts that still run. */
  liveTallies(): Record<string, number>[] {
    return [...this.holders].filter(([attempt]) => this.isRunning(attempt)).map(([, { request }]) => request.tallies);
  }

  allot(attempt: number, request: PermitRequest, now: number): PermitReply {
    this.forgetEnded(now);
    const againMs = Math.max(MIN_AGAIN_MS, this.holders.size * AGAIN_MS_PER_ATTEMPT);
    if (request.sequence <= (this.holders.get(attempt)?.request.sequence ?? 0)) return NO_PERMITS;

    const held = new Map(request.asks.map((ask) => [ask.service, ask.held]));
    this.holders.set(attempt, { request, held });
    const isInherited = this.unheard.delete(attempt);
    let nextChance = now + IDLE_AGAIN_MS;
    const grants = request.asks.map((ask) => {
      const pace = this.paces.get(ask.service) ?? { nextStart: now, pausedUntil: now };
      this.paces.set(ask.service, pace);
      if (ask.pauseMs > 0) pace.pausedUntil = Math.max(pace.pausedUntil, now + ask.pauseMs);
      if (isInherited) pace.nextStart = Math.max(pace.nextStart, now + ask.bookedMs);
      const paused = pace.pausedUntil > now;
      const startsMs = paused || this.unheard.size > 0 ? [] : this.book(ask, pace, now, againMs * ROUNDS_AHEAD);
      held.set(ask.service, ask.held + startsMs.length);
      const isOutOfTime = ask.wanted > startsMs.length && ask.held + startsMs.length === 0;
      if (!isOutOfTime) nextChance = now;
      else nextChance = Math.min(nextChance, Math.max(pace.nextStart, pace.pausedUntil) - 2 * againMs);
      return { startsMs, paused };
    });
    return { admitted: true, grants, againMs: grants.length > 0 ? Math.max(againMs, nextChance - now) : againMs };
  }

  private book({ service, intervalMs, concurrency, wanted }: Ask, pace: Pace, now: number, aheadMs: number): number[] {
    const { lane } = this;
    const stepMs = intervalMs * PACE;
    let free = concurrency > 0 ? Math.max(1, Math.floor(concurrency / (lane?.count ?? 1))) : Infinity;
    for (const { held } of this.holders.values()) free -= held.get(service) ?? 0;
    const startsMs: number[] = [];
    while (startsMs.length < Math.min(wanted, free, MAX_PERMITS)) {
      const earliest = Math.max(now, pace.nextStart);
      const start = lane && stepMs > 0 ? nextTurn(lane, earliest, stepMs) : earliest;
      if (start > now + aheadMs) break;
      startsMs.push(start - now);
      // Half a step leads to a lane's next turn whatever the rounding.
      pace.nextStart = start + (lane ? stepMs / 2 : stepMs);
    }
    return startsMs;
  }

  private forgetEnded(now: number): void {
    for (const attempt of this.unheard) if (!this.isRunning(attempt)) this.unheard.delete(attempt);
    for (const [attempt, holder] of this.holders) {
      if (this.isRunning(attempt)) continue;
      holder.endedAt ??= now;
      const holdsAny = [...holder.held.values()].some((count) => count > 0);
      if (!holdsAny || now - holder.endedAt >= LINGER_MS) this.holders.delete(attempt);
    }
  }
}

function nextTurn({ index, count }: Lane, earliest: number, stepMs: number): number {
  return (Math.ceil((earliest / stepMs - index) / count) * count + index) * stepMs;
}
