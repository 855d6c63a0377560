import { toFailure, type Failure } from '../lib/job/failure.js';
import { isFatal } from '../lib/job/retries.js';
import { filesToPublish } from '../plan/outputs.js';
import { summaryJson } from '../plan/results.js';
import type { Driver, Observer } from './driver.js';
import type { Publisher } from './output/publisher.js';
import type { OutputEvent } from './scheduler/decide.js';
import { isFact, type Change } from './scheduler/facts.js';
import { awaitsPublishing, isSettled } from './scheduler/queries.js';
import type { Job } from './scheduler/state.js';

const FIRST_RETRY_MS = 100;
const MAX_RETRY_MS = 10_000;
const TRIES_BEFORE_GIVING_UP = 4;

/**
 * Publishes finished jobs, and clears up after ended ones. What is due is read from the state alone, so a restart
 * carries on where a crash left off.
 */
export class Finisher implements Observer {
  private readonly busy = new Map<Job, Promise<void>>();
  private readonly keptTasks = new WeakMap<Job, number | undefined>();

  /** If `patient`, it tries to publish until that works. Otherwise it soon stops the coordinator, for a later resume. */
  constructor(
    private readonly driver: Driver,
    private readonly publisher: Publisher,
    private readonly patient: boolean,
    /** Puts into the cache what an ended job leaves to later ones, and gives the number of tasks kept. */
    private readonly keep: (job: Job) => Promise<number | undefined>,
  ) {
    for (const job of driver.state.jobs.values()) this.attend(job);
  }

  changed(changes: readonly Change[]): void {
    for (const change of changes) {
      const job = isFact(change) && this.driver.state.jobs.get(change.jobId);
      if (job) this.attend(job);
    }
  }

  /** After the driver has stopped: waits until nothing more happens to any output. */
  async idle(): Promise<void> {
    await Promise.all(this.busy.values());
  }

  private attend(job: Job): void {
    const isDue = job.phase.name === 'running' ? awaitsPublishing(job) : !isSettled(job);
    if (!isDue || this.busy.has(job)) return;
    const finishing = this.finish(job)
      .catch((error: unknown) => this.driver.crash(error))
      .finally(() => this.busy.delete(job));
    this.busy.set(job, finishing);
  }

  private async finish(job: Job): Promise<void> {
    for (let failures = 0; !isSettled(job);) {
      // Each step acts on a fact, so the fact must be durable, and this coordinator still in charge.
      const { phase } = job;
      await Promise.all([this.driver.durable(), this.driver.assertOwner()]);
      if (job.phase !== phase) continue;
      const event = await this.takeStep(job).catch((error: unknown) => this.judge(job, error, ++failures));
      this.driver.handle(event);
      if (event.type !== 'output-delayed') failures = 0;
      else {
        const timeoutMs = Math.min(FIRST_RETRY_MS * 2 ** (failures - 1), MAX_RETRY_MS);
        await this.driver.until(() => false, { timeoutMs });
      }
    }
  }

  private async takeStep(job: Job): Promise<OutputEvent> {
    const {
      id: jobId,
      phase,
      spec: { output },
    } = job;
    switch (phase.name) {
      case 'running': {
        const changes = await this.publisher.planChanges(jobId, job.spec, filesToPublish(job.plan, job.passes));
        return { type: 'old-result-listed', job, ...changes };
      }
      case 'publishing': {
        const { files, oldFiles, summary } = phase.publication;
        const publication = { jobId, output, files, oldFiles, summaryJson: summaryJson(summary) };
        await this.publisher.publish(publication, () => this.driver.assertOwner());
        return { type: 'published', job };
      }
      case 'ended': {
        if (!this.keptTasks.has(job)) this.keptTasks.set(job, await this.keep(job));
        await this.publisher.release(jobId, output);
        return { type: 'released', job, keptTasks: this.keptTasks.get(job) };
      }
    }
  }

  private judge(job: Job, error: unknown, failures: number): OutputEvent {
    this.driver.assertRunning();
    const failure = toFailure(error);
    if (job.phase.name !== 'ended' && isPermanent(job, failure)) return { type: 'output-failed', job, failure };
    if (failures < TRIES_BEFORE_GIVING_UP) return { type: 'output-delayed', job, failure };
    if (job.phase.name === 'ended') {
      this.driver.log('warn', `could not remove ${job.staging}: ${failure.message}`, { job: job.id });
      return { type: 'released', job };
    }
    if (this.patient) return { type: 'output-delayed', job, failure };
    throw error;
  }
}

/** Once the list is journaled, only the loss of what it lists can fail the job. */
function isPermanent({ phase }: Job, failure: Failure): boolean {
  return (
    failure.code === 'refused' || (phase.name === 'running' && (isFatal(failure) || failure.code === 'internal-error'))
  );
}
