// Of a failed task, Spark tells the driver only the exit status. So the task leaves its failure in the staging folder.
import { MillraceError, type Failure } from '../lib/job/failure.js';
import { afterAttempts, isFatal } from '../lib/job/retries.js';
import { storage } from '../lib/storage/index.js';
import { joinLocation } from '../lib/storage/locations.js';

export const EXIT_STATUS = { failureNoted: 70, stagingUnreachable: 71 } as const;

const NOTE_PREFIX = 'spark-failure-';

export interface FailureNote {
  failure: Failure;
  attempts: number;
}

export function noteLocation(staging: string, task: string): string {
  return joinLocation(staging, NOTE_PREFIX + task);
}

export async function readNote(location: string): Promise<FailureNote | undefined> {
  const contents = await storage.readWhole(location);
  return contents && (JSON.parse(contents.toString()) as FailureNote);
}

export function writeNote(location: string, note: FailureNote): Promise<void> {
  return storage.writeWhole(location, Buffer.from(JSON.stringify(note)));
}

/** Words the end of a Spark job, given Spark's own message. */
export async function explainFailure(sparkMessage: string, staging: string): Promise<MillraceError> {
  const status = Number(/Subprocess exited with status (\d+)/.exec(sparkMessage)?.[1]);
  if (status === EXIT_STATUS.failureNoted) {
    const entries = (await storage.list(staging)).filter(({ name }) => name.startsWith(NOTE_PREFIX));
    const notes = (await Promise.all(entries.map(({ location }) => readNote(location)))).flatMap((note) => note ?? []);
    const [worst] = notes.sort((a, b) => b.attempts - a.attempts);
    if (worst)
      return MillraceError.from(isFatal(worst.failure) ? worst.failure : afterAttempts(worst.failure, worst.attempts));
  }
  if (status === EXIT_STATUS.failureNoted || status === EXIT_STATUS.stagingUnreachable) {
    return new MillraceError('path-unreachable', `Spark's executors cannot write to ${staging}`, {
      hint: 'Inputs and output must be on S3, or on a disk that every executor has at the same path.',
    });
  }
  const detail = sparkMessage.split('\n')[0];
  if (sparkMessage.includes('Cannot run program')) {
    return new MillraceError('process-died', "Spark's executors cannot start Node", {
      detail,
      hint: 'Put node on their PATH, or pass --conf spark.millrace.node=PATH.',
    });
  }
  return new MillraceError('process-died', 'Spark gave up on the job', { detail, hint: "See the executors' logs." });
}
