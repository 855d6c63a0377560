import type { Cache } from '../../lib/cache/layout.js';
import { errorMessage } from '../../lib/job/failure.js';
import type { Log } from '../../lib/job/log.js';
import type { JobSpec } from '../../lib/job/spec.js';
import type { Reuse } from '../../lib/rpc/generated/mr/v1/mr.js';
import { joinLocation } from '../../lib/storage/locations.js';
import type { Storage } from '../../lib/storage/storage.js';
import type { Observer } from '../driver.js';
import type { Change, KeptWork } from '../scheduler/facts.js';
import { lastAccepted } from '../scheduler/kept-work.js';
import { writerStage } from '../scheduler/queries.js';
import type { Job, Stage, State, Task } from '../scheduler/state.js';
import { planOfStage } from '../stage-plans.js';
import { CheckpointSaver } from './checkpoints.js';
import { keepWork, keptEntry, restoreWork } from './failed-jobs.js';
import { holdEntries } from './holds.js';
import { memoEntry, tidyMemos } from './memos.js';
import { type KeyedJob, type TaskKeys, taskKeys } from './task-keys.js';

interface Use {
  holding: Promise<() => Promise<void>>;
  checkpoints: CheckpointSaver;
  memoFolder?: string;
  usedKeys: Set<string>;
}

/** A coordinator's dealings with the cache. Whatever goes wrong there costs work at most, and never changes a result. */
export class Keeper implements Observer {
  private readonly uses = new Map<string, Use>();
  private readonly stageKeys = new WeakMap<Stage, TaskKeys>();

  constructor(
    private readonly state: State,
    private readonly storage: Storage,
    private readonly log: Log,
  ) {}

  /** For a new job. Gives the spec to run, and what a failed run left for it in `staging`. */
  async begin(jobId: string, asked: JobSpec, staging: string): Promise<{ spec: JobSpec; kept?: KeptWork }> {
    const cache = this.cacheOf(asked);
    if (cache === undefined) return { spec: asked };
    const restored = await restoreWork(cache, asked, staging).catch(() => undefined);
    if (restored === undefined)
      await keptEntry(cache, asked)
        .remove()
        .catch(() => {});
    await this.hold(jobId, restored?.spec ?? asked, restored !== undefined);
    return restored ?? { spec: asked };
  }

  /** For a job that was found in the journal. */
  resume({ id, spec, restored }: Job): void {
    this.hold(id, spec, restored !== undefined).catch((error) => this.log('warn', errorMessage(error), { job: id }));
  }

  changed(changes: readonly Change[]): void {
    for (const change of changes) {
      const job = change.type === 'pass-finished' && this.state.jobs.get(change.jobId);
      if (job) void this.uses.get(job.id)?.checkpoints.save(job.plan, job.passes);
    }
  }

  reuseFor(task: Task): Reuse | undefined {
    const { id, spec, restored } = task.stage.pass.job;
    const use = this.uses.get(id);
    const key = use?.memoFolder && this.keysOf(task.stage)(task.index);
    if (key) use.usedKeys.add(key);
    const memo = key ? joinLocation(use.memoFolder!, key) : '';
    const earlier = restored && lastAccepted(task);
    if (!earlier || earlier.id >= restored.belowAttemptId)
      return key ? { memo, keptSegment: '', digest: '' } : undefined;
    const keptSegment = joinLocation(keptEntry(this.cacheOf(spec)!, spec).folder, `${earlier.id}.segment`);
    return { memo, keptSegment, digest: task.result?.digest ?? '' };
  }

  /** For an ended job, before its staging folder goes. Returns the number of tasks kept, and never rejects. */
  async end(job: Job, collect: (folder: string) => Promise<void>): Promise<number | undefined> {
    const { id, spec, plan, passes } = job;
    const cache = this.cacheOf(spec);
    if (cache === undefined) return undefined;
    await (this.uses.get(id)?.checkpoints ?? new CheckpointSaver(id, this.log)).save(plan, passes);
    try {
      if (spec.settings.incremental) await tidyMemos(cache, spec, this.uses.get(id)?.usedKeys ?? new Set());
      await this.release(id);
      if (keepsWork(job)) return await keepWork(cache, job, collect);
      if (job.restored) await keptEntry(cache, spec).remove();
    } catch (error) {
      this.warn(id, `cannot keep the job's finished tasks in ${cache.location}`, error);
      await this.release(id);
      await keptEntry(cache, spec)
        .remove()
        .catch(() => {});
    }
    return undefined;
  }

  async release(jobId: string): Promise<void> {
    const use = this.uses.get(jobId);
    this.uses.delete(jobId);
    await use?.checkpoints.idle();
    await use?.holding.then(
      (release) => release(),
      () => {},
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.uses.keys()].map((jobId) => this.release(jobId)));
  }

  private async hold(jobId: string, spec: JobSpec, isRestored: boolean): Promise<void> {
    const cache = this.cacheOf(spec);
    if (cache === undefined) return;
    const holding = holdEntries(cache, spec, ...(isRestored ? [keptEntry(cache, spec)] : []));
    const memoFolder = spec.settings.incremental ? memoEntry(cache, spec).folder : undefined;
    const checkpoints = new CheckpointSaver(jobId, this.log);
    this.uses.set(jobId, { holding, checkpoints, memoFolder, usedKeys: new Set() });
    await holding;
  }

  private keysOf(stage: Stage): TaskKeys {
    if (!this.stageKeys.has(stage)) {
      const { plan, passes, adopted } = stage.pass.job;
      const writersOf: KeyedJob['writersOf'] = (pass) => writerStage(passes[pass]).tasks.map(({ result }) => result!);
      const keys = taskKeys({ plan, passes, adopted, writersOf }, stage.pass.plan, stage.kind, planOfStage(stage));
      this.stageKeys.set(stage, keys);
    }
    return this.stageKeys.get(stage)!;
  }

  private cacheOf({ settings: { cache: location } }: JobSpec): Cache | undefined {
    return location === undefined ? undefined : { location, storage: this.storage };
  }

  private warn(jobId: string, what: string, error: unknown): void {
    this.log('warn', `${what}: ${errorMessage(error)}`, { job: jobId });
  }
}

/** A job whose workers bring the plugin keeps nothing, as its spec does not say what code it ran. */
export function keepsWork({ phase, spec }: Job): boolean {
  const hasFailed = phase.name === 'ended' && phase.ending.outcome === 'failed';
  return hasFailed && spec.settings.cache !== undefined && spec.plugin !== undefined;
}
