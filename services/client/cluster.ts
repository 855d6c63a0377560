import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { MillraceError } from '../lib/job/failure.js';
import { silentLog, type Log } from '../lib/job/log.js';
import { RpcError, STANDING_BY, TlsMistake } from '../lib/rpc/api.js';
import { connect, uploadBlob, type Connection } from '../lib/rpc/client.js';
import type { Task, Worker } from '../lib/rpc/generated/mr/v1/jobs.js';
import { hasEnded, statusOf, type AttemptLog, type JobStatus } from './job-status.js';
import type { ClusterOptions } from './options.js';
import type { PreparedJob } from './prepare.js';

const RETRY_MS = 200;
const CALL_TIMEOUT_MS = 15_000;
/** A coordinator that has never answered is more likely a wrong address than a restart. */
const FIRST_CONTACT_PATIENCE_MS = 3000;
/** A standby has answered, and may be about to take over. */
const TAKEOVER_PATIENCE_MS = 10_000;
const RESTART_PATIENCE_MS = 5 * 60_000;

export interface ConnectOptions extends ClusterOptions {
  signal?: AbortSignal;
  log?: Log;
}

/** A coordinator elsewhere. Every call is safe to repeat, and is repeated until the coordinator is back. */
export class Cluster {
  private readonly connection: Connection;
  private hasAnswered = false;
  private silentSinceMs: number | undefined;

  constructor(private readonly options: ConnectOptions) {
    const { coordinator, token = process.env.MR_TOKEN || undefined, tls } = options;
    this.connection = connect(coordinator, { token, tls, insecure: false });
  }

  close(): void {
    this.connection.close();
  }

  /** The coordinator's `--cache`, if it has one. */
  async defaultCache(): Promise<string | undefined> {
    const fromOlderRelease = (error: unknown): { cache: string } => {
      if (error instanceof RpcError && error.status === 'UNIMPLEMENTED') return { cache: '' };
      throw error;
    };
    const { cache } = await this.call((signal) => this.connection.jobs.getDefaults({}, signal).catch(fromOlderRelease));
    return cache || undefined;
  }

  async submit({ spec, paths }: PreparedJob): Promise<string> {
    const { jobs, blobs } = this.connection;
    const request = { requestId: randomUUID(), specJson: JSON.stringify(spec) };
    // The coordinator has to answer this promptly. An upload may rightly take long, so that has no deadline.
    await this.call((signal) => blobs.hasBlob({ digest: spec.plugin!.digest }, signal));
    for (const [digest, path] of paths) await this.call(() => uploadBlob(blobs, path, digest, this.options.signal));
    // Not abandoned when the signal aborts: the job may exist by then, and only the reply says what to cancel.
    return (await this.call(() => jobs.submitJob(request, AbortSignal.timeout(CALL_TIMEOUT_MS)))).jobId;
  }

  /** Yields the job now and as it changes, up to its final state. */
  async *watch(jobId: string): AsyncGenerator<JobStatus, void> {
    for (;;) {
      try {
        for await (const { job } of this.connection.jobs.watchJob({ jobId }, this.options.signal)) {
          this.noteAnswer();
          const status = statusOf(job!);
          // An empty id means the newest job, which must stay the same one after a reconnection.
          jobId = status.job;
          yield status;
          if (hasEnded(status)) return;
        }
        throw new RpcError('UNAVAILABLE', 'the coordinator stopped');
      } catch (error) {
        await this.waitOrThrow(error);
      }
    }
  }

  async cancel(jobId: string): Promise<JobStatus> {
    return statusOf((await this.call((signal) => this.connection.jobs.cancelJob({ jobId }, signal))).job!);
  }

  async status(jobId: string): Promise<JobStatus> {
    return statusOf((await this.call((signal) => this.connection.jobs.getJob({ jobId }, signal))).job!);
  }

  /** How many finished tasks the job took over from a failed run. */
  async restoredTasks(jobId: string): Promise<number> {
    return (await this.call((signal) => this.connection.jobs.getJob({ jobId }, signal))).job!.restoredTasks ?? 0;
  }

  async jobs(): Promise<JobStatus[]> {
    return (await this.call((signal) => this.connection.jobs.listJobs({}, signal))).jobs.map(statusOf);
  }

  async workers(): Promise<Worker[]> {
    return (await this.call((signal) => this.connection.jobs.listWorkers({}, signal))).workers;
  }

  async tasks(jobId: string): Promise<Task[]> {
    const tasks: Task[] = [];
    let pageToken = '';
    do {
      const page = await this.call((signal) =>
        this.connection.jobs.listTasks({ jobId, pageSize: 0, pageToken }, signal),
      );
      tasks.push(...page.tasks);
      pageToken = page.nextPageToken;
    } while (pageToken !== '');
    return tasks;
  }

  async logs(jobId: string, attemptId = 0): Promise<AttemptLog[]> {
    return (await this.call((signal) => this.connection.jobs.getLogs({ jobId, attemptId }, signal))).logs;
  }

  private async call<T>(send: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.options;
    for (;;) {
      const deadline = AbortSignal.timeout(CALL_TIMEOUT_MS);
      try {
        const response = await send(signal ? AbortSignal.any([signal, deadline]) : deadline);
        this.noteAnswer();
        return response;
      } catch (error) {
        const timedOut = (error as Error).name === 'TimeoutError' && !signal?.aborted;
        if (timedOut && !this.hasAnswered) throw this.unanswered('the call timed out');
        await this.waitOrThrow(timedOut ? new RpcError('DEADLINE_EXCEEDED', 'the call timed out') : error);
      }
    }
  }

  private noteAnswer(): void {
    if (this.hasAnswered && this.silentSinceMs !== undefined) this.options.log?.('info', 'reached the coordinator');
    this.hasAnswered = true;
    this.silentSinceMs = undefined;
  }

  private async waitOrThrow(error: unknown): Promise<void> {
    const { coordinator, signal, log = silentLog } = this.options;
    signal?.throwIfAborted();
    if (!(error instanceof RpcError)) throw error;
    if (error.status === 'UNAUTHENTICATED') {
      throw new MillraceError('refused', `the coordinator at ${coordinator} refused the token`, {
        hint: 'Set MR_TOKEN to the value that the coordinator has.',
      });
    }
    if (error instanceof TlsMistake && !this.hasAnswered) {
      throw new MillraceError('refused', error.message, { hint: error.hint });
    }
    if (!['UNAVAILABLE', 'CANCELLED', 'DEADLINE_EXCEEDED'].includes(error.status)) {
      throw new MillraceError('refused', error.message);
    }
    if (this.silentSinceMs === undefined && this.hasAnswered) {
      log('warn', `lost the coordinator at ${coordinator}; waiting for it to come back, or a standby to take over`);
    }
    this.silentSinceMs ??= Date.now();
    const firstMs = error.message.includes(STANDING_BY) ? TAKEOVER_PATIENCE_MS : FIRST_CONTACT_PATIENCE_MS;
    const patienceMs = this.hasAnswered ? RESTART_PATIENCE_MS : firstMs;
    if (Date.now() - this.silentSinceMs > patienceMs) throw this.unanswered(error.message);
    await sleep(RETRY_MS);
  }

  private unanswered(detail: string): MillraceError {
    const message = `no coordinator answers at ${this.options.coordinator}`;
    if (this.hasAnswered) {
      const hint = 'Its jobs go on when it is restarted; `mr status` then shows them.';
      return new MillraceError('worker-unreachable', message, { detail, hint });
    }
    if (detail.includes(STANDING_BY)) {
      const hint = 'Give --coordinator the addresses of all the coordinators, with commas between them.';
      return new MillraceError('refused', `no coordinator leads at ${this.options.coordinator}`, { detail, hint });
    }
    const hint = 'Check --coordinator, or start one with `mr coordinator --state DIR`.';
    return new MillraceError('refused', message, { detail, hint });
  }
}
