import { MillraceError } from '../lib/job/failure.js';
import { SPEC_VERSION, type PassPlan } from '../lib/job/spec.js';
import type { MapTask, ReduceTask } from '../lib/rpc/generated/mr/v1/mr.js';
import type { Assignment } from '../task/assignment.js';
import { gatherRuns } from './shuffle/gather.js';
import type { Supplies } from './supplies.js';
import type { Travel, Waiter } from './waiter.js';

export function readPlan(task: MapTask | ReduceTask): PassPlan {
  const plan = JSON.parse(task.planJson) as PassPlan;
  if (plan.version <= SPEC_VERSION) return plan.nodes ? plan : withGraph(plan, task);
  throw new MillraceError('internal-error', `this worker cannot read version ${plan.version} of a job's plan`, {
    hint: 'Run the same release of Millrace on the coordinator and the workers.',
  });
}

/** A coordinator of the first release speaks of no nodes, and gives boundaries to range partitions alone. */
function withGraph(plan: PassPlan, task: MapTask | ReduceTask): PassPlan {
  const isMap = 'splits' in task;
  const partition = plan.boundaries.length > 0 || (isMap && task.sample) ? 'range' : 'hash';
  const shuffles = isMap && plan.reducers > 0 ? [{ node: 0, partitions: plan.reducers, partition } as const] : [];
  return { ...plan, nodes: [], broadcasts: {}, shuffles };
}

/** Brings all that a task needs to this machine. The attempt's folder must exist. */
export async function assign(
  task: MapTask | ReduceTask,
  plan: PassPlan,
  supplies: Supplies,
  waiter: Waiter,
  travel: Travel,
): Promise<Assignment> {
  const { jobId, attemptId, index } = task;
  const scratch = supplies.scratch.attemptFolder(task, attemptId);
  const pluginPath = plan.plugin ? await supplies.shipped(plan.plugin, waiter) : supplies.ownPluginPath;
  if (pluginPath === undefined) {
    throw new MillraceError('plugin-invalid', 'this job ships no plugin, and the worker was started without one');
  }
  const files = await Promise.all(
    Object.entries(plan.files).map(async ([name, file]) => [name, await supplies.shipped(file, waiter)]),
  );
  const broadcasts = (await supplies.broadcasts?.localize(jobId, plan, waiter, travel)) ?? plan.broadcasts;
  const paths = {
    pluginPath,
    files: Object.fromEntries(files),
    scratch,
    segmentPath: supplies.scratch.segmentPath(task, attemptId),
  };
  const common = { jobId, attemptId, index, plan: { ...plan, broadcasts }, ...paths };
  if ('splits' in task) return { ...common, kind: task.sample ? 'sample' : 'map', splits: task.splits };
  return { ...common, kind: 'reduce', partitions: await gatherRuns(task, supplies, waiter, travel) };
}
