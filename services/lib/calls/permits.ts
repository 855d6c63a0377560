// An attempt's side of `Allotments`: it asks for permits, and starts each call when its permit says.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Allot, type Ask, type Grant, IDLE_AGAIN_MS, PACE, type PermitReply } from './allotments.js';
import type { Service } from './service.js';

/** Permits that a busy process used late would bunch with those of others, so they lapse. */
const LATE_MS = 60;
/** An attempt that has lost its coordinator may have been replaced, and its places given to others. */
const TRUST_MS = 1000;
/** News is sent this many times as often as a request with none. */
const HASTE = 5;

/** The calls of one service that an attempt wants to make. */
export interface Calls {
  readonly service: Service;
  /** How many could start now. */
  readonly ready: number;
  /** Never rejects. The permit is in use until this resolves. */
  startNext(): Promise<void>;
}

/** One service's permits. */
export class Gate {
  inFlight = 0;
  /** When each unused permit is due, the earliest first. */
  private due: number[] = [];
  private pausedUntil = 0;
  private bookedUntil = 0;
  private trustedUntil = 0;
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly calls: Calls,
    private readonly onNews: () => void,
  ) {}

  /** Call it when more calls are ready. */
  readonly admit = (): void => {
    const { calls, due } = this;
    const { intervalMs } = calls.service;
    const lateMs = intervalMs > 0 ? Math.max(LATE_MS, intervalMs * (PACE - 1)) : TRUST_MS;
    clearTimeout(this.timer);
    while (due.length > 0 && calls.ready > 0) {
      const earlyMs = due[0] - performance.now();
      if (earlyMs > 0) return void (this.timer = setTimeout(this.admit, earlyMs));
      due.shift();
      if (-earlyMs > lateMs) continue;
      this.inFlight++;
      void calls.startNext().then(this.release);
    }
    if (calls.ready > 0) this.onNews();
  };

  /** Holds back the whole job's calls to this service. */
  pause(ms: number): void {
    this.pausedUntil = Math.max(this.pausedUntil, performance.now() + ms);
    this.voidPermits();
    this.onNews();
  }

  ask(): Ask {
    const { service, ready } = this.calls;
    const now = performance.now();
    this.due.splice(ready);
    return {
      service: service.name,
      intervalMs: service.intervalMs,
      concurrency: service.concurrency ?? 0,
      wanted: ready - this.due.length,
      held: this.inFlight + this.due.length,
      pauseMs: Math.max(0, this.pausedUntil - now),
      bookedMs: Math.max(0, this.bookedUntil - now),
    };
  }

  take({ startsMs, paused }: Grant): void {
    const now = performance.now();
    if (paused || now < this.pausedUntil) return this.voidPermits();
    this.trustedUntil = now + TRUST_MS;
    if (startsMs.length === 0) return;
    this.due = this.due.concat(startsMs.map((ms) => now + ms));
    this.bookedUntil = this.due.at(-1)! + this.calls.service.intervalMs * PACE;
    this.admit();
  }

  voidPermits(): void {
    this.due = [];
    this.trustedUntil = 0;
    clearTimeout(this.timer);
  }

  private readonly release = (): void => {
    const { intervalMs, concurrency } = this.calls.service;
    const now = performance.now();
    this.inFlight--;
    // With no rate a permit is only a place, which the next call can have without asking.
    if (intervalMs === 0 && now < this.trustedUntil) this.due.push(now);
    else if (concurrency !== undefined) this.onNews();
    this.admit();
  };
}

/** Keeps one request for permits after another going, until the signal aborts. */
export class Permits {
  /** Resolves once this is the one attempt of its task that may make calls. */
  readonly admitted: Promise<void>;
  private readonly gates: Gate[] = [];
  private hasNews = false;
  private wake = (): void => {};
  private onAdmitted = (): void => {};

  constructor(
    private readonly allot: Allot,
    private readonly tallies: () => Record<string, number>,
    private readonly signal: AbortSignal,
  ) {
    this.admitted = new Promise((resolve) => (this.onAdmitted = resolve));
    signal.addEventListener('abort', () => {
      for (const gate of this.gates) gate.voidPermits();
      this.wake();
    });
  }

  gateFor(calls: Calls): Gate {
    const gate = new Gate(calls, () => {
      this.hasNews = true;
      this.wake();
    });
    this.gates.push(gate);
    return gate;
  }

  async run(): Promise<void> {
    for (let sequence = 1; !this.signal.aborted; sequence++) {
      const asks = this.gates.map((gate) => gate.ask());
      this.hasNews = false;
      const reply = await this.allot({ sequence, asks, tallies: this.tallies() });
      if (this.signal.aborted) return;
      if (reply.admitted) this.onAdmitted();
      for (const [place, grant] of reply.grants.entries()) this.gates[place].take(grant);
      await this.rest(asks, reply);
    }
  }

  /** The timers hold no process open, so one whose plugin awaits nothing is still found out. */
  private async rest(asks: readonly Ask[], { admitted, againMs }: PermitReply): Promise<void> {
    const isIdle = admitted && asks.every(({ wanted, held }) => wanted + held === 0);
    await sleep(againMs / HASTE, undefined, { ref: false });
    if (this.hasNews || this.signal.aborted) return;
    await new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, isIdle ? IDLE_AGAIN_MS : againMs - againMs / HASTE).unref();
      this.wake = (): void => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
