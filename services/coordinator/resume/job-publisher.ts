import { hostname } from 'node:os';
import type { JobSpec, OutputTarget } from '../../lib/job/spec.js';
import { storage } from '../../lib/storage/index.js';
import { createPublisher, type Publisher } from '../output/publisher.js';
import type { JobJournal } from './job-journal.js';

/**
 * The publisher of a single job. A coordinator goes on with the job in its journal as soon as it starts, but that job
 * may be about to be discarded. So no publishing begins until `allowPublishing` is called.
 */
export function createJobPublisher(spec: JobSpec, state: JobJournal): Publisher & { allowPublishing(): void } {
  const advice = `It was started on ${hostname()}. If it was interrupted, the same command finishes it.`;
  // A job is submitted only to an empty journal, so a claim under this identity is a dead job's, or a successor's.
  const publisher = createPublisher(storage, {
    claimant: { id: state.identity, advice },
    isUnfinished: () => state.journal.assertOwner().then(() => false),
  });
  // A journal in a copy of an output folder still names the original, where it must change nothing.
  const here = (output: OutputTarget): OutputTarget =>
    state.isInOutput ? { ...output, location: spec.output.location } : output;
  let allowPublishing!: () => void;
  const allowed = new Promise<void>((resolve) => (allowPublishing = resolve));

  return {
    allowPublishing,
    claim: (jobId, submitted) => publisher.claim(jobId, submitted),
    stagingOf: (jobId, output) => publisher.stagingOf(jobId, output),
    planChanges: (jobId, submitted, files) =>
      allowed.then(() => publisher.planChanges(jobId, { ...submitted, output: here(submitted.output) }, files)),
    publish: (publication, assertOwner) =>
      publisher.publish({ ...publication, output: here(publication.output) }, assertOwner),
    release: (jobId, output) => publisher.release(jobId, here(output)),
  };
}
