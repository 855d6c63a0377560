import type { JobSpec } from '../../lib/job/spec.js';
import type { JobState } from '../../lib/rpc/generated/mr/v1/jobs.js';
import { storage } from '../../lib/storage/index.js';
import { isS3, joinLocation } from '../../lib/storage/locations.js';
import { readClaim } from '../output/claim.js';
import { SUCCESS_NAME } from '../output/obstacles.js';
import { checkOutput } from '../output/old-result.js';
import { jobStaging } from '../output/staging.js';
import { describeChange } from './spec-change.js';

export interface Verdict {
  start: 'fresh' | 'resumed' | 'changed';
  /** What changed since the unfinished run, such as "the plugin". */
  changed?: string;
}

/** Whether the job in the journal is the one that is asked for now, and can still be finished. */
export async function judge(
  earlier: { jobId: string; state: JobState; spec: JobSpec },
  spec: JobSpec,
): Promise<Verdict> {
  const { location } = spec.output;
  const changed = describeChange(earlier.spec, spec);
  switch (earlier.state) {
    case 'JOB_STATE_RUNNING':
      // A command that is refused must not cost the earlier run its work.
      await checkOutput(storage, spec);
      if (spec.settings.fresh) return { start: 'fresh' };
      if (changed !== undefined) return { start: 'changed', changed };
      if (await hasStaging(earlier.jobId, location)) return { start: 'resumed' };
      return { start: 'changed', changed: 'the staging folder' };
    case 'JOB_STATE_PUBLISHING':
      return changed === undefined ? { start: 'resumed' } : { start: 'changed', changed };
    case 'JOB_STATE_SUCCEEDED': {
      const isStanding = (await storage.stat(joinLocation(location, SUCCESS_NAME))) !== undefined;
      return { start: changed === undefined && isStanding ? 'resumed' : 'fresh' };
    }
    default:
      return { start: 'fresh' };
  }
}

async function hasStaging(jobId: string, output: string): Promise<boolean> {
  if ((await readClaim(storage, output))?.job !== jobId) return false;
  // In S3 the folder is there only once a task has written to it.
  return isS3(output) || (await storage.stat(jobStaging(output, jobId))) !== undefined;
}
