// A job whose spec has no plugin takes that of its first worker.
import { errorMessage } from '../../lib/job/failure.js';
import { planPass, type PassTasks } from '../../plan/splits.js';
import { UNNAMED_INPUT, type JobShape } from '../../lib/job/spec.js';
import { RpcError } from '../../lib/rpc/api.js';
import type { Change } from './facts.js';
import { currentPass } from './queries.js';
import type { AdoptedPlugin, Job, State } from './state.js';

export interface Greeting {
  workerId: string;
  waitMs: number;
  /** Absent for a caller such as grpcurl. */
  info?: { address: string; slots: number };
  plugin?: AdoptedPlugin;
}

export function adoptPlugin(state: State, job: Job, { workerId, info, plugin }: Greeting): Change[] {
  const pass = currentPass(job);
  if (job.spec.plugin !== undefined || pass === undefined) return [];
  if (plugin === undefined) {
    if (!info?.slots) return [];
    refuse(`worker ${workerId} has no plugin, and the job has none to ship: start it as "mr worker PLUGIN"`);
  }
  const confirmed: Change = { type: 'plugin-confirmed', job };
  if (job.adopted?.digest === plugin.digest) return job.pluginConfirmed ? [] : [confirmed];
  // After a restart the first worker decides anew, or an edited plugin could never be run into the same output.
  if (job.pluginConfirmed) refuse(`the plugin of worker ${workerId} differs from that of the job's first worker`);

  const plan = planFor(job, plugin.shape);
  const afresh = job.adopted !== undefined || !hasSameTasks(plan, pass.plan);
  return [{ type: 'plugin-adopted', jobId: job.id, plugin, plan, afresh, atMs: state.time.wallMs }, confirmed];
}

function planFor(job: Job, { inputs, steps }: JobShape): PassTasks {
  if (steps.length > 1) refuse('the plugin has several steps, which need planning');
  if (steps[0].partition === 'range') refuse('the plugin has range partitions, which need planning');
  if (inputs.some((name) => name !== UNNAMED_INPUT)) refuse('the plugin has named inputs, which need planning');
  try {
    return planPass(job.spec, steps[0], { step: 0, round: 0 }, []);
  } catch (error) {
    throw new RpcError('FAILED_PRECONDITION', errorMessage(error));
  }
}

function hasSameTasks(a: PassTasks, b: PassTasks): boolean {
  const cuts = ({ maps }: PassTasks): string =>
    JSON.stringify(maps.map((splits) => splits.map(({ location, start, end }) => [location, start, end])));
  return a.reducers === b.reducers && cuts(a) === cuts(b);
}

function refuse(reason: string): never {
  const advice = 'To have one plugin planned and shipped to every worker, use "mr coordinator --plugin PLUGIN".';
  throw new RpcError('FAILED_PRECONDITION', `${reason}. ${advice}`);
}
