import { checkpointEntry } from '../../lib/cache/checkpoints.js';
import type { Cache } from '../../lib/cache/layout.js';
import { errorMessage, MillraceError } from '../../lib/job/failure.js';
import type { Log } from '../../lib/job/log.js';
import type { JobSpec } from '../../lib/job/spec.js';
import type { Reuse } from '../../lib/rpc/generated/mr/v1/mr.js';
import { joinLocation } from '../../lib/storage/locations.js';
import type { Storage } from '../../lib/storage/storage.js';
import type { KeptWork } from '../scheduler/facts.js';
import { lastAccepted } from '../scheduler/kept-work.js';
import type { Job, Task } from '../scheduler/state.js';
import { saveCheckpoints } from './checkpoints.js';
import { keepWork, keptEntry, restoreWork } from './failed-jobs.js';
import { memoEntry, tidyMemos } from './memos.js';
import { taskKey } from './task-keys.js';

interface Use {
  releases: Promise<(() => Promise<void>)[]>;
  memoFolder?: string;
  usedKeys: Set<string>;
}

/** A coordinator's dealings with the cache. Whatever goes wrong there costs work at most, and never changes a result. */
export class Keeper {
  private readonly uses = new Map<string, Use>();

  constructor(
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
    try {
      await this.hold(jobId, asked, restored !== undefined);
    } catch (error) {
      this.uses.delete(jobId);
      throw new MillraceError('refused', `cannot write to the cache ${cache.location}: ${errorMessage(error)}`, {
        hint: 'Choose another with --cache.',
      });
    }
    return restored ?? { spec: asked };
  }

  /** For a job that was found in the journal. */
  resume({ id, spec, restored }: Job): void {
    this.hold(id, spec, restored !== undefined).catch((error: unknown) =>
      this.warn(id, 'cannot write to the cache', error),
    );
  }

  reuseFor(task: Task): Reuse | undefined {
    const { id, spec, restored } = task.stage.pass.job;
    const use = this.uses.get(id);
    const key = use?.memoFolder && taskKey(task);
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
    await saveCheckpoints(id, plan, passes, this.log);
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
    const releases = (await this.uses.get(jobId)?.releases.catch(() => [])) ?? [];
    this.uses.delete(jobId);
    await Promise.all(releases.map((release) => release()));
  }

  async close(): Promise<void> {
    await Promise.all([...this.uses.keys()].map((jobId) => this.release(jobId)));
  }

  /** Keeps pruning away from all that the job will read. */
  private async hold(jobId: string, spec: JobSpec, isRestored: boolean): Promise<void> {
    const cache = this.cacheOf(spec);
    if (cache === undefined) return;
    const memos = spec.settings.incremental ? memoEntry(cache, spec) : undefined;
    const checkpoints = (spec.shape?.checkpoints ?? []).map((id) => checkpointEntry(cache, id));
    const entries = [memos, isRestored ? keptEntry(cache, spec) : undefined, ...checkpoints];
    const releases = Promise.all(entries.flatMap((entry) => entry?.hold() ?? []));
    this.uses.set(jobId, { releases, memoFolder: memos?.folder, usedKeys: new Set() });
    await releases;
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
