// Jobs on a cluster. gRPC loads only when one of these is called.
import { silentLog, type Log } from '../lib/job/log.js';
import type { Summary } from '../lib/job/summary.js';
import type { Cluster, ConnectOptions } from './cluster.js';
import { outcomeOf, restoredNotice, type AttemptLog, type JobStatus } from './job-status.js';
import type { ClusterOptions, RunOptions } from './options.js';

const CANCEL_TIMEOUT_MS = 5000;

export async function withCluster<T>(options: ConnectOptions, work: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = await openCluster(options);
  try {
    return await work(cluster);
  } finally {
    cluster.close();
  }
}

/** Waits for a job that was just submitted, and cancels it if the signal aborts. */
export async function awaitJob(
  cluster: Cluster,
  jobId: string,
  options: ConnectOptions & Pick<RunOptions, 'onProgress' | 'onOutput'>,
): Promise<Summary> {
  const { signal, log, onProgress, onOutput } = options;
  let last: JobStatus | undefined;
  try {
    if (log) {
      const [restored, workers] = await Promise.all([cluster.restoredTasks(jobId), cluster.workers()]);
      if (restored > 0) log('info', restoredNotice(restored), { job: jobId });
      if (workers.length === 0) log('warn', 'no worker is connected yet, so the job waits');
    }
    const tell = noticeTeller(log ?? silentLog);
    for await (last of cluster.watch(jobId)) {
      tell(last);
      onProgress?.(last);
    }
  } catch (error) {
    if (signal?.aborted) {
      await withCluster({ ...options, signal: AbortSignal.timeout(CANCEL_TIMEOUT_MS) }, (fresh) =>
        fresh.cancel(jobId),
      ).then(
        ({ state }) => log?.('info', `job ${jobId}: ${state}`),
        () => log?.('warn', `job ${jobId} could not be cancelled, and may still be running`),
      );
    }
    throw error;
  }
  if (onOutput) for (const { text } of await cluster.logs(jobId)) onOutput(Buffer.from(text));
  return outcomeOf(last!);
}

/** Gives a function that warns of each notice once, and gives each hint once. */
function noticeTeller(log: Log): (status: JobStatus) => void {
  const hinted = new Set(['']);
  let told = new Set<string>();
  return ({ job, notices }) => {
    const keyed = new Map(notices.map((notice) => [`${notice.at} ${notice.message}`, notice]));
    for (const [key, { kind, message, hint }] of keyed) {
      if (told.has(key)) continue;
      log('warn', hinted.has(hint) ? message : `${message}\n  ${hint}`, { job, kind });
      hinted.add(hint);
    }
    told = new Set(keyed.keys());
  };
}

/** Yields a cluster's job now and as it changes, through restarts of the coordinator, up to its final state. */
export async function* watch(
  jobId: string,
  options: ClusterOptions & { signal?: AbortSignal },
): AsyncGenerator<JobStatus, void> {
  const cluster = await openCluster(options);
  try {
    yield* cluster.watch(jobId);
  } finally {
    cluster.close();
  }
}

/** Cancels a cluster's job. One that is being published, or has ended, goes on as it was. */
export function cancel(jobId: string, options: ClusterOptions): Promise<JobStatus> {
  return withCluster(options, (cluster) => cluster.cancel(jobId));
}

/** A cluster's job as it is now. */
export function status(jobId: string, options: ClusterOptions): Promise<JobStatus> {
  return withCluster(options, (cluster) => cluster.status(jobId));
}

/** What each attempt of a cluster's job printed. */
export function logs(jobId: string, options: ClusterOptions): Promise<AttemptLog[]> {
  return withCluster(options, (cluster) => cluster.logs(jobId));
}

async function openCluster(options: ConnectOptions): Promise<Cluster> {
  const { Cluster } = await import('./cluster.js');
  return new Cluster(options);
}
