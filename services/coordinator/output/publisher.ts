import { randomUUID } from 'node:crypto';
import { MillraceError, toFailure } from '../../lib/job/failure.js';
import type { JobSpec, OutputTarget, StagedFile } from '../../lib/job/spec.js';
import type { Summary } from '../../lib/job/summary.js';
import { joinLocation } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import { DRAFT_PREFIX, type Storage } from '../../lib/storage/storage.js';
import { summaryJson } from '../../plan/results.js';
import { type Changes, planChanges } from './changes.js';
import { claimedByAnother, claimLocation, encodeClaim, readClaim, type Claim, type Claimant } from './claim.js';
import { assertNothingInTheWay, foldersAbove, SUCCESS_NAME } from './obstacles.js';
import { checkOutput } from './old-result.js';
import { JOB_FOLDER_PREFIX, jobStaging, makeStagingRoot, removeStagingRoot, stagingRoot } from './staging.js';

const PARALLEL_STATS = 16;

export interface Publication {
  jobId: string;
  output: OutputTarget;
  /** Both are as `planChanges` gave them. */
  files: readonly StagedFile[];
  oldFiles: readonly string[];
  summaryJson: string;
}

/** Every call is safe to repeat, after a crash at any point of it. */
export interface Publisher {
  /**
   * Takes the output for the job, and makes its staging folder. Refuses an existing result, an output that another
   * job has, and overwriting an input.
   */
  claim(jobId: string, spec: JobSpec): Promise<void>;
  stagingOf(jobId: string, output: OutputTarget): string;
  /**
   * What publishing `files` will replace and keep. This is the last moment to say no: it fails with `refused` if one of them
   * would take the place of something that is not part of the old result.
   */
  planChanges(jobId: string, spec: JobSpec, files: readonly StagedFile[]): Promise<Changes>;
  publish(publication: Publication, assertOwner: () => Promise<void>): Promise<void>;
  /** Removes the staging folder and the claim, however the job ended. */
  release(jobId: string, output: OutputTarget): Promise<void>;
}

export interface PublisherOptions {
  claimant?: Claimant;
  /**
   * Whether the claimant's journal has this job as unfinished. If not, a claim of its own was left by a crash between
   * claiming and journaling, and is taken over. It must fail if another coordinator has the journal by now.
   */
  isUnfinished?: (jobId: string) => Promise<boolean>;
}

export function createPublisher(storage: Storage, options: PublisherOptions = {}): Publisher {
  const { claimant = { id: randomUUID(), advice: '' }, isUnfinished = async () => true } = options;
  return new StoragePublisher(storage, claimant, isUnfinished);
}

/** Publishes a job that has no journal, and so no successor. It returns the summary as it was published. */
export async function publishAlone(
  publisher: Publisher,
  spec: JobSpec,
  files: readonly StagedFile[],
  ownSummary: Summary,
): Promise<Summary> {
  const { job: jobId } = ownSummary;
  const { outputs = ownSummary.outputs, ...changes } = await publisher.planChanges(jobId, spec, files);
  const summary = { ...ownSummary, outputs };
  await publisher.publish(
    { jobId, output: spec.output, ...changes, summaryJson: summaryJson(summary) },
    async () => {},
  );
  return summary;
}

/** Words whatever went wrong before a job began. */
export function cannotWrite(location: string, error: unknown): MillraceError {
  const { code, message, hint } = toFailure(error);
  if (error instanceof MillraceError)
    return code === 'refused' ? error : new MillraceError('refused', message, { hint });
  return new MillraceError('refused', `cannot write to ${location}: ${message}`, { hint });
}

function stagingLost(jobId: string, output: string): MillraceError {
  return new MillraceError('refused', `files of job ${jobId} in ${stagingRoot(output)} were removed or changed`, {
    hint: 'Leave that folder alone while a job is unfinished. Run the job again.',
  });
}

class StoragePublisher implements Publisher {
  /** Jobs that this process has claimed for, which the journal may not have yet. */
  private readonly claiming = new Set<string>();

  constructor(
    private readonly storage: Storage,
    private readonly claimant: Claimant,
    private readonly isUnfinished: (jobId: string) => Promise<boolean>,
  ) {}

  async claim(jobId: string, spec: JobSpec): Promise<void> {
    const { location } = spec.output;
    this.claiming.add(jobId);
    try {
      const standing = await readClaim(this.storage, location);
      if (standing?.job !== jobId) await this.takeOutput(jobId, spec, standing);
      await this.storage.makeFolder(jobStaging(location, jobId));
    } catch (error) {
      this.claiming.delete(jobId);
      throw cannotWrite(location, error);
    }
  }

  stagingOf(jobId: string, output: OutputTarget): string {
    return jobStaging(output.location, jobId);
  }

  planChanges(jobId: string, spec: JobSpec, files: readonly StagedFile[]): Promise<Changes> {
    return planChanges(this.storage, spec, this.stagingOf(jobId, spec.output), files);
  }

  async publish(publication: Publication, assertOwner: () => Promise<void>): Promise<void> {
    const { storage } = this;
    const { jobId, output, files, oldFiles, summaryJson } = publication;
    const staging = this.stagingOf(jobId, output);
    const inOutput = (name: string): string => joinLocation(output.location, name);
    const marker = inOutput(SUCCESS_NAME);
    const summary = Buffer.from(output.layout === 'hadoop' ? '' : summaryJson);

    const standingSummary = await storage.readWhole(marker);
    const staged = new Map((await storage.list(staging)).map(({ name, bytes }) => [name, bytes]));
    // An empty marker does not say whose it is, but ours comes only after the last file has left staging.
    if (standingSummary?.equals(summary) && files.every((file) => !staged.has(file.staged))) return;

    const isClaimed = (await readClaim(storage, output.location))?.job === jobId;
    // The old result must not be given up for a new one that is no longer whole. No file moves while a marker stands.
    const isWhole = await mapInParallel(files, PARALLEL_STATS, async ({ name, bytes, staged: stagedName }) => {
      if (staged.has(stagedName) || standingSummary) return staged.get(stagedName) === bytes;
      return (await storage.stat(inOutput(name)))?.bytes === bytes;
    });
    if (!isClaimed || isWhole.includes(false)) {
      await assertOwner();
      throw stagingLost(jobId, output.location);
    }
    // A crash can last long enough for someone to add a file. A move that is a copy leaves ours in both places.
    await assertNothingInTheWay(storage, output.location, files, oldFiles, (file, standing) => {
      return !staged.has(file.staged) || standing.bytes === file.bytes;
    });

    // This alone needs room, so on a full disk nothing has been touched yet.
    if (!staged.has(SUCCESS_NAME)) {
      await assertOwner();
      await storage.writeWhole(joinLocation(staging, SUCCESS_NAME), summary);
    }

    // An owner may be paused after any check, and wake when its successor has finished. So each step is one that
    // does no harm then: the old marker goes only if it is still the old one, old files that share a name with new
    // ones are left for the move to replace, and all that is new comes out of staging, which by then is empty.
    if (standingSummary !== undefined) {
      await assertOwner();
      await storage.removeIfHolds(marker, standingSummary);
    }
    // Once a file has moved, the old ones are gone. On a disk that ignores case, their names may now find new ones.
    if (files.every((file) => staged.has(file.staged))) {
      await assertOwner();
      await this.removeOldFiles(publication);
    }

    await assertOwner();
    await storage.move(files.map((file) => ({ from: joinLocation(staging, file.staged), to: inOutput(file.name) })));

    await assertOwner();
    await storage.move([{ from: joinLocation(staging, SUCCESS_NAME), to: marker }]);
  }

  async release(jobId: string, { location }: OutputTarget): Promise<void> {
    await this.clear(jobId, location);
    await removeStagingRoot(this.storage, location);
    this.claiming.delete(jobId);
  }

  private async takeOutput(jobId: string, spec: JobSpec, standing?: Claim): Promise<void> {
    const { location } = spec.output;
    if (standing !== undefined) {
      const { job, claimant } = standing;
      const isOwn = job !== undefined && claimant?.id === this.claimant.id;
      if (!isOwn || this.claiming.has(job) || (await this.isUnfinished(job)))
        throw claimedByAnother(location, standing);
      await this.clear(job, location);
    }
    await checkOutput(this.storage, spec);
    await makeStagingRoot(this.storage, location);
    if (!(await this.storage.createExclusive(claimLocation(location), encodeClaim(jobId, this.claimant)))) {
      throw claimedByAnother(location, await readClaim(this.storage, location));
    }
  }

  private async removeOldFiles({ output, files, oldFiles }: Publication): Promise<void> {
    const inOutput = (name: string): string => joinLocation(output.location, name);
    const replaced = new Set([SUCCESS_NAME, ...files.map(({ name }) => name)]);
    const newFolders = new Set(files.flatMap(({ name }) => foldersAbove(name)));
    const doomed = oldFiles.filter((name) => !replaced.has(name));
    // A name that is a folder by now is no longer the old file.
    const standing = await mapInParallel(doomed, PARALLEL_STATS, (name) => this.storage.stat(inOutput(name)));
    await this.storage.remove(standing.flatMap((entry) => (entry?.isFolder === false ? [entry.location] : [])));

    const emptied = [...new Set(doomed.flatMap(foldersAbove))].filter((folder) => !newFolders.has(folder));
    for (const folder of emptied.sort((a, b) => b.length - a.length)) {
      await this.storage.removeFolderIfEmpty(inOutput(folder));
    }
  }

  /** Removes the job's files and, last, its claim. */
  private async clear(jobId: string, location: string): Promise<void> {
    const entries = await this.storage.list(stagingRoot(location));
    const claim = await readClaim(this.storage, location);
    if (claim?.job !== jobId) return this.storage.removeTree(jobStaging(location, jobId));
    // They were listed while the claim was this job's, so any other job's folder is a dead one's.
    for (const entry of entries) {
      if (entry.name.startsWith(JOB_FOLDER_PREFIX)) await this.storage.removeTree(entry.location);
      else if (entry.name.startsWith(DRAFT_PREFIX)) await this.storage.remove([entry.location]);
    }
    await this.storage.removeIfHolds(claimLocation(location), claim.contents);
  }
}
