import { verifySegment } from '../lib/records/segment.js';
import type { Holding } from '../lib/rpc/generated/mr/v1/mr.js';
import { removeTree } from './private-folder.js';
import type { Scratch } from './scratch.js';

/** A job's next pass starts within this time, and should find its runners alive. */
const LINGER_MS = 1000;

interface HeldJob {
  passes: Set<number>;
  adopted: Promise<void>;
  lingering?: NodeJS.Timeout;
}

/** The passes that this worker has worked on, and whose files it keeps until the coordinator releases them. */
export class Holdings {
  private readonly jobs = new Map<string, HeldJob>();

  constructor(
    private readonly scratch: Scratch,
    private readonly onJobLeft: (jobId: string) => void,
  ) {}

  list(): Holding[] {
    return [...this.jobs].flatMap(([jobId, { passes }]) => [...passes].map((pass) => ({ jobId, pass })));
  }

  /** Resolves when the pass's folder may be written to. */
  async hold({ jobId, pass }: Holding): Promise<void> {
    const job = this.jobs.get(jobId) ?? this.join(jobId);
    clearTimeout(job.lingering);
    job.passes.add(pass);
    await job.adopted;
  }

  /** No attempt of the pass may be running. */
  async release(holding: Holding): Promise<void> {
    const { jobId, pass, keepIn } = holding;
    const job = this.jobs.get(jobId);
    if (!job?.passes.delete(pass)) return;
    if (job.passes.size === 0) job.lingering = setTimeout(() => void this.leave(jobId), LINGER_MS);
    try {
      if (keepIn) await this.scratch.keepPass(holding, keepIn);
    } finally {
      await this.scratch.removePass(holding);
    }
  }

  async close({ keepFiles }: { keepFiles: boolean }): Promise<void> {
    if (!keepFiles) await Promise.all(this.list().map((holding) => this.release(holding)));
    await Promise.all([...this.jobs.keys()].map((jobId) => this.leave(jobId)));
  }

  private join(jobId: string): HeldJob {
    const found = this.scratch.adopt(jobId);
    const job: HeldJob = {
      passes: new Set(),
      adopted: found.then(({ passes }) => passes.forEach((pass) => job.passes.add(pass))).catch(() => {}),
    };
    this.jobs.set(jobId, job);
    found.then(({ segments }) => this.removeDamaged(jobId, segments)).catch(() => {});
    return job;
  }

  /**
   * Runs beside the job, as reading every segment may take minutes. Damage that a reduce meets first fails its
   * checksums all the same, only later and one segment at a time.
   */
  private async removeDamaged(jobId: string, segments: string[]): Promise<void> {
    for (const path of segments) {
      if (this.jobs.has(jobId) && !(await verifySegment(path))) await removeTree(path);
    }
  }

  private async leave(jobId: string): Promise<void> {
    clearTimeout(this.jobs.get(jobId)?.lingering);
    this.jobs.delete(jobId);
    this.onJobLeft(jobId);
    await this.scratch.removeJobIfEmpty(jobId).catch(() => {});
  }
}
