// A real coordinator on a simulated clock, journal and storage, driven one call at a time.
import { Coordinator } from '../../../services/coordinator/coordinator.js';
import { openJournal } from '../../../services/coordinator/journal/journal.js';
import { createPublisher } from '../../../services/coordinator/output/publisher.js';
import { failure, type Failure } from '../../../services/lib/job/failure.js';
import type { JobSpec, Settings, StepShape, TaskResult } from '../../../services/lib/job/spec.js';
import type * as mr from '../../../services/lib/rpc/generated/mr/v1/mr.js';
import { deafProbe, FakeDisk, type BeforeStep } from '../../simulation/fake-disk.js';
import { FakeStorage } from '../../simulation/fake-storage.js';
import { prepare, type JobModel } from '../../simulation/model-job.js';
import { isMap, type Task } from '../../simulation/model-worker.js';
import { modelJob } from '../../simulation/scenario.js';
import { Process, World } from '../../simulation/world.js';

export type JobOptions = Partial<JobModel> & { settings?: Partial<Settings>; step?: Partial<StepShape>; lab?: boolean };

const word = (constant: string) => constant.replace(/^(VERDICT|INSTRUCTION|JOB_STATE)_/, '').toLowerCase();

export class Rig {
  readonly world = new World(1);
  readonly process = new Process(this.world, 'coordinator');
  readonly storage = new FakeStorage();
  readonly disk = new FakeDisk();
  readonly logged: string[] = [];
  beforeDiskStep: BeforeStep = () => {};
  beforeStorageStep: BeforeStep = () => {};
  coordinator!: Coordinator;

  constructor(private readonly singleJob: boolean) {}

  /** Starts it, or restarts it from its journal. */
  async start() {
    await this.coordinator?.stop();
    const disk = this.disk.connect((step) => this.beforeDiskStep(step));
    const storage = this.storage.connect((step) => this.beforeStorageStep(step));
    this.coordinator = await Coordinator.start({
      journal: await openJournal('/state', { disk, probe: deafProbe, compactAfterBytes: 3000 }),
      publisher: createPublisher(storage, { claimant: { id: 'rig', advice: '' } }),
      storage,
      leaseMs: 10_000,
      singleJob: this.singleJob,
      log: (_, message) => this.logged.push(message),
      clock: this.process.clock,
    });
    return this;
  }

  spec({ settings, step, lab, ...model }: JobOptions = {}): JobSpec {
    const spec = prepare(modelJob({ files: 1, reducers: 1, stallMs: 120_000, ...model }), this.storage);
    Object.assign(spec.settings, settings);
    if (step) Object.assign(spec.shape!.steps[0], step);
    return lab ? { ...spec, plugin: undefined, shape: undefined } : spec;
  }

  submit(options?: JobOptions) {
    return this.coordinator.submit(this.spec(options), '');
  }

  /** Lets time pass. The given attempts send a heartbeat each second, with whatever `progress` says. */
  async advance(seconds: number, beating: Task[] = [], progress?: (second: number) => Partial<mr.Progress>) {
    for (let second = 1; second <= seconds; second++) {
      await this.pass(1000);
      for (const task of beating) await this.beat(task, progress?.(second));
    }
    await this.pass((seconds % 1) * 1000);
  }

  async pass(ms: number) {
    await this.world.runUntil(() => false, ms);
  }

  get(kind: 'map' | 'reduce', workerId: string, more: Partial<mr.GetMapTaskRequest> = {}, signal?: AbortSignal) {
    const worker = { address: `${workerId}:1`, slots: 1, pluginDigest: '', pluginShapeJson: '', planVersion: 2 };
    const request = { workerId, waitMs: 0, requestId: '', worker, ...more };
    const { coordinator } = this;
    return kind === 'map' ? coordinator.getMapTask(request, signal) : coordinator.getReduceTask(request, signal);
  }

  /** The task that the worker is given now, of either kind. */
  async poll(workerId: string, more?: Partial<mr.GetMapTaskRequest>): Promise<Task | undefined> {
    const { task, instruction } = await this.get('map', workerId, more);
    return instruction === 'INSTRUCTION_ASK_OTHER' ? (await this.get('reduce', workerId, more)).task : task;
  }

  async take(workerId: string, more?: Partial<mr.GetMapTaskRequest>) {
    const task = await this.poll(workerId, more);
    if (task === undefined) throw new Error(`${workerId} was given no task`);
    return task;
  }

  /** Opens the worker's standby call. Returns the function that breaks it. */
  standBy(workerId: string) {
    const call = new AbortController();
    const ended = this.get('map', workerId, { standby: { holdings: [] }, waitMs: 60_000 }, call.signal);
    return () => (call.abort(), ended);
  }

  async report(task: Task, news: Partial<mr.ReportMapTaskRequest>) {
    const { workerId, jobId, attemptId } = task;
    const request = { workerId, jobId, attemptId, state: 'ATTEMPT_STATE_SUCCEEDED' as const, ...news };
    const { coordinator } = this;
    return word(
      (await (isMap(task) ? coordinator.reportMapTask(request) : coordinator.reportReduceTask(request))).verdict,
    );
  }

  beat(task: Task, progress?: Partial<mr.Progress>) {
    return this.report(task, {
      state: 'ATTEMPT_STATE_RUNNING',
      progress: { ticks: 0, fraction: 0, activity: '', ...progress },
    });
  }

  /** Stages an output file, if the task is one that writes. */
  succeed(task: Task, given: Partial<TaskResult> = {}) {
    const { staging, reducers } = JSON.parse(task.planJson);
    const file = { name: `mr-out-${task.index}`, staged: `${task.attemptId}-0`, bytes: 1, checksum: '' };
    const writes = (!isMap(task) || reducers === 0) && this.storage.folders.has(staging);
    if (writes) this.storage.put(`${staging}/${file.staged}`, 'x');
    const empty = { counters: {}, digest: 'd', badRecords: 0, boundaries: [], hotKeys: [] };
    return this.report(task, { result: { ...empty, outputs: writes ? [file] : [], ...given } });
  }

  fail(task: Task, code = 'plugin-error', more: Partial<Failure> = {}) {
    return this.report(task, {
      state: 'ATTEMPT_STATE_FAILED',
      failure: { ...failure('plugin-error', code), code, ...more },
    });
  }

  /** Has one worker pass every task that it is given. */
  async runAll(resultOf: (task: Task) => Partial<TaskResult> = () => ({})) {
    for (let task; (task = await this.poll('w1'));) await this.succeed(task, resultOf(task));
  }

  async job(jobId = '') {
    await this.pass(0);
    const { job } = await this.coordinator.getJob({ jobId });
    return { ...job!, state: word(job!.state) };
  }
}

export const idle = ({ singleJob = false } = {}) => new Rig(singleJob).start();

export async function withJob(options: JobOptions & { singleJob?: boolean } = {}) {
  const rig = await idle(options);
  await rig.submit(options);
  return rig;
}

export const status = (call: Promise<unknown>) =>
  call.then(
    () => 'OK',
    (error) => error.status,
  );
