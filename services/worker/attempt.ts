import { setMaxListeners } from 'node:events';
import { mkdirSync } from 'node:fs';
import { briefFailure, errorMessage, failure, toFailure } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { TALLIES, type PassPlan, type TaskOutcome } from '../lib/job/spec.js';
import type { CoordinatorApi } from '../lib/rpc/api.js';
import type { MapTask, Progress, ReduceTask } from '../lib/rpc/generated/mr/v1/mr.js';
import { storage } from '../lib/storage/index.js';
import type { RunnerPool } from '../runner/pool.js';
import { assign, readPlan } from './assign.js';
import type { Holdings } from './holdings.js';
import type { Link } from './link.js';
import { removeTree } from './private-folder.js';
import { Reporter } from './reporter.js';
import { Reuse } from './reuse.js';
import type { Supplies } from './supplies.js';
import type { Waiter } from './waiter.js';

export interface Workplace extends Supplies {
  coordinator: CoordinatorApi;
  link: Link;
  pool: RunnerPool;
  holdings: Holdings;
  onOutput?(bytes: Buffer): void;
  log: Log;
}

/** One attempt on this worker, from fetching what it needs to removing what it leaves. */
export class Attempt {
  /** Never rejects. */
  readonly finished: Promise<void>;
  /** Resolves when only the coordinator's answer is missing, so that its slot need not wait for a slow journal. */
  readonly worked: Promise<void>;
  private onWorked!: () => void;
  private readonly reporter: Reporter;
  private readonly working = new AbortController();
  private readonly reporting = new AbortController();
  private plan?: PassPlan;
  private runner?: ReturnType<RunnerPool['start']>;
  /** An attempt that is answered from the cache has no folder of its own. */
  private folder?: string;
  private transferTicks = 0;
  private inputBytes?: number;

  constructor(
    readonly task: MapTask | ReduceTask,
    private readonly place: Workplace,
  ) {
    setMaxListeners(0, this.working.signal);
    this.reporter = new Reporter(task, place.coordinator, place.link);
    this.finished = this.run().catch((error) => {
      if (!this.reporting.signal.aborted) this.warn(`could not be reported: ${errorMessage(error)}`);
    });
    this.worked = Promise.race([this.finished, new Promise<void>((resolve) => (this.onWorked = resolve))]);
  }

  /** Stops the work, and tells the coordinator to give the task to another. A finished result is still reported. */
  handBack(): void {
    this.working.abort();
    this.runner?.kill();
  }

  /** Stops the work, and says nothing more. */
  abandon(): void {
    this.reporting.abort();
    this.handBack();
  }

  private async run(): Promise<void> {
    const beating = new AbortController();
    this.reporter
      .beatUntilAbandoned(() => this.progress(), beating.signal)
      .then(
        // Once the result is on its way, only the answer to that report says what became of it.
        () => beating.signal.aborted || this.abandon(),
        () => {},
      );
    const outcome = await this.work();
    const isAbandoned = this.reporting.signal.aborted;
    // Before the report, so that a retry after a full disk finds the space free again.
    await this.removeFiles({ results: !outcome.ok || isAbandoned });
    beating.abort();
    if (isAbandoned) return;
    if (!outcome.ok && outcome.failure.code !== 'drained') this.warn(`failed: ${briefFailure(outcome.failure)}`);
    const reported = this.report(outcome);
    if (outcome.ok) this.onWorked();
    await reported;
  }

  private async work(): Promise<TaskOutcome> {
    const { signal } = this.working;
    const outcome = await this.execute().catch((error): TaskOutcome => ({ ok: false, failure: toFailure(error) }));
    const wasStopped = signal.aborted;
    this.runner = undefined;
    this.working.abort();
    if (outcome.ok || !wasStopped) return outcome;
    return { ok: false, failure: failure('drained', `worker ${this.task.workerId} is shutting down`) };
  }

  private async execute(): Promise<TaskOutcome> {
    const { place, task } = this;
    const { signal } = this.working;
    await place.holdings.hold(task);
    this.plan = readPlan(task);
    mkdirSync(place.scratch.passFolder(task), { recursive: true });
    const waiter = { signal, onProgress: () => (this.transferTicks += 1) };
    const reuse = task.reuse && this.reuse(this.plan, waiter);
    const recalled = await reuse?.recall();
    if (recalled) return { ok: true, result: recalled };
    const outcome = await this.compute(this.plan, waiter);
    if (outcome.ok) {
      await reuse
        ?.remember(outcome.result)
        .catch((error) => this.warn(`could not be put in the cache: ${errorMessage(error)}`));
    }
    return outcome;
  }

  private reuse(plan: PassPlan, waiter: Waiter): Reuse {
    const { place, task } = this;
    const { index, attemptId } = task;
    const [scratch, segmentPath] = [place.scratch.passFolder(task), place.scratch.segmentPath(task, attemptId)];
    const onProgress = (): void => {
      waiter.signal.throwIfAborted();
      waiter.onProgress();
    };
    const kind = 'splits' in task ? 'map' : 'reduce';
    return new Reuse(task.reuse!, { kind, index, attemptId, plan, scratch, segmentPath }, { onProgress });
  }

  private async compute(plan: PassPlan, waiter: Waiter): Promise<TaskOutcome> {
    const { place, task } = this;
    this.folder = place.scratch.attemptFolder(task, task.attemptId);
    mkdirSync(this.folder, { recursive: true });
    const travel = { localBytes: 0, fetchedBytes: 0 };
    const assignment = await assign(task, plan, place, waiter, travel);
    waiter.signal.throwIfAborted();
    if (!('splits' in task)) this.inputBytes = travel.localBytes + travel.fetchedBytes;
    this.runner = place.pool.start(assignment, {
      onOutput: (bytes: Buffer) => {
        this.reporter.log.append(bytes);
        place.onOutput?.(bytes);
      },
      allot: (permits) => this.reporter.askPermits(permits, waiter.signal),
    });
    const outcome = await this.runner.outcome;
    const { localBytes, fetchedBytes } = travel;
    // A worker that has no peers finds everything at hand, which is no news.
    if (!outcome.ok || !place.broadcasts || localBytes + fetchedBytes === 0) return outcome;
    const tallies = {
      ...outcome.result.tallies,
      [TALLIES.localBytes]: localBytes,
      [TALLIES.fetchedBytes]: fetchedBytes,
    };
    return { ok: true, result: { ...outcome.result, tallies } };
  }

  private async report(outcome: TaskOutcome): Promise<void> {
    const { signal } = this.reporting;
    try {
      const { unwanted } = await this.reporter.conclude(outcome, signal);
      if (outcome.ok && unwanted) await this.removeFiles({ results: true });
    } catch (error) {
      signal.throwIfAborted();
      // Silence would look like a death, and the task would be tried many times with its cause untold.
      const refusal = failure('internal-error', `the coordinator refused the task's report: ${errorMessage(error)}`);
      await this.reporter.conclude({ ok: false, failure: refusal }, signal);
    }
  }

  private progress(): Progress {
    const { ticks, fraction, activity } = this.runner?.progress() ?? { ticks: 0, fraction: 0, activity: 'fetching' };
    return { ticks: this.transferTicks + ticks, fraction, activity, inputBytes: this.inputBytes };
  }

  /** What cannot be removed now goes with the pass's folder, or with the job's staging folder. */
  private async removeFiles({ results }: { results: boolean }): Promise<void> {
    const { task, place, plan } = this;
    try {
      if (this.folder !== undefined) await removeTree(this.folder);
      if (!results || plan === undefined) return;
      await removeTree(place.scratch.segmentPath(task, task.attemptId));
      const staged = (await storage.list(plan.staging)).filter(({ name }) => name.startsWith(`${task.attemptId}-`));
      await storage.remove(staged.map(({ location }) => location));
    } catch (error) {
      this.warn(`left files behind: ${errorMessage(error)}`);
    }
  }

  private warn(what: string): void {
    const { jobId, attemptId, index } = this.task;
    const name = `${'splits' in this.task ? 'map' : 'reduce'} ${index} (attempt #${attemptId})`;
    this.place.log('warn', `${name} ${what}`, { job: jobId, attempt: attemptId });
  }
}
