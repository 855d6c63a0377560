import { errorMessage } from '../lib/job/failure.js';
import type { Storage } from '../lib/storage/storage.js';
import { spentRows } from '../plan/lifetime.js';
import type { Driver, Observer } from './driver.js';
import type { Change } from './scheduler/facts.js';
import { awaitsPublishing } from './scheduler/queries.js';
import type { Job } from './scheduler/state.js';

/** Removes stored rows as soon as no task will read them again. Any that it misses go with the staging folder. */
export class Sweeper implements Observer {
  private readonly removed = new WeakMap<Job, Set<string>>();
  private sweeping: Promise<void> = Promise.resolve();

  constructor(
    private readonly driver: Driver,
    private readonly storage: Pick<Storage, 'remove'>,
  ) {}

  changed(changes: readonly Change[]): void {
    for (const change of changes) {
      const job = change.type === 'pass-finished' && this.driver.state.jobs.get(change.jobId);
      if (job && job.phase.name === 'running' && !awaitsPublishing(job)) this.sweep(job);
    }
  }

  idle(): Promise<void> {
    return this.sweeping;
  }

  private sweep(job: Job): void {
    const removed = this.removed.get(job) ?? new Set();
    const spent = [...spentRows(job.plan, job.passes).values()].flat().filter(({ staged }) => !removed.has(staged));
    if (spent.length === 0) return;
    for (const { staged } of spent) removed.add(staged);
    this.removed.set(job, removed);
    this.sweeping = this.sweeping
      // Until the facts are durable, a successor could run a reader of these rows again.
      .then(() => this.driver.durable())
      .then(() => this.storage.remove(spent.map(({ staged }) => `${job.staging}/${staged}`)))
      .catch((error: unknown) => {
        if (!this.driver.isStopped)
          this.driver.log('warn', `cannot remove spent rows: ${errorMessage(error)}`, { job: job.id });
      });
  }
}
