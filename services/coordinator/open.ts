// Starts a coordinator on real storage, and settles what becomes of an earlier run's work.
import { randomUUID } from 'node:crypto';
import { hostname, tmpdir } from 'node:os';
import type { Log } from '../lib/job/log.js';
import type { JobSpec } from '../lib/job/spec.js';
import { storage } from '../lib/storage/index.js';
import { isS3, joinLocation, resolveLocation } from '../lib/storage/locations.js';
import { BlobStore } from './blobs.js';
import { BucketBlobs } from './bucket-blobs.js';
import { Coordinator, type CoordinatorOptions } from './coordinator.js';
import { openClusterJournal, type StandbyOptions } from './journal/cluster-journal.js';
import { TakenOver } from './journal/epoch.js';
import { unjournaled, UnreadableJournal } from './journal/journal.js';
import { journalIn } from './journal/state-folder.js';
import { cannotWrite, createPublisher } from './output/publisher.js';
import { openJobJournal, type JobJournal } from './resume/job-journal.js';
import { createJobPublisher } from './resume/job-publisher.js';
import { judge, type Verdict } from './resume/verdict.js';

const STOP_PATIENCE_MS = 3000;

interface OpenOptions {
  leaseMs: number;
  log: Log;
}

export interface ClusterOptions extends OpenOptions, StandbyOptions {
  /** A folder of this process's own, for copies of the shipped files of a state in S3. */
  scratch?: string;
}

/** One term of a standing cluster's leader. */
export interface Leadership {
  coordinator: Coordinator;
  blobs: BlobStore | BucketBlobs;
  term: number;
  /** Resolves if it stops by itself. */
  ended: Promise<Error>;
  close(): Promise<void>;
}

export interface SingleJobOptions extends OpenOptions {
  /** By default the journal lies in the output's staging folder or, for S3, under the user's home. */
  stateDir?: string;
  /** False for a job that nobody could resume. */
  journaled?: boolean;
}

export interface SingleJob extends Verdict {
  coordinator: Coordinator;
  jobId: string;
  /** The earlier run's job, whose work is of no more use. */
  discardedJobId?: string;
  /** If the job has ended, removes its journal now, and leaves the coordinator answering. */
  tidy(): Promise<void>;
  /** Keeps an unfinished job resumable. Of one that has ended, it leaves no staging folder or journal. */
  close(): Promise<void>;
}

export async function openSingleJob(spec: JobSpec, options: SingleJobOptions): Promise<SingleJob> {
  try {
    return await resumeOrSubmit(spec, options);
  } catch (error) {
    throw cannotWrite(spec.output.location, error);
  }
}

/** Resolves once this process leads. */
export async function openCluster(stateDir: string, options: ClusterOptions): Promise<Leadership> {
  const { leaseMs, log, scratch = tmpdir() } = options;
  const state = resolveLocation(stateDir, process.cwd());
  try {
    const { id, journal } = await openClusterJournal(state, options);
    const advice = `It belongs to the coordinator on ${hostname()} with --state ${state}. Wait for it, or end it with mr cancel.`;
    const publisher = createPublisher(storage, {
      claimant: { id, advice },
      isUnfinished: (jobId) => coordinator.isUnfinished(jobId),
    });
    const coordinator: Coordinator = await startOn({ journal, publisher, leaseMs, log, singleJob: false });
    const blobs = joinLocation(state, 'blobs');
    return {
      coordinator,
      blobs: isS3(state) ? new BucketBlobs(blobs, scratch, () => journal.assertOwner()) : new BlobStore(blobs),
      term: journal.term,
      ended: Promise.race([coordinator.crashed, journal.lost ?? coordinator.crashed]),
      async close() {
        // A write that waits out an outage of the store ends only when the journal closes.
        const impatience = setTimeout(() => void journal.close(), STOP_PATIENCE_MS);
        await coordinator.stop().finally(() => (clearTimeout(impatience), journal.close()));
      },
    };
  } catch (error) {
    options.signal?.throwIfAborted();
    if (error instanceof TakenOver) throw error;
    const wayOut = `Restore the folder from a copy. To start with no jobs instead, remove ${journalIn(state)}.`;
    throw error instanceof UnreadableJournal ? error.withHint(wayOut) : cannotWrite(state, error);
  }
}

async function resumeOrSubmit(spec: JobSpec, options: SingleJobOptions): Promise<SingleJob> {
  const { stateDir, journaled = true, leaseMs, log } = options;
  const state = journaled ? await openJobJournal(spec, stateDir) : noJournal();
  const publisher = createJobPublisher(spec, state);
  const coordinator = await startOn({ journal: state.journal, publisher, leaseMs, log, singleJob: true });

  // The journal may go only when its job has ended and been cleared up after. A stopped coordinator cannot be asked.
  let isNeeded = false;
  const follow = (jobId: string): Promise<unknown> => {
    isNeeded = true;
    return Promise.race([coordinator.whenEnded(jobId).then(() => (isNeeded = false)), coordinator.crashed]);
  };
  const tidy = async (): Promise<void> => (isNeeded ? undefined : state.remove());
  const close = async (): Promise<void> => {
    const stopped = coordinator.stop();
    publisher.allowPublishing();
    await stopped;
    await tidy().finally(() => state.journal.close());
  };

  let discarded: Verdict & { discardedJobId: string };
  try {
    isNeeded = true;
    const earlier = (await coordinator.listJobs({})).jobs.at(0);
    if (earlier === undefined) {
      isNeeded = false;
      const jobId = await coordinator.submit(spec, '');
      void follow(jobId);
      publisher.allowPublishing();
      return { coordinator, jobId, start: 'fresh', tidy, close };
    }
    const { jobId } = earlier;
    const ended = follow(jobId);
    const verdict = await judge({ ...earlier, spec: coordinator.specOf(jobId) }, spec);
    if (verdict.start === 'resumed') {
      const { maxAttempts, stallMs } = spec.settings;
      await coordinator.amend(jobId, { maxAttempts, stallMs, overwrite: spec.output.overwrite });
      publisher.allowPublishing();
      return { coordinator, jobId, start: 'resumed', tidy, close };
    }
    const cancelled = coordinator.cancelJob({ jobId });
    publisher.allowPublishing();
    const [outcome] = await Promise.all([ended, cancelled]);
    if (isNeeded) throw outcome;
    discarded = { ...verdict, discardedJobId: jobId };
  } catch (error) {
    await close();
    throw error;
  }
  await close();
  return { ...(await resumeOrSubmit(spec, options)), ...discarded };
}

function noJournal(): JobJournal {
  return { journal: unjournaled(), identity: randomUUID(), isInOutput: false, remove: async () => {} };
}

async function startOn(options: CoordinatorOptions): Promise<Coordinator> {
  try {
    return await Coordinator.start(options);
  } catch (error) {
    await options.journal.close();
    throw error;
  }
}
