import { setTimeout as sleep } from 'node:timers/promises';
import { NO_PERMITS, type PermitReply, type PermitRequest } from '../lib/calls/allotments.js';
import type { TaskOutcome } from '../lib/job/spec.js';
import { RpcError, type CoordinatorApi } from '../lib/rpc/api.js';
import type {
  MapTask,
  Progress,
  ReduceTask,
  ReportMapTaskRequest,
  ReportMapTaskResponse,
  Verdict,
} from '../lib/rpc/generated/mr/v1/mr.js';
import type { Link } from './link.js';
import { LogTail } from './log-tail.js';

/** Often enough for a progress bar, whatever the lease. */
const MAX_HEARTBEAT_MS = 500;
const HEARTBEATS_PER_LEASE = 5;

type Report = Omit<ReportMapTaskRequest, 'workerId' | 'jobId' | 'attemptId'>;

/** Tells the coordinator about one attempt. */
export class Reporter {
  readonly log = new LogTail();
  private callsServices?: true;

  constructor(
    private readonly task: MapTask | ReduceTask,
    private readonly coordinator: CoordinatorApi,
    private readonly link: Link,
  ) {}

  /** Renews the lease until the coordinator says to abandon the attempt. Rejects when the signal aborts. */
  async beatUntilAbandoned(progress: () => Progress, signal: AbortSignal): Promise<void> {
    const intervalMs = Math.min(MAX_HEARTBEAT_MS, this.task.leaseMs / HEARTBEATS_PER_LEASE);
    for (;;) {
      await sleep(intervalMs, undefined, { signal });
      // Work goes on while the coordinator is away: it renews every lease when it comes back.
      const report: Report = {
        state: 'ATTEMPT_STATE_RUNNING',
        progress: { ...progress(), callsServices: this.callsServices },
      };
      const verdict = await this.send(report, signal).catch(() => {});
      if (verdict === 'VERDICT_ABANDON') return;
    }
  }

  /** Never rejects: the attempt asks again, and the next heartbeat tells if it is to be abandoned. */
  async askPermits(permits: PermitRequest, signal: AbortSignal): Promise<PermitReply> {
    this.callsServices = true;
    const reply = await this.call({ state: 'ATTEMPT_STATE_RUNNING', permits }, signal).catch(() => undefined);
    return reply?.permits ?? NO_PERMITS;
  }

  /** Reports how the attempt ended, and says whether it is certain that its files will never be read. */
  async conclude(outcome: TaskOutcome, signal: AbortSignal): Promise<{ unwanted: boolean }> {
    const report: Report = outcome.ok
      ? { state: 'ATTEMPT_STATE_SUCCEEDED', result: { tallies: {}, ...outcome.result } }
      : { state: 'ATTEMPT_STATE_FAILED', failure: outcome.failure };
    let tries = 0;
    const verdict = await this.link.persist(() => {
      tries += 1;
      return this.send(report, signal);
    }, signal);
    // An earlier try may have been accepted and only its answer lost, with the job moving on since.
    return { unwanted: verdict === 'VERDICT_ABANDON' && tries === 1 };
  }

  private async send(report: Report, signal: AbortSignal): Promise<Verdict> {
    const log = this.log.unsent();
    try {
      const { verdict } = await this.call({ ...report, log }, signal);
      this.log.confirm(log);
      return verdict;
    } catch (error) {
      const disowned = error instanceof RpcError && ['NOT_FOUND', 'FAILED_PRECONDITION'].includes(error.status);
      if (disowned) return 'VERDICT_ABANDON';
      throw error;
    }
  }

  private call(report: Report, signal: AbortSignal): Promise<ReportMapTaskResponse> {
    const { workerId, jobId, attemptId } = this.task;
    const request = { workerId, jobId, attemptId, ...report };
    return 'splits' in this.task
      ? this.coordinator.reportMapTask(request, signal)
      : this.coordinator.reportReduceTask(request, signal);
  }
}
