import { mkdir } from 'node:fs/promises';
import { MillraceError } from '../lib/job/failure.js';
import { SPEC_VERSION, type PassPlan, type Shipped } from '../lib/job/spec.js';
import type { MapTask, ReduceTask } from '../lib/rpc/generated/mr/v1/mr.js';
import type { Assignment } from '../task/assignment.js';
import type { Scratch } from './scratch.js';
import { gatherRuns } from './shuffle/gather.js';
import type { Peers } from './shuffle/peers.js';

/** What a transfer knows of the attempt that waits for it. */
export interface Waiter {
  /** Aborts when the attempt is over, however it ends. */
  signal: AbortSignal;
  onProgress(): void;
}

export interface Supplies {
  scratch: Scratch;
  peers: Peers;
  /** The local path of a shipped file, which must stay there until the waiter's signal aborts. */
  shipped(file: Shipped, waiter: Waiter): Promise<string>;
  ownPluginPath?: string;
}

export function readPlan({ planJson }: MapTask | ReduceTask): PassPlan {
  const plan = JSON.parse(planJson) as PassPlan;
  if (plan.version <= SPEC_VERSION) return plan;
  throw new MillraceError('internal-error', `this worker cannot read version ${plan.version} of a job's plan`, {
    hint: 'Run the same release of Millrace on the coordinator and the workers.',
  });
}

/** Brings all that a task needs to this machine. */
export async function assign(
  task: MapTask | ReduceTask,
  plan: PassPlan,
  supplies: Supplies,
  waiter: Waiter,
): Promise<Assignment> {
  const { jobId, attemptId, index } = task;
  const scratch = supplies.scratch.attemptFolder(task, attemptId);
  await mkdir(scratch, { recursive: true });

  const pluginPath = plan.plugin ? await supplies.shipped(plan.plugin, waiter) : supplies.ownPluginPath;
  if (pluginPath === undefined) {
    throw new MillraceError('plugin-invalid', 'this job ships no plugin, and the worker was started without one');
  }
  const files = await Promise.all(
    Object.entries(plan.files).map(async ([name, file]) => [name, await supplies.shipped(file, waiter)]),
  );
  const common = { jobId, attemptId, index, plan, pluginPath, files: Object.fromEntries(files), scratch };
  if ('segments' in task)
    return {
      ...common,
      kind: 'reduce',
      segmentPath: '',
      partitions: [(await gatherRuns(task, supplies, waiter)).map((run) => ({ ...run, node: 0 }))],
    };
  const segmentPath = supplies.scratch.segmentPath(task, attemptId);
  return { ...common, kind: task.sample ? 'sample' : 'map', splits: task.splits, segmentPath };
}
