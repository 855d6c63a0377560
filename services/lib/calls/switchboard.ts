// All the calls of one attempt, or of a script that runs no task.
import { type OpenAnswers, openAnswers, temporaryAnswers } from '../cache/answers/open-answers.js';
import type { Allot } from './allotments.js';
import { Caller } from './caller.js';
import { talliesOf } from './figures.js';
import type { ServiceHost } from './host.js';
import { Permits } from './permits.js';
import type { Service } from './service.js';
import type { Trouble } from './troubles.js';

/** Below the shortest stall timeout. */
const TICK_MS = 40;

export interface SwitchboardOptions {
  allot: Allot;
  /** Absent: answers last only as long as the switchboard. */
  cache?: string;
  /** An existing local folder. */
  scratch: string;
  tick(): void;
  /** Must call `end`. */
  fail(service: Service, trouble: Trouble): void;
}

export class Switchboard implements ServiceHost {
  private readonly callers = new Map<string, Caller>();
  private readonly stores: Promise<OpenAnswers>[] = [];
  private readonly ending = new AbortController();
  private readonly permits: Permits;
  private ticker?: NodeJS.Timeout;

  constructor(private readonly options: SwitchboardOptions) {
    this.permits = new Permits(options.allot, () => this.tallies(), this.ending.signal);
  }

  request(service: Service, argument: unknown): Promise<unknown> {
    const { signal } = this.ending;
    const caller = signal.aborted ? undefined : (this.callers.get(service.name) ?? this.connect(service));
    if (caller && caller.service !== service) this.options.fail(service, { kind: 'namesake' });
    if (signal.aborted) return Promise.reject(signal.reason as Error);
    const answer = caller!.request(argument);
    if (!caller!.isIdle) this.ticker ??= setInterval(this.showLife, TICK_MS);
    return answer;
  }

  tallies(): Record<string, number> {
    const tallies = {};
    for (const caller of this.callers.values()) {
      caller.timeWait();
      Object.assign(tallies, talliesOf(caller.service.name, caller.figures));
    }
    return tallies;
  }

  /** Stops the calls, and rejects all that is unanswered with the first reason given. */
  end(reason: unknown): void {
    if (this.ending.signal.aborted) return;
    this.ending.abort(reason);
    clearInterval(this.ticker);
    for (const caller of this.callers.values()) caller.end(reason);
  }

  /** After `end`. Never rejects. */
  async close(): Promise<void> {
    await Promise.allSettled(this.stores.map(async (opening) => (await opening).close()));
  }

  private connect(service: Service): Caller {
    const { permits, options } = this;
    const caller = new Caller(service, { ...options, permits });
    this.callers.set(service.name, caller);
    if (this.callers.size === 1) void permits.run();
    // Only once admitted, so that the store shows all that an earlier attempt of the task paid for.
    permits.admitted
      .then(async () => {
        if (this.ending.signal.aborted) return;
        const { cache, scratch } = options;
        const opening =
          service.remember && cache !== undefined
            ? openAnswers(cache, service.name, scratch)
            : temporaryAnswers(scratch);
        this.stores.push(opening);
        caller.begin((await opening).store);
      })
      .catch((error: unknown) => options.fail(service, { kind: 'store', error }));
    return caller;
  }

  /** Waiting is progress. The timer also holds the process open for as long as an answer is owed. */
  private readonly showLife = (): void => {
    const busy = [...this.callers.values()].filter(({ isIdle }) => !isIdle);
    if (busy.length === 0) this.ticker = void clearInterval(this.ticker);
    else if (!busy.some(({ mayHang }) => mayHang)) this.options.tick();
  };
}
