// A job whose spec has no plugin takes that of its first worker.
import { errorMessage } from '../../lib/job/failure.js';
import { UNNAMED_INPUT, type JobShape } from '../../lib/job/spec.js';
import { nextPasses } from '../../plan/next.js';
import type { PassTasks } from '../../plan/pass.js';
import { planOf } from '../../plan/plan.js';
import type { Change } from './facts.js';
import { Refusal } from './refusal.js';
import type { AdoptedPlugin, Job, State, WorkerInfo } from './state.js';

export interface Greeting {
  workerId: string;
  waitMs: number;
  /** Absent for a caller such as grpcurl. */
  info?: WorkerInfo;
  plugin?: AdoptedPlugin;
}

export function adoptPlugin(state: State, job: Job, { workerId, info, plugin }: Greeting): Change[] {
  const [pass] = job.passes;
  if (job.spec.plugin !== undefined || pass.report) return [];
  if (plugin === undefined) {
    if (!info?.slots) return [];
    refuse(`worker ${workerId} has no plugin, and the job has none to ship: start it as "mr worker PLUGIN"`);
  }
  const confirmed: Change = { type: 'plugin-confirmed', job };
  if (job.adopted?.digest === plugin.digest) return job.pluginConfirmed ? [] : [confirmed];
  // After a restart the first worker decides anew, or an edited plugin could never be run into the same output.
  if (job.pluginConfirmed) refuse(`the plugin of worker ${workerId} differs from that of the job's first worker`);

  const plan = planTasks(job, plugin.shape);
  const afresh = job.adopted !== undefined || !hasSameTasks(plan, pass.plan);
  return [{ type: 'plugin-adopted', jobId: job.id, plugin, plan, afresh, atMs: state.time.wallMs }, confirmed];
}

function planTasks({ spec, staging }: Job, shape: JobShape): PassTasks {
  const { inputs, steps } = shape;
  if (steps.length === 0) refuse('the plugin is a pipeline, which needs planning');
  if (steps.length > 1) refuse('the plugin has several steps, which need planning');
  if (steps[0].partition === 'range') refuse('the plugin has range partitions, which need planning');
  if (inputs.some((name) => name !== UNNAMED_INPUT)) refuse('the plugin has named inputs, which need planning');
  try {
    return nextPasses(planOf(spec, staging, shape), [], () => [])[0].plan;
  } catch (error) {
    throw new Refusal('unfit', errorMessage(error));
  }
}

function hasSameTasks(a: PassTasks, b: PassTasks): boolean {
  const cuts = ({ maps }: PassTasks): string =>
    JSON.stringify(maps.map((splits) => splits.map(({ location, start, end }) => [location, start, end])));
  return a.reducers === b.reducers && cuts(a) === cuts(b);
}

function refuse(reason: string): never {
  const advice = 'To have one plugin planned and shipped to every worker, use "mr coordinator --plugin PLUGIN".';
  throw new Refusal('unfit', `${reason}. ${advice}`);
}
