// What `mr run` and `mr coordinator INPUT...` share: a coordinator in this process that serves one job.
import { openSingleJob, type SingleJob, type SingleJobOptions } from '../coordinator/open.js';
import type { Log } from '../lib/job/log.js';
import type { JobSpec } from '../lib/job/spec.js';
import { counted } from '../lib/job/units.js';
import { restoredNotice, statusOf, type JobStatus } from './job-status.js';

export const DEFAULT_LEASE_MS = 10_000;

/** Starts or resumes the job, and tells `announce` what became of an earlier run's work. */
export async function openJob(spec: JobSpec, options: SingleJobOptions, announce: Log): Promise<SingleJob> {
  const opened = await openSingleJob(spec, options);
  if (opened.start === 'changed') {
    announce('info', `starting afresh: ${opened.changed} changed since the unfinished run`, { job: opened.jobId });
  }
  const { job } = await opened.coordinator.getJob({ jobId: opened.jobId });
  if (opened.start === 'resumed') {
    const done = statusOf(job!).steps.reduce((sum, { map, reduce }) => sum + map.accepted + reduce.accepted, 0);
    announce('info', `resuming job ${opened.jobId}, with ${counted(done, 'task')} already done`, { job: opened.jobId });
  } else if (job!.restoredTasks) announce('info', restoredNotice(job!.restoredTasks), { job: opened.jobId });
  return opened;
}

/** If `setUp` fails, a job that this run began is cancelled, so that the refusal leaves nothing behind. */
export async function withdrawIfNew<T>({ coordinator, jobId, start }: SingleJob, setUp: () => Promise<T>): Promise<T> {
  try {
    return await setUp();
  } catch (error) {
    if (start !== 'resumed') {
      await coordinator.cancelJob({ jobId });
      await coordinator.whenEnded(jobId);
    }
    throw error;
  }
}

/** Reports progress until the job ends. It rejects if the coordinator loses its journal first. */
export async function followJob(
  { coordinator, jobId }: SingleJob,
  onProgress?: (status: JobStatus) => void,
): Promise<JobStatus> {
  const crashed = coordinator.crashed.then((error) => Promise.reject(error));
  const ended = coordinator.whenEnded(jobId);
  const watched = async (): Promise<Awaited<typeof ended>> => {
    if (onProgress) for await (const { job } of coordinator.watchJob({ jobId })) onProgress(statusOf(job!));
    return ended;
  };
  return statusOf(await Promise.race([crashed, ended, watched()]));
}
