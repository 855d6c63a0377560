import { realpath } from 'node:fs/promises';
import { resolve, sep } from 'node:path';
import { MillraceError } from '../lib/job/failure.js';
import type { Summary } from '../lib/job/summary.js';
import { availableCores } from '../worker/cores.js';
import { RunnerPool } from '../runner/pool.js';
import type { Cluster } from './cluster.js';
import type { LocalOptions } from './local.js';
import { settingsOf, type ClusterOptions, type JobOptions, type RunOptions } from './options.js';
import { prepareJob, type PreparedJob, type PrepareContext, type PrepareOptions } from './prepare.js';
import { pluginName } from './plugin.js';
import { awaitJob, withCluster } from './remote.js';
import { withWorkspace } from './workspace.js';

/** More children than this are started only once there are tasks for them. */
const MAX_WARM_CHILDREN = 4;

export interface LaunchOptions extends PrepareOptions, LocalOptions {
  /** A pool whose children are already starting. It is closed when no longer needed. */
  pool?: RunnerPool;
}

/**
 * Runs a job on this machine's cores or, with `coordinator`, on that cluster.
 *
 * @returns The contents of `_SUCCESS`, once the result is published.
 * @throws {@link MillraceError} if the job is refused, fails or is cancelled, and the signal's reason if that aborts.
 */
export async function run(options: RunOptions): Promise<Summary> {
  return launch({ ...options, plugin: pluginName(options.plugin) });
}

/**
 * Hands a job to a cluster, and does not wait for it.
 *
 * @returns The job's id.
 * @throws {@link MillraceError} if the job is refused.
 */
export async function submit(options: JobOptions & ClusterOptions): Promise<string> {
  return launchDetached({ ...options, plugin: pluginName(options.plugin) });
}

export async function launch(options: LaunchOptions): Promise<Summary> {
  const { coordinator } = options;
  if (coordinator === undefined) return launchLocally(options);
  if (options.profile !== undefined) throw new MillraceError('refused', 'only a job on this machine can be profiled');
  return withClusterJob({ ...options, coordinator }, async (cluster, job) => {
    const jobId = await cluster.submit(job);
    options.log?.('info', `submitted job ${jobId} to ${coordinator}`, { job: jobId });
    return awaitJob(cluster, jobId, { ...options, coordinator });
  });
}

export function launchDetached(options: LaunchOptions & ClusterOptions): Promise<string> {
  return withClusterJob(options, (cluster, job, workspace) => {
    if (
      Object.values(job.spec.inputs).some((files) => files.some(({ location }) => location.startsWith(workspace + sep)))
    ) {
      throw new MillraceError('refused', 'a job that is not waited for cannot read standard input or a pipe', {
        hint: 'Save the data where the workers can read it.',
      });
    }
    return cluster.submit(job);
  });
}

/** Planning looks for checkpoints in the cache, so the coordinator is asked for its default first. */
function withClusterJob<T>(
  options: LaunchOptions & ClusterOptions,
  work: (cluster: Cluster, job: PreparedJob, workspace: string) => Promise<T>,
): Promise<T> {
  return withCluster(options, async (cluster) => {
    const cache = options.cache ?? (await cluster.defaultCache());
    return withPortableJob({ ...options, cache }, (job, workspace) => work(cluster, job, workspace));
  });
}

/** Lends `work` a job that is ready for other machines. */
export function withPortableJob<T>(
  options: LaunchOptions,
  work: (job: PreparedJob, workspace: string) => Promise<T>,
): Promise<T> {
  return withPool(options, 1, async ({ workspace, pool, describe }) => {
    const job = await prepareJob(options, { workspace, portable: true, describe });
    void pool.close();
    return work(job, workspace);
  });
}

function launchLocally(options: LaunchOptions): Promise<Summary> {
  const slots = options.slots ?? availableCores();
  return withPool(options, Math.min(slots, MAX_WARM_CHILDREN), async ({ workspace, pool, describe }) => {
    const [job, { runLocally }] = await Promise.all([
      prepareJob(options, { workspace, portable: false, describe }),
      import('./local.js'),
    ]);
    const work = (): Promise<Summary> => runLocally(job, { workspace, pool, slots }, options);
    return options.profile === undefined ? work() : withProfiles(options.profile, pool, options, work);
  });
}

async function withProfiles<T>(
  typed: string,
  pool: RunnerPool,
  options: LaunchOptions,
  work: () => Promise<T>,
): Promise<T> {
  const { describeProfiles, makeProfileFolder } = await import('./profile.js');
  const cwd = await realpath(options.cwd ?? '.');
  await makeProfileFolder(resolve(cwd, typed));
  const written = pool.profileInto(resolve(cwd, typed));
  const result = await work();
  options.log?.('info', await describeProfiles(written, typed, cwd));
  return result;
}

/** Lends `work` a workspace, and a pool that starts `children` processes ahead of need. */
export async function withPool<T>(
  options: Pick<LaunchOptions, 'pool' | 'cwd' | 'scratch' | 'memoryBytes'>,
  children: number,
  work: (context: Omit<PrepareContext, 'portable'> & { pool: RunnerPool }) => Promise<T>,
): Promise<T> {
  const { memoryBytes } = settingsOf(options);
  const pool = options.pool ?? new RunnerPool({ cwd: resolve(options.cwd ?? '.') });
  const describe: PrepareContext['describe'] = (path, circumstances) => {
    // Any sooner, the others would take the cores from the bundler and the first child, which everything waits for.
    pool.warm(children, memoryBytes);
    return pool.describe(path, memoryBytes, circumstances);
  };
  return withWorkspace(options, async (workspace) => {
    try {
      pool.warm(1, memoryBytes);
      return await work({ workspace, pool, describe });
    } finally {
      await pool.close();
    }
  });
}
