// What `mr sequential` takes from the cache and leaves in it: checkpoints, and the tasks of an incremental job.
import { CheckpointSaver } from '../../coordinator/reuse/checkpoints.js';
import { holdEntries } from '../../coordinator/reuse/holds.js';
import { memoEntry, tidyMemos } from '../../coordinator/reuse/memos.js';
import { type TaskKeys, taskKeys } from '../../coordinator/reuse/task-keys.js';
import { errorMessage } from '../../lib/job/failure.js';
import type { Log } from '../../lib/job/log.js';
import type { PassPlan, TaskResult } from '../../lib/job/spec.js';
import { storage } from '../../lib/storage/index.js';
import { joinLocation } from '../../lib/storage/locations.js';
import { type PassRecord, writesSegments } from '../../plan/pass.js';
import type { Plan } from '../../plan/plan.js';
import { Reuse } from '../../worker/reuse.js';
import type { ReferenceCache, ReferenceRun } from './engine.js';

export async function openSequentialCache(plan: Plan, run: ReferenceRun, log: Log): Promise<ReferenceCache> {
  const { spec, jobId, storage: staging } = run;
  const cache = { location: spec.settings.cache!, storage };
  const release = await holdEntries(cache, spec);
  const checkpoints = new CheckpointSaver(jobId, log, staging);
  const memoFolder = spec.settings.incremental ? memoEntry(cache, spec).folder : undefined;
  const writers = new Map<number, TaskResult[]>();
  const job = { plan, passes: [] as readonly PassRecord[], writersOf: (pass: number) => writers.get(pass)! };
  const stageKeys = new WeakMap<PassPlan, TaskKeys>();
  const usedKeys = new Set<string>();
  const warn = (error: unknown): void =>
    log('warn', `cannot keep the job's tasks in ${cache.location}: ${errorMessage(error)}`);

  return {
    async runTask(pass, assignment, execute) {
      if (memoFolder === undefined) return execute();
      const { kind, index, plan: told } = assignment;
      if (!stageKeys.has(told)) stageKeys.set(told, taskKeys(job, pass.plan, kind, told));
      const key = stageKeys.get(told)!(index);
      const memo = key === undefined ? '' : joinLocation(memoFolder, key);
      const reuse = new Reuse({ memo, keptSegment: '', digest: '' }, assignment, { staging });
      let result = await reuse.recall();
      if (result === undefined) await reuse.remember((result = await execute())).catch(warn);
      if (key !== undefined) usedKeys.add(key);
      if (index === 0 && writesSegments(pass.plan, kind)) writers.set(pass.number, []);
      if (writesSegments(pass.plan, kind)) writers.get(pass.number)!.push(result);
      return result;
    },
    passFinished(passes) {
      job.passes = passes;
      return checkpoints.save(plan, passes);
    },
    async close() {
      if (memoFolder !== undefined) await tidyMemos(cache, spec, usedKeys).catch(warn);
      await release();
    },
  };
}
