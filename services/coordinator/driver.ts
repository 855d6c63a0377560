import { errorMessage } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { RpcError } from '../lib/rpc/api.js';
import type { LogChunk } from '../lib/rpc/generated/mr/v1/mr.js';
import { AttemptLogs, printedBy } from './attempt-logs.js';
import type { Clock } from './clock.js';
import type { Journal } from './journal/journal.js';
import { encodeSnapshot, Ledger, recoverState } from './ledger.js';
import { narrate } from './narration.js';
import { Notices } from './notices.js';
import { toRpcError } from './refusals.js';
import { apply } from './scheduler/apply.js';
import { step, type Decision, type Event } from './scheduler/decide.js';
import { isFact, type Change } from './scheduler/facts.js';
import { Refusal } from './scheduler/refusal.js';
import type { Attempt, Stage, State } from './scheduler/state.js';
import { Waiters, type WaitLimits } from './waiters.js';

const TICKS_PER_LEASE = 10;
const MAX_TICK_MS = 500;
/** Part of the journal's format: a release that raises it must not share a state with one that has less. */
const MAX_EARLY_OFFERS = 1000;
/** Beside a longer task, the wait for a distant journal hardly counts. */
const SHORT_TASK_MS = 1000;

export interface DriverOptions {
  journal: Journal;
  leaseMs: number;
  /** Take no job over the network, and tell the workers to shut down once the newest job has ended. */
  singleJob: boolean;
  log: Log;
  clock: Clock;
}

export interface Observer {
  /** Called after each event that changed something, which may still be lost in a crash. */
  changed(changes: readonly Change[]): void;
  ticked?(): void;
  stopped?(): void;
}

/** Runs the scheduler against a clock and a journal. */
export class Driver {
  readonly state: State;
  readonly logs = new AttemptLogs();
  readonly notices = new Notices();
  readonly clock: Clock;
  readonly log: Log;
  /** The journal failed, another coordinator took over, or an invariant broke. The driver has then stopped. */
  readonly crashed: Promise<Error>;
  private readonly journal: Journal;
  private readonly singleJob: boolean;
  private readonly ledger: Ledger;
  private readonly observers: Observer[] = [];
  private readonly conditions: Waiters<() => boolean>;
  private readonly tickMs: number;
  private lastTick: { wallMs: number; awakeMs: number; write?: object };
  private cancelTick: () => void;
  private onCrash!: (error: Error) => void;
  /** The sync of the latest fact that did more than start or accept an attempt. */
  private lastTurn: Promise<void> = Promise.resolve();
  private ticks = 0;
  private stopReason?: string;

  constructor({ journal, leaseMs, singleJob, log, clock }: DriverOptions) {
    this.state = recoverState(journal.recovered, leaseMs, this);
    this.clock = clock;
    this.log = log;
    this.crashed = new Promise((resolve) => (this.onCrash = resolve));
    this.journal = journal;
    this.singleJob = singleJob;
    const takeSnapshot = (): Buffer[] => encodeSnapshot(this.state, singleJob ? undefined : this);
    this.ledger = new Ledger(journal, takeSnapshot, (error) => this.crash(error));
    this.conditions = new Waiters(clock);
    this.tickMs = Math.min(leaseMs / TICKS_PER_LEASE, MAX_TICK_MS);
    this.lastTick = { wallMs: clock.now(), awakeMs: 0 };
    this.cancelTick = clock.after(this.tickMs, () => this.tick());
    if (journal.isDistant) this.handle({ type: 'skip-attempt-ids', count: MAX_EARLY_OFFERS });
  }

  get isStopped(): boolean {
    return this.stopReason !== undefined;
  }

  observe(observer: Observer): void {
    this.observers.push(observer);
  }

  /** Nothing of the decision may leave the process before `durable` resolves. */
  handle(event: Event): Decision {
    this.assertRunning();
    this.readClock();
    const changes: Change[] = [];
    try {
      const decision = step(this.state, event, (change) => {
        changes.push(change);
        for (const noticed of narrate(this.state, change, this.log)) {
          if (this.notices.add(noticed) && !this.singleJob) this.ledger.add(noticed);
        }
        if (!isFact(change)) return;
        if (change.type === 'job-forgotten') this.notices.forget(change.jobId);
        this.ledger.add(change);
        if (change.type !== 'attempt-started' && change.type !== 'attempt-accepted')
          this.lastTurn = this.ledger.synced();
      });
      if (changes.length > 0) for (const observer of this.observers) observer.changed(changes);
      if (changes.some(({ type }) => type === 'output-released' || type === 'worker-left')) {
        this.conditions.wake((holds) => holds());
      }
      return decision;
    } catch (error) {
      if (!(error instanceof Refusal)) this.crash(error);
      this.assertRunning();
      throw toRpcError(error as Refusal);
    }
  }

  /** Gives back an answer that was read from the state, once a crash can no longer make it untrue. */
  async durable<Answer = void>(answer?: Answer): Promise<Answer> {
    await this.ledger.synced();
    this.assertRunning();
    return answer as Answer;
  }

  /**
   * Resolves when an attempt that was just started may be handed out. With a distant journal, a short task does not
   * wait for the fact that starts it. If that is lost, the successor has its worker abandon it, and skips every id that
   * could be in use. Nothing follows from such an attempt until its acceptance is durable.
   */
  async mayOffer({ count, acceptedMs }: Stage): Promise<void> {
    const isShort = acceptedMs < count.accepted * SHORT_TASK_MS;
    const isEarly = this.journal.isDistant && isShort && this.ledger.backlog <= MAX_EARLY_OFFERS;
    await (isEarly ? this.lastTurn : this.ledger.synced());
    this.assertRunning();
  }

  /** A standing cluster journals it, so a worker need keep nothing that was acknowledged. */
  addLog(attempt: Attempt, chunk: LogChunk): void {
    const printed = printedBy(attempt, chunk);
    this.logs.add(printed);
    if (!this.singleJob) this.ledger.add(printed);
  }

  /** Waits for a condition that a job settling or a worker leaving makes true, or until the driver stops. */
  async until(holds: () => boolean, limits?: WaitLimits): Promise<void> {
    if (!this.isStopped && !holds()) await this.conditions.wait(holds, limits);
  }

  async assertOwner(): Promise<void> {
    this.assertRunning();
    await this.journal.assertOwner().catch((error: unknown) => this.crash(error));
    this.assertRunning();
  }

  assertRunning(): void {
    if (this.stopReason !== undefined) throw new RpcError('UNAVAILABLE', this.stopReason);
  }

  crash(error: unknown): void {
    if (this.isStopped) return;
    void this.stop(`the coordinator has stopped: ${errorMessage(error)}`);
    this.onCrash(error as Error);
  }

  stop(reason = 'the coordinator is stopping'): Promise<void> {
    this.stopReason ??= reason;
    this.cancelTick();
    this.conditions.wake();
    for (const observer of this.observers) observer.stopped?.();
    return this.ledger.close();
  }

  /**
   * Leases run on a clock that moves at most two ticks between ticks. A coordinator that was paused, or whose wall
   * clock jumped, so does not hold against the workers the time in which it could not hear them.
   */
  private readClock(): void {
    const wallMs = this.clock.now();
    const sinceTickMs = Math.min(wallMs - this.lastTick.wallMs, 2 * this.tickMs);
    const awakeMs = Math.max(this.state.time.awakeMs, this.lastTick.awakeMs + sinceTickMs);
    apply(this.state, { type: 'time-passed', time: { wallMs, awakeMs } });
  }

  private tick(): void {
    this.cancelTick = this.clock.after(this.tickMs, () => this.tick());
    const write = this.ledger.writeInFlight;
    // A slow sync holds back every reply, and so the workers' next heartbeats. It counts as a pause too.
    const isHeldUp = write !== undefined && write === this.lastTick.write;
    try {
      if (!isHeldUp) this.handle({ type: 'tick' });
      if (!isHeldUp) for (const observer of this.observers) observer.ticked?.();
    } catch (error) {
      this.crash(error);
    }
    this.lastTick = { wallMs: this.clock.now(), awakeMs: this.state.time.awakeMs, write };
    if (++this.ticks % TICKS_PER_LEASE === 0) this.lookForSuccessor();
  }

  /** One that was replaced while idle writes nothing, so it would never find out, and would keep its workers. */
  private lookForSuccessor(): void {
    // The journal of a single job is removed when the job ends.
    const { jobs, runningJobs } = this.state;
    if (this.singleJob && jobs.size > 0 && runningJobs.size === 0) return;
    this.assertOwner().catch((error: unknown) => this.crash(error));
  }
}
