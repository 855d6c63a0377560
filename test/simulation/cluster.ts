// Coordinators, workers and clients in one simulated world.
import type { JobSpec } from '../../services/lib/job/spec.js';
import { FakeBucket } from './fake-bucket.js';
import { FakeDisk } from './fake-disk.js';
import { FakeStorage } from './fake-storage.js';
import { Host } from './host.js';
import { Invariants } from './invariants.js';
import { outputOf, prepare, type JobModel } from './model-job.js';
import { ModelWorker, type Conduct, type Task } from './model-worker.js';
import { Network } from './network.js';
import { Process, type World } from './world.js';

const LEASES_TO_FINISH = 60;

export interface ClusterOptions {
  leaseMs: number;
  singleJob: boolean;
  compactAfterBytes: number;
  movesByCopy: boolean;
  /** A leader and a standby on a bucket, in place of one coordinator on a disk. */
  stateInS3?: boolean;
}

export interface SimulatedJob {
  model: JobModel;
  spec: JobSpec;
  /** Once its submission is acknowledged. */
  jobId?: string;
  /** Any other ending than success is a violation. */
  mayEndAs: Set<string>;
}

export class Cluster {
  readonly disk = new FakeDisk();
  readonly storage: FakeStorage;
  readonly bucket?: FakeBucket;
  /** How many times too fast the standbys' clocks run. */
  haste = 1;
  readonly network = new Network(this);
  readonly invariants = new Invariants(this);
  readonly workers: ModelWorker[] = [];
  readonly jobs: SimulatedJob[] = [];
  /** Those that were alive when the last one started. */
  hosts: Host[] = [];
  conductOf: (task: Task, worker: ModelWorker) => Conduct = () => this.healthyConduct();
  /** Called before each disk or storage step of a coordinator, which it may kill, freeze or fail. */
  beforeStep: (host: Host, device: 'disk' | 'storage', step: string) => void = () => {};
  /** The coordinator's own, if unset. */
  newJobId?: () => string = () => `j${++this.jobIds}`;
  private readonly client: Process;
  private hostsStarted = 0;
  private jobIds = 0;

  constructor(
    readonly world: World,
    readonly options: ClusterOptions,
  ) {
    this.storage = new FakeStorage(options);
    if (options.stateInS3) this.bucket = new FakeBucket(world);
    this.client = new Process(world, 'client');
    world.afterEachEvent = () => this.invariants.afterEvent();
    this.keepCoordinatorUp();
  }

  /** The one that leads, or is about to. */
  get host() {
    return (this.bucket && this.invariants.latestOwner) ?? this.hosts[this.hosts.length - 1];
  }

  get liveWorkers() {
    return this.workers.filter(({ alive }) => alive);
  }

  healthyConduct(): Conduct {
    return { ms: this.world.between(10, this.options.leaseMs / 2) };
  }

  startHost() {
    this.hosts = this.hosts.filter(({ alive }) => alive);
    this.hosts.push(new Host(this, ++this.hostsStarted));
  }

  /** Kills every coordinator, and loses what they had not synced. */
  cutPower() {
    for (const host of this.hosts) host.kill();
    this.disk.cutPower(this.world.random);
  }

  addWorker(slots = 1) {
    this.workers.push(new ModelWorker(this, `w${this.workers.length + 1}`, slots));
    return this.workers[this.workers.length - 1];
  }

  submit(model: JobModel) {
    const job: SimulatedJob = { model, spec: prepare(model, this.storage), mayEndAs: new Set(['succeeded']) };
    this.jobs.push(job);
    const send = () =>
      this.network.call(this.client, {
        what: `submit ${model.name}`,
        timeoutMs: this.options.leaseMs,
        invoke: async (coordinator, _, host) => {
          const jobId = await coordinator.submit(job.spec, model.name);
          if (host.alive) job.jobId ??= jobId;
          this.world.check(!host.alive || jobId === job.jobId, 'one-job-per-request', `${jobId} and ${job.jobId}`);
          return jobId;
        },
        done: (jobId) => jobId ?? this.client.clock.after(20, send),
      });
    this.client.clock.after(50, send);
    return job;
  }

  cancel(job: SimulatedJob) {
    const { jobId } = job;
    if (jobId === undefined) return;
    job.mayEndAs.add('cancelled');
    this.network.call(this.client, {
      what: `cancel ${jobId}`,
      timeoutMs: this.options.leaseMs,
      invoke: (coordinator, signal) => coordinator.cancelJob({ jobId }, signal),
      done: (reply) => reply?.job?.state === 'JOB_STATE_CANCELLED' && job.mayEndAs.delete('succeeded'),
    });
  }

  jobNamed(name: string) {
    return this.jobs.find(({ model }) => model.name === name)!;
  }

  /** The newest coordinator's record of a job. */
  recordOf({ jobId }: SimulatedJob) {
    return this.host.state?.jobs.get(jobId!);
  }

  async until(what: string, done: () => unknown) {
    const limitMs = LEASES_TO_FINISH * this.options.leaseMs;
    this.world.check(await this.world.runUntil(done, limitMs), 'makes-progress', `still waiting for ${what}`);
    await this.pass(0);
  }

  async pass(ms: number) {
    await this.world.runUntil(() => false, ms);
  }

  /** Runs until every job has ended, and checks how each did, and that a restart would find the same. */
  async finish() {
    const { world, invariants } = this;
    const phaseOf = (job: SimulatedJob) => this.recordOf(job)?.phase;
    const isSettled = (job: SimulatedJob, phase = phaseOf(job)) => phase?.name === 'ended' && phase.released;
    const isQuiet = () => this.host.alive && !this.host.coordinator?.['driver']['ledger'].writeInFlight;
    await this.until('the jobs to end', () => this.jobs.every((job) => isSettled(job)) && isQuiet());

    const live = this.host;
    this.cutPower();
    this.startHost();
    await this.until('a restart', () => this.host !== live && this.host.coordinator);
    invariants.checkReplay(live.state!, this.host.state!);
    for (const job of this.jobs) {
      const { phase, staging } = this.recordOf(job)!;
      const ending = phase.name === 'ended' ? phase.ending : undefined;
      const how = () => `${job.model.name} ended as ${JSON.stringify(ending)}`;
      world.check(job.mayEndAs.has(ending!.outcome), 'ends-as-it-should', how);
      world.check(invariants.isPublished(job) === (ending?.outcome === 'succeeded'), 'result-iff-success', how);
      world.check(!this.storage.folders.has(staging), 'nothing-left-behind', `${staging} is still there`);
      world.count(`job ${ending?.outcome}`, outputOf(job.model));
    }
    await this.pass(0);
  }

  /** As a service manager would. */
  private keepCoordinatorUp() {
    const isShort = this.bucket ? this.hosts.filter(({ alive }) => alive).length < 2 : !this.host?.alive;
    if (isShort) this.startHost();
    this.world.after(this.world.between(50, this.options.leaseMs / 2), () => this.keepCoordinatorUp());
  }
}
