// The coordinator and one worker in this process, calling each other directly.
import { join } from 'node:path';
import { jobStaging } from '../coordinator/output/staging.js';
import { MillraceError } from '../lib/job/failure.js';
import { silentLog, type Log } from '../lib/job/log.js';
import type { Summary } from '../lib/job/summary.js';
import type { JobApi } from '../lib/rpc/api.js';
import { isS3 } from '../lib/storage/locations.js';
import { holdJobFolder, jobFolder } from '../worker/job-folder.js';
import { removeTree } from '../worker/private-folder.js';
import type { RunnerPool } from '../runner/pool.js';
import { Scratch } from '../worker/scratch.js';
import { Supervisor } from '../worker/supervisor.js';
import { unlessAborted } from './abort.js';
import { hasEnded, outcomeOf, statusOf } from './job-status.js';
import type { RunOptions } from './options.js';
import type { PreparedJob } from './prepare.js';
import { DEFAULT_LEASE_MS, followJob, openJob, withdrawIfNew } from './single-job.js';

const WORKER_ID = 'local';

export interface LocalOptions extends Pick<RunOptions, 'signal' | 'onProgress' | 'onOutput' | 'log'> {
  /** False for a job that is not worth resuming. */
  journaled?: boolean;
  /** Starts a server that shows the job for as long as it runs. */
  serve?: (jobs: JobApi) => Promise<{ close(): Promise<void> } | undefined>;
}

export interface LocalContext {
  workspace: string;
  pool: RunnerPool;
  slots: number;
}

export async function runLocally(job: PreparedJob, context: LocalContext, options: LocalOptions): Promise<Summary> {
  const { signal, onOutput, journaled = true, log = silentLog } = options;
  const { workspace, pool, slots } = context;
  // Progress says what the services would, and the caller gets the job's failure as an exception.
  const serviceLog: Log = (level, ...rest) => (level === 'warn' ? log(level, ...rest) : undefined);
  const opened = await openJob(job.spec, { journaled, leaseMs: DEFAULT_LEASE_MS, log: serviceLog }, log);
  const { coordinator, jobId } = opened;
  const scratch = journaled ? jobFolder(workspace, jobId) : join(workspace, 'segments');
  const supervisor = new Supervisor({
    workerId: WORKER_ID,
    coordinator,
    pool,
    slots,
    scratch: new Scratch(scratch),
    shipped: ({ digest }) => Promise.resolve(job.paths.get(digest)!),
    onOutput,
    // The coordinator tells of each attempt already.
    log: (level, message, fields) => (fields?.attempt === undefined ? serviceLog(level, message, fields) : undefined),
  });
  let server: { close(): Promise<void> } | undefined;
  let keepSegments = false;
  try {
    await withdrawIfNew(opened, async () => {
      server = await options.serve?.(coordinator);
      if (opened.discardedJobId) await removeTree(jobFolder(workspace, opened.discardedJobId));
      const { location } = job.spec.output;
      await holdJobFolder(scratch, workspace, isS3(location) ? undefined : jobStaging(location, jobId));
    });
    keepSegments = journaled;
    await coordinator.requeueAttemptsOf(WORKER_ID);
    const ended = followJob(opened, options.onProgress);
    const worked = supervisor.run().then(async (failure) => {
      const { job } = await coordinator.getJob({ jobId });
      // A worker that stops before its job has ended would leave it waiting for ever.
      if (failure && !hasEnded(statusOf(job!))) throw MillraceError.from(failure);
      return ended;
    });
    const status = await unlessAborted(Promise.race([ended, worked]), signal);
    keepSegments = false;
    return outcomeOf(status);
  } finally {
    // The coordinator goes first, or it would journal the worker's end as the loss of every segment.
    await coordinator.stop();
    await supervisor.stop({ keepSegments });
    await Promise.all([pool.close(), server?.close()]);
    // The journal is all that names the segments' folder, so it goes last.
    try {
      if (!keepSegments) await removeTree(scratch);
    } finally {
      await opened.close();
    }
  }
}
