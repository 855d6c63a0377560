import { saveCheckpoint } from '../../lib/cache/checkpoints.js';
import { errorMessage } from '../../lib/job/failure.js';
import type { Log } from '../../lib/job/log.js';
import { storage } from '../../lib/storage/index.js';
import { finishedCheckpoints } from '../../plan/outputs.js';
import type { PassRecord } from '../../plan/pass.js';
import type { Plan } from '../../plan/plan.js';

/** Call it when a job has ended, however it did, and before its staging folder goes. It never rejects. */
export async function saveCheckpoints(jobId: string, plan: Plan, passes: readonly PassRecord[], log: Log): Promise<void> {
  const { spec, staging } = plan;
  const { cache: location, sampleRecords } = spec.settings;
  if (location === undefined || sampleRecords !== undefined) return;
  for (const { files, ...id } of finishedCheckpoints(plan, passes)) {
    await saveCheckpoint({ location, storage }, id, { jobId, code: spec.plugin!.digest, staging, files }).catch((error: unknown) =>
      log('warn', `cannot keep the checkpoint "${id.name}" in ${location}: ${errorMessage(error)}`, { job: jobId }),
    );
  }
}
