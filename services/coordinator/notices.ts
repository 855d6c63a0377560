import type { Notice } from '../lib/rpc/generated/mr/v1/jobs.js';

/** Counted for each kind apart, so that a flood of failed attempts cannot push out a lost worker. */
const KEPT_PER_KIND = 20;

/** In place of a job's id, for what befell the cluster. */
export const CLUSTER = '';

/** A notice, as it is journaled. */
export interface Noticed {
  type: 'noticed';
  jobId: string;
  notice: Notice;
}

/** The latest troubles of each job, for whoever waits for it. No decision rests on them. */
export class Notices {
  private readonly byJob = new Map<string, Notice[]>();

  /** Says whether it was news: a retry that meets the same trouble again is not. */
  add({ jobId, notice }: Noticed): boolean {
    const notices = this.of(jobId);
    const alike = notices.filter(({ kind }) => kind === notice.kind);
    if (notice.kind === 'publishing-delayed' && causeOf(alike.at(-1)) === causeOf(notice)) return false;
    const oldest = alike.at(-KEPT_PER_KIND);
    this.byJob.set(jobId, [...notices.filter((other) => other !== oldest), notice]);
    return true;
  }

  /** Oldest first. The list is never changed afterwards. */
  of(jobId: string): Notice[] {
    return this.byJob.get(jobId) ?? [];
  }

  forget(jobId: string): void {
    this.byJob.delete(jobId);
  }

  /** Adding these to empty notices gives these notices. */
  *snapshot(): Generator<Noticed> {
    for (const [jobId, notices] of this.byJob) for (const notice of notices) yield { type: 'noticed', jobId, notice };
  }
}

/** The system's errors end in a quoted path, which may be another draft's at each try. */
function causeOf(notice: Notice | undefined): string | undefined {
  return notice?.message.replace(/'.*/s, '');
}
