import { createPublisher, type Publication, type Publisher } from '../../../services/coordinator/output/publisher.js';
import { DEFAULT_SETTINGS, type JobSpec, type OutputTarget } from '../../../services/lib/job/spec.js';
import { storage } from '../../../services/lib/storage/index.js';
import type { Storage } from '../../../services/lib/storage/storage.js';

export const isOwner = async () => {};

export function specFor(location: string, output: Partial<OutputTarget> = {}, inputs: string[] = []): JobSpec {
  return {
    version: 1,
    name: 'job',
    inputs: { '': inputs.map((path) => ({ path, location: path, bytes: 1, version: '1' })) },
    files: {},
    params: {},
    output: { location, overwrite: false, layout: 'millrace', ...output },
    settings: DEFAULT_SETTINGS,
  };
}

/** A name stands for a file that holds the job's id and that name. */
export type Staged = string | { name: string; bytes: Buffer | string; schema?: string; empty?: boolean };

/** Takes a job as far as the list that is journaled. */
export async function stage(storage: Storage, publisher: Publisher, jobId: string, spec: JobSpec, staged: Staged[]) {
  const { output, name, origin } = spec;
  await publisher.claim(jobId, spec);
  const files = [];
  for (const [index, each] of staged.entries()) {
    const file = typeof each === 'string' ? { name: each, bytes: `${jobId} ${each}` } : each;
    const contents = Buffer.from(file.bytes);
    await storage.writeWhole(`${publisher.stagingOf(jobId, output)}/${index}`, contents);
    files.push({ ...file, staged: String(index), bytes: contents.length, checksum: '' });
  }
  const { outputs = files, ...changes } = await publisher.planChanges(jobId, spec, files);
  const summary = { version: 1, job: jobId, name, origin, outputs, badRecords: { count: 0, files: [] } };
  return { jobId, output, ...changes, summaryJson: JSON.stringify(summary) };
}

/** Runs a job whose tasks wrote these files. */
export async function runJob(jobId: string, spec: JobSpec, files: Staged[], on: Storage = storage) {
  const publisher = createPublisher(on);
  try {
    await finish(publisher, await stage(on, publisher, jobId, spec, files));
  } finally {
    await publisher.release(jobId, spec.output);
  }
}

export async function finish(publisher: Publisher, publication: Publication, assertOwner = isOwner) {
  await publisher.publish(publication, assertOwner);
  await assertOwner();
  await publisher.release(publication.jobId, publication.output);
}
