import type * as mr from '../lib/rpc/generated/mr/v1/mr.js';
import type { Driver, Observer } from './driver.js';
import { keepsWork } from './reuse/keeper.js';
import type { Change } from './scheduler/facts.js';
import { isSettled, leavesSegments, writerStage } from './scheduler/queries.js';
import type { Job } from './scheduler/state.js';
import { Waiters, type WaitLimits } from './waiters.js';

/** Segments that have not reached the cache by then are made again by the next run, if they never do. */
const COLLECTING_MS = 60_000;
const FREES_HOLDINGS: readonly Change['type'][] = ['passes-closed', 'pass-reopened', 'job-ended', 'output-released'];

/** A failed job's segments on their way into the cache. */
interface Collection {
  folder: string;
  /** The workers that have yet to show that they hold none. */
  holders: Set<string>;
}

/** The call that each worker always holds open. Its answer frees the worker's files, and its cancellation tells of a death. */
export class Standbys implements Observer {
  private readonly waiting: Waiters<mr.Standby>;
  private readonly collectors: Waiters<Collection>;
  private readonly latest = new Map<string, mr.Standby>();
  private readonly collections = new Map<string, Collection>();

  constructor(private readonly driver: Driver) {
    this.waiting = new Waiters(driver.clock);
    this.collectors = new Waiters(driver.clock);
  }

  async standBy<Reply>(
    workerId: string,
    given: mr.Standby,
    limits: WaitLimits,
    reply: () => Reply,
  ): Promise<Reply & { release: mr.Holding[] }> {
    const standby = { ...given };
    this.latest.set(workerId, standby);
    for (const [jobId] of this.collections) {
      if (!standby.holdings.some((holding) => holding.jobId === jobId)) this.heardFrom(workerId, jobId);
    }
    if (standby.leaving) this.driver.handle({ type: 'worker-drained', workerId });
    else if (this.releasable(standby).length === 0) await this.waiting.wait(standby, limits);
    const answer = { ...reply(), release: this.releasable(standby) };
    await this.driver.durable();
    // A worker that has opened a newer call is alive, whatever became of this one.
    if (this.latest.get(workerId) === standby) {
      this.latest.delete(workerId);
      if (limits.signal?.aborted && !standby.leaving) this.driver.handle({ type: 'worker-lost', workerId });
    }
    return answer;
  }

  /** Has the workers put a failed job's segments into `folder`, and waits for them. */
  async collect(job: Job, folder: string): Promise<void> {
    const stages = [...job.open].map(writerStage).filter(leavesSegments);
    const holders = stages
      .flatMap(({ acceptedOn }) => [...acceptedOn.keys()])
      .filter((id) => this.driver.state.workers.get(id)?.slots);
    const collection = { folder, holders: new Set(holders) };
    this.collections.set(job.id, collection);
    this.waiting.wake();
    if (holders.length > 0 && !this.driver.isStopped)
      await this.collectors.wait(collection, { timeoutMs: COLLECTING_MS });
  }

  changed(changes: readonly Change[]): void {
    for (const change of changes) {
      if (change.type === 'output-released') this.collections.delete(change.jobId);
      if (change.type === 'worker-left') for (const [jobId] of this.collections) this.heardFrom(change.workerId, jobId);
    }
    if (changes.some(({ type }) => FREES_HOLDINGS.includes(type))) this.waiting.wake();
  }

  stopped(): void {
    this.waiting.wake();
    this.collectors.wake();
  }

  private heardFrom(workerId: string, jobId: string): void {
    this.collections.get(jobId)!.holders.delete(workerId);
    this.collectors.wake(({ holders }) => holders.size === 0);
  }

  private releasable({ holdings }: mr.Standby): mr.Holding[] {
    return holdings.flatMap(({ jobId, pass }) => {
      const job = this.driver.state.jobs.get(jobId);
      if (!job?.open.has(job.passes[pass])) return [{ jobId, pass }];
      if (job.phase.name === 'running') return [];
      if (!keepsWork(job) || isSettled(job)) return [{ jobId, pass }];
      const keepIn = this.collections.get(jobId)?.folder;
      return keepIn === undefined ? [] : [{ jobId, pass, keepIn }];
    });
  }
}
