import { formatFailure, MillraceError } from '../lib/job/failure.js';
import type { JobSpec } from '../lib/job/spec.js';
import { RpcError, type CoordinatorApi, type JobApi } from '../lib/rpc/api.js';
import type * as api from '../lib/rpc/generated/mr/v1/jobs.js';
import type * as mr from '../lib/rpc/generated/mr/v1/mr.js';
import { storage as realStorage } from '../lib/storage/index.js';
import type { Storage } from '../lib/storage/storage.js';
import { systemClock, type Clock } from './clock.js';
import { Driver, type DriverOptions } from './driver.js';
import { Finisher } from './finisher.js';
import { newJobId } from './job-id.js';
import type { Publisher } from './output/publisher.js';
import { PermitDesk } from './permit-desk.js';
import { Polls } from './polls.js';
import { invalid, readId, readNews, readPermits } from './requests.js';
import { Keeper } from './reuse/keeper.js';
import type { Amendment } from './scheduler/facts.js';
import { isSettled, newestJob, tasksOf } from './scheduler/queries.js';
import type { CallKind, Job } from './scheduler/state.js';
import { Standbys } from './standbys.js';
import { Sweeper } from './sweeper.js';
import { hasFinished, jobView, lossesOf, taskPage, workerViews } from './views.js';
import { watchJob } from './watch.js';

const VERDICTS = { continue: 'VERDICT_CONTINUE', accepted: 'VERDICT_ACCEPTED', abandon: 'VERDICT_ABANDON' } as const;

export interface CoordinatorOptions extends Omit<DriverOptions, 'clock'> {
  publisher: Publisher;
  /** Of the jobs' staging folders and caches. */
  storage?: Storage;
  clock?: Clock;
  newJobId?: () => string;
}

/** Answers workers and clients. No answer leaves before the facts behind it are in the journal, but see `mayOffer`. */
export class Coordinator implements CoordinatorApi, JobApi {
  /** Resolves if the coordinator stops by itself: its journal failed, or another coordinator took over. */
  readonly crashed: Promise<Error>;
  private readonly driver: Driver;
  private readonly polls: Polls;
  private readonly finisher: Finisher;
  private readonly sweeper: Sweeper;
  private readonly keeper: Keeper;
  private readonly permits: PermitDesk;
  /** Submissions that are still claiming their output, by request id. */
  private readonly submitting = new Map<string, Promise<string>>();

  /** Replays the journal, and carries on with whatever it left unfinished. */
  static async start(options: CoordinatorOptions): Promise<Coordinator> {
    return new Coordinator(options);
  }

  private constructor(private readonly options: CoordinatorOptions) {
    this.driver = new Driver({ ...options, clock: options.clock ?? systemClock });
    this.crashed = this.driver.crashed;
    const { storage = realStorage, publisher, singleJob, log } = options;
    const standbys = new Standbys(this.driver);
    this.keeper = new Keeper(this.driver.state, storage, log);
    this.permits = new PermitDesk(this.driver.state);
    for (const job of this.driver.state.runningJobs) this.keeper.resume(job);
    this.polls = new Polls(this.driver, standbys, this.keeper, singleJob);
    this.sweeper = new Sweeper(this.driver, storage);
    this.finisher = new Finisher(this.driver, publisher, !singleJob, (job) =>
      this.keeper.end(job, (folder) => standbys.collect(job, folder)),
    );
    for (const observer of [standbys, this.polls, this.sweeper, this.keeper, this.finisher])
      this.driver.observe(observer);
    if (options.singleJob) this.expectFormerWorkers();
  }

  /** Throws a `MillraceError` if the output cannot be claimed. An empty `requestId` matches no earlier one. */
  async submit(spec: JobSpec, requestId: string): Promise<string> {
    if (requestId === '') return this.claimAndSubmit(spec, requestId);
    const earlier = [...this.driver.state.jobs.values()].find((job) => job.requestId === requestId);
    if (earlier) return this.driver.durable(earlier.id);
    if (!this.submitting.has(requestId)) {
      const submission = this.claimAndSubmit(spec, requestId).finally(() => this.submitting.delete(requestId));
      this.submitting.set(requestId, submission);
    }
    return this.submitting.get(requestId)!;
  }

  specOf(jobId: string): JobSpec {
    return this.jobOf(jobId).spec;
  }

  amend(jobId: string, amendment: Amendment): Promise<void> {
    this.driver.handle({ type: 'amend', job: this.jobOf(jobId), amendment });
    return this.driver.durable();
  }

  /** Resolves once the job's staging folder is gone too. If the coordinator stops first, it never settles. */
  async whenEnded(jobId: string): Promise<api.Job> {
    const job = this.jobOf(jobId);
    await this.driver.until(() => isSettled(job));
    return this.driver.durable(this.viewOf(job)).catch(() => new Promise<never>(() => {}));
  }

  /** Fails if another coordinator has taken over, as that one may run jobs that this one has never heard of. */
  async isUnfinished(jobId: string): Promise<boolean> {
    const phase = this.driver.state.jobs.get(jobId)?.phase;
    await this.driver.durable();
    await this.driver.assertOwner();
    return phase !== undefined && phase.name !== 'ended';
  }

  /** For a worker that is known to have restarted. Its segments stay, and nothing is held against its tasks. */
  requeueAttemptsOf(workerId: string): void {
    this.driver.handle({ type: 'worker-restarted', workerId });
  }

  loseSegments(jobId: string, attemptIds: readonly number[]): void {
    this.driver.handle({ type: 'segments-missing', job: this.jobOf(jobId), attemptIds });
  }

  dismissWorkers(): Promise<void> {
    return this.polls.dismissWorkers();
  }

  /** The digests of the plugins and side files that tasks may still ask for. */
  blobsInUse(): Set<string> {
    const shipped = [...this.driver.state.runningJobs].flatMap(({ spec }) => [
      spec.plugin,
      ...Object.values(spec.files),
    ]);
    return new Set(shipped.flatMap((file) => file?.digest ?? []));
  }

  /** Stops answering and journaling at once. Resolves when the journal and the outputs are no longer being written. */
  async stop(): Promise<void> {
    await this.driver.stop();
    await Promise.all([this.finisher.idle(), this.sweeper.idle()]);
    await this.keeper.close();
  }

  getMapTask(request: mr.GetMapTaskRequest, signal?: AbortSignal): Promise<mr.GetMapTaskResponse> {
    return this.polls.getMapTask(request, signal);
  }

  getReduceTask(request: mr.GetReduceTaskRequest, signal?: AbortSignal): Promise<mr.GetReduceTaskResponse> {
    return this.polls.getReduceTask(request, signal);
  }

  reportMapTask(request: mr.ReportMapTaskRequest): Promise<mr.ReportMapTaskResponse> {
    return this.report('map', request);
  }

  reportReduceTask(request: mr.ReportReduceTaskRequest): Promise<mr.ReportReduceTaskResponse> {
    return this.report('reduce', request);
  }

  async isFinish({ stage: typed, jobId }: mr.IsFinishRequest): Promise<mr.IsFinishResponse> {
    const stage = typed.toLowerCase();
    if (stage !== 'map' && stage !== 'reduce' && stage !== 'all')
      throw invalid('stage must be "map", "reduce" or "all"');
    return this.driver.durable({ finish: !this.hasNoNewest(jobId) && hasFinished(this.jobOf(jobId), stage) });
  }

  readonly listJobs: JobApi['listJobs'] = async () =>
    this.driver.durable({ jobs: [...this.driver.state.jobs.values()].reverse().map((job) => this.viewOf(job, [])) });

  async getJob({ jobId }: api.GetJobRequest): Promise<api.GetJobResponse> {
    return this.driver.durable({ job: this.viewOf(this.jobOf(jobId)) });
  }

  async listTasks(request: api.ListTasksRequest): Promise<api.ListTasksResponse> {
    if (this.hasNoNewest(request.jobId)) return this.driver.durable({ tasks: [], nextPageToken: '' });
    return this.driver.durable(taskPage(this.jobOf(request.jobId), request, this.driver.clock.now()));
  }

  readonly listWorkers: JobApi['listWorkers'] = async () =>
    this.driver.durable({
      workers: workerViews(this.driver.state),
      losses: lossesOf(this.driver.state, this.driver.notices),
    });

  async getLogs({ jobId, attemptId }: api.GetLogsRequest): Promise<api.GetLogsResponse> {
    const job = this.jobOf(jobId);
    if (attemptId >= job.nextAttemptId) throw new RpcError('NOT_FOUND', `job ${job.id} has no attempt ${attemptId}`);
    return this.driver.durable({ logs: this.driver.logs.read(job.id, attemptId) });
  }

  async submitJob({ requestId, specJson }: api.SubmitJobRequest): Promise<api.SubmitJobResponse> {
    if (this.options.singleJob) {
      const advice = 'start it as "mr coordinator --state DIR", with no inputs, to submit jobs';
      throw new RpcError('FAILED_PRECONDITION', `this coordinator serves one job: ${advice}`);
    }
    const { parseSpec } = await import('./spec-schema.js');
    try {
      return { jobId: await this.submit(parseSpec(specJson), readId('request_id', requestId, { optional: true })) };
    } catch (error) {
      throw error instanceof MillraceError ? new RpcError('FAILED_PRECONDITION', formatFailure(error.failure)) : error;
    }
  }

  async *watchJob({ jobId }: api.WatchJobRequest, signal?: AbortSignal): AsyncGenerator<api.WatchJobResponse> {
    const job = this.jobOf(jobId);
    for await (const view of watchJob(this.driver, job, signal)) yield { job: view };
  }

  async cancelJob({ jobId }: api.CancelJobRequest, signal?: AbortSignal): Promise<api.CancelJobResponse> {
    const job = this.jobOf(readId('job_id', jobId));
    this.driver.handle({ type: 'cancel', job });
    if (job.phase.name === 'ended' || job.failing) await this.driver.until(() => isSettled(job), { signal });
    return this.driver.durable({ job: this.viewOf(job) });
  }

  private async claimAndSubmit(spec: JobSpec, requestId: string): Promise<string> {
    const { publisher, newJobId: nextId = newJobId } = this.options;
    let jobId = nextId();
    while (this.driver.state.jobs.has(jobId)) jobId = nextId();
    await this.driver.assertOwner();
    await publisher.claim(jobId, spec);
    try {
      const staging = publisher.stagingOf(jobId, spec.output);
      this.driver.handle({
        type: 'submit',
        jobId,
        requestId,
        staging,
        ...(await this.keeper.begin(jobId, spec, staging)),
      });
    } catch (error) {
      await this.keeper.release(jobId);
      await publisher.release(jobId, spec.output);
      throw error;
    }
    return this.driver.durable(jobId);
  }

  private async report(kind: CallKind, request: mr.ReportMapTaskRequest): Promise<mr.ReportMapTaskResponse> {
    const { attemptId, log } = request;
    const news = readNews(request);
    const permits = request.permits && readPermits(request.permits);
    const workerId = readId('worker_id', request.workerId);
    const job = this.jobOf(request.jobId);
    const attempt = job.attempts.get(attemptId);
    const { verdict } = this.driver.handle({ type: 'report', job, kind, workerId, attemptId, news });
    if (attempt && log) this.driver.addLog(attempt, log);
    // Permits are times, which a wait for the journal would spoil. No fact follows from them.
    if (permits && verdict === 'continue') {
      return { verdict: VERDICTS.continue, permits: this.permits.allot(attempt!, permits) };
    }
    if (attempt && verdict === 'accepted') this.permits.release(attempt);
    if (attempt && request.progress && !request.progress.callsServices) this.permits.holdsNothing(attempt);
    return this.driver.durable({ verdict: VERDICTS[verdict!] });
  }

  /** A restart may finish the job before its workers have reconnected. They are still owed their goodbye. */
  private expectFormerWorkers(): void {
    const pass = newestJob(this.driver.state)?.passes.at(-1);
    const former = pass ? tasksOf(pass).flatMap(({ history }) => history.at(-1)?.workerId ?? []) : [];
    for (const workerId of new Set(former)) this.driver.handle({ type: 'greet', workerId, waitMs: 0 });
  }

  private viewOf(job: Job, notices = this.driver.notices.of(job.id)): api.Job {
    return jobView(job, notices, this.permits.liveTallies(job));
  }

  private hasNoNewest(jobId: string): boolean {
    return jobId === '' && this.driver.state.jobs.size === 0;
  }

  /** An empty id means the newest job. */
  private jobOf(jobId: string): Job {
    this.driver.assertRunning();
    const job = jobId === '' ? newestJob(this.driver.state) : this.driver.state.jobs.get(readId('job_id', jobId));
    if (job) return job;
    throw new RpcError('NOT_FOUND', jobId === '' ? 'no job has been submitted' : `there is no job ${jobId}`);
  }
}
