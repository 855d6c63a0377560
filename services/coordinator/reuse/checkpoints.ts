import { saveCheckpoint, type StagedRows } from '../../lib/cache/checkpoints.js';
import { errorMessage } from '../../lib/job/failure.js';
import type { Log } from '../../lib/job/log.js';
import { storage } from '../../lib/storage/index.js';
import { finishedCheckpoints } from '../../plan/outputs.js';
import type { PassRecord } from '../../plan/pass.js';
import type { Plan } from '../../plan/plan.js';

/** Puts each of a job's checkpoints in the cache as soon as its rows are complete, so that not even a kill loses it. */
export class CheckpointSaver {
  private readonly saved = new Set<string>();
  private saving: Promise<void> = Promise.resolve();

  constructor(
    private readonly jobId: string,
    private readonly log: Log,
    /** What holds the staging folder. */
    private readonly from: StagedRows['from'] = storage,
  ) {}

  /** Call it when a pass has finished, and await it before the staging folder goes. It never rejects. */
  save(plan: Plan, passes: readonly PassRecord[]): Promise<void> {
    const { jobId, log, from } = this;
    const { spec, staging } = plan;
    const { cache: location } = spec.settings;
    if (location === undefined || !plan.nodes.some(({ checkpoint }) => checkpoint)) return this.saving;
    for (const { files, ...id } of finishedCheckpoints(plan, passes)) {
      // A pass that is run again leaves other files.
      const version = JSON.stringify([id.name, files.map(({ staged }) => staged)]);
      if (this.saved.has(version)) continue;
      this.saved.add(version);
      const rows = { code: spec.plugin!.digest, from, staging, files };
      this.saving = this.saving
        .then(() => saveCheckpoint({ location, storage }, id, rows))
        .catch((error: unknown) =>
          log('warn', `cannot keep the checkpoint "${id.name}" in ${location}: ${errorMessage(error)}`, { job: jobId }),
        );
    }
    return this.saving;
  }

  idle(): Promise<void> {
    return this.saving;
  }
}
