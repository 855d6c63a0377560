import { setImmediate as yieldToOthers } from 'node:timers/promises';
import { KiB } from '../../lib/job/units.js';
import { RpcError, type JobApi } from '../../lib/rpc/api.js';
import type { Job } from '../../lib/rpc/generated/mr/v1/jobs.js';
import { passFraction } from './pass-fraction.js';
import { TimelineBuilder, type BuiltTimeline } from './timeline.js';
import type { JobRow, JobView, LogTail, StatusView } from './view.js';

const TASKS_PER_PAGE = 1000;
const CACHED_TIMELINES = 8;
/** A timeline is reused for this many times as long as it took, so that watching a huge job hardly slows it. */
const REUSE_FACTOR = 20;
const FAILURE_LOG_LENGTH = 2 * KiB;
const ATTEMPT_LOG_LENGTH = 64 * KiB;

interface CachedTimeline {
  timeline: Promise<BuiltTimeline>;
  state: Job['state'];
  staleAtMs: number;
}

/** Gathers what the page shows. */
export class StatusReader {
  private readonly timelines = new Map<string, CachedTimeline>();

  constructor(private readonly api: JobApi) {}

  /** An empty `jobId` selects the newest job, and an `attemptId` of 0 no attempt. */
  async read(jobId: string, attemptId: number): Promise<StatusView> {
    const [{ jobs }, { workers, losses }] = await Promise.all([this.api.listJobs({}), this.api.listWorkers({})]);
    const listed = jobs.find((job) => jobId === '' || job.jobId === jobId);
    const selected = listed && (await this.readJob(listed.jobId, attemptId));
    return { nowMs: Date.now(), jobs: jobs.map(toRow), workers, losses, selected };
  }

  private async readJob(jobId: string, attemptId: number): Promise<JobView> {
    const job = { ...(await this.api.getJob({ jobId })).job!, summaryJson: '' };
    const { timeline, failures } = await this.timelineOf(job);
    if (!(attemptId > 0)) return { job, timeline };
    try {
      const log = await this.readLog(jobId, attemptId, ATTEMPT_LOG_LENGTH);
      return { job, timeline, details: { attemptId, exists: true, failure: failures.get(attemptId), log } };
    } catch (error) {
      if (!(error instanceof RpcError && error.status === 'NOT_FOUND')) throw error;
      return { job, timeline, details: { attemptId, exists: false } };
    }
  }

  private async timelineOf(job: Job): Promise<BuiltTimeline> {
    const cached = this.timelines.get(job.jobId);
    const startMs = performance.now();
    if (cached?.state === job.state && startMs < cached.staleAtMs) return cached.timeline;

    const entry = { timeline: this.buildTimeline(job), state: job.state, staleAtMs: Infinity };
    this.timelines.delete(job.jobId);
    this.timelines.set(job.jobId, entry);
    if (this.timelines.size > CACHED_TIMELINES) this.timelines.delete(this.timelines.keys().next().value!);
    try {
      return await entry.timeline;
    } finally {
      entry.staleAtMs = startMs + (performance.now() - startMs) * REUSE_FACTOR;
    }
  }

  private async buildTimeline(job: Job): Promise<BuiltTimeline> {
    const builder = new TimelineBuilder(job, Date.now());
    for (let pageToken = ''; ; await yieldToOthers()) {
      const page = await this.api.listTasks({ jobId: job.jobId, pageSize: TASKS_PER_PAGE, pageToken });
      for (const task of page.tasks) builder.add(task);
      pageToken = page.nextPageToken;
      if (pageToken === '') break;
    }
    const built = builder.finish();
    for (const group of built.timeline.failures) {
      group.log = await this.readLog(job.jobId, group.attempts[0].attemptId, FAILURE_LOG_LENGTH);
    }
    return built;
  }

  private async readLog(jobId: string, attemptId: number, length: number): Promise<LogTail | undefined> {
    const [log] = (await this.api.getLogs({ jobId, attemptId })).logs;
    return log && { text: log.text.slice(-length), truncated: log.droppedBytes > 0 || log.text.length > length };
  }
}

function toRow(job: Job): JobRow {
  const { jobId, name, state, submittedAtMs, endedAtMs } = job;
  return { jobId, name, state, submittedAtMs, endedAtMs, fraction: passFraction(job) };
}
