// A worker that speaks the real protocol, and runs the model job on a disk of its own.
import { crc32 } from 'node:zlib';
import { failure, type Failure } from '../../services/lib/job/failure.js';
import type { PassPlan, TaskOutcome, TaskResult } from '../../services/lib/job/spec.js';
import type { RpcError } from '../../services/lib/rpc/api.js';
import type * as mr from '../../services/lib/rpc/generated/mr/v1/mr.js';
import type { Cluster } from './cluster.js';
import { ROW_BYTES } from './model-graph.js';
import { decode, encode, folderOf, mapCounters, partitionOf, RECORD_BYTES, transform } from './model-job.js';
import { runStage } from './model-stage.js';
import { Process } from './world.js';

export type Task = mr.MapTask | mr.ReduceTask;

/** How one attempt goes. */
export interface Conduct {
  ms: number;
  hangs?: boolean;
  /** Sends no heartbeat. */
  mute?: boolean;
  fails?: Failure;
}

export const isMap = (task: Task): task is mr.MapTask => 'splits' in task;
export const keyOf = ({ jobId, attemptId }: { jobId: string; attemptId: number }) => `${jobId}/${attemptId}`;

export class ModelWorker extends Process {
  readonly segments = new Map<string, mr.Holding & { partitions: number[][] }>();
  readonly running = new Set<Task>();
  private requests = 0;
  private draining = false;

  constructor(
    private readonly cluster: Cluster,
    name: string,
    private readonly slots: number,
  ) {
    super(cluster.world, name);
    this.standBy();
    for (let slot = 0; slot < slots; slot++) this.ask(true);
  }

  /** Its disk goes with it. */
  kill({ silently = false } = {}) {
    this.alive = false;
    if (!silently) this.cluster.network.hangUp(this);
  }

  drain() {
    this.draining = true;
    this.clock.after(this.cluster.options.leaseMs / 2, () =>
      this.get(true, { standby: { holdings: [], leaving: true } }, () => this.kill()),
    );
  }

  private get(
    wantsMap: boolean,
    more: Partial<mr.GetMapTaskRequest>,
    done: (reply?: Partial<mr.GetMapTaskResponse> | mr.GetReduceTaskResponse) => void,
  ) {
    const { network, options, invariants } = this.cluster;
    const worker = { address: this.name, slots: this.slots, pluginDigest: '', pluginShapeJson: '', planVersion: 2 };
    const request = { workerId: this.name, waitMs: 2 * options.leaseMs, requestId: '', worker, ...more };
    network.call(this, {
      what: more.standby ? 'standby' : `get ${wantsMap ? 'map' : 'reduce'}`,
      timeoutMs: 3 * options.leaseMs,
      invoke: async (coordinator, signal, host) => {
        const reply = await (wantsMap
          ? coordinator.getMapTask(request, signal)
          : coordinator.getReduceTask(request, signal));
        if (host.alive) invariants.instructed(request.requestId, reply);
        return reply;
      },
      done: (reply) => (reply?.instruction === 'INSTRUCTION_SHUT_DOWN' ? this.kill() : done(reply)),
    });
  }

  private standBy() {
    const holdings = [...this.segments.values()].map(({ jobId, pass }) => ({ jobId, pass }));
    this.get(true, { standby: { holdings } }, (reply) => {
      for (const { jobId, pass } of (reply as mr.GetMapTaskResponse | undefined)?.release ?? []) {
        for (const [key, held] of this.segments)
          if (held.jobId === jobId && held.pass === pass) this.segments.delete(key);
      }
      this.standBy();
    });
  }

  private ask(wantsMap: boolean, requestId = `${this.name}#${++this.requests}`) {
    if (this.draining) return;
    this.get(wantsMap, { requestId }, (reply) => {
      if (reply === undefined) this.ask(wantsMap, requestId);
      else if (reply.task) this.runAttempt(reply.task);
      else this.ask(wantsMap !== (reply.instruction === 'INSTRUCTION_ASK_OTHER'));
    });
  }

  private runAttempt(task: Task) {
    const plan = JSON.parse(task.planJson) as PassPlan;
    const { ms, hangs, mute, fails } = this.cluster.conductOf(task, this);
    const fetched = isMap(task) ? [] : this.fetch(task);
    const startMs = this.world.nowMs;
    const free = () => this.running.delete(task) && this.ask(isMap(task));
    this.running.add(task);

    const conclude = (outcome: TaskOutcome) => {
      stopWork();
      stopBeating();
      const news = outcome.ok
        ? ({ state: 'ATTEMPT_STATE_SUCCEEDED', result: outcome.result } as const)
        : ({ state: 'ATTEMPT_STATE_FAILED', failure: outcome.failure } as const);
      const send = () =>
        this.report(task, news, (verdict) => {
          if (verdict === undefined) return send();
          if (verdict === 'VERDICT_ABANDON') this.discard(task, plan);
          free();
        });
      send();
    };
    const beat = () => {
      if (mute) return;
      if (this.draining) return conclude({ ok: false, failure: failure('drained', 'shutting down') });
      const ticks = hangs ? 0 : this.world.nowMs - startMs;
      const progress = { ticks, fraction: ticks / ms, activity: 'the model' };
      stopBeating = this.clock.after(0.4 * task.leaseMs, beat);
      this.report(task, { state: 'ATTEMPT_STATE_RUNNING', progress }, (verdict) => {
        if (verdict !== 'VERDICT_ABANDON') return;
        stopWork();
        stopBeating();
        free();
      });
    };
    let stopBeating = this.clock.after(0.4 * task.leaseMs, beat);
    const stopWork = this.clock.after(ms, () => {
      const cause = Array.isArray(fetched) ? fails : fetched;
      if (cause) conclude({ ok: false, failure: cause });
      else if (!hangs) conclude(this.execute(task, plan, fetched as number[]));
    });
  }

  private report(
    task: Task,
    news: Pick<mr.ReportMapTaskRequest, 'state' | 'progress' | 'result' | 'failure'>,
    done: (verdict?: mr.Verdict) => void,
  ) {
    const { network, invariants } = this.cluster;
    const request = { workerId: this.name, jobId: task.jobId, attemptId: task.attemptId, ...news };
    network.call(this, {
      what: `${news.state} ${keyOf(task)} ${news.failure?.code ?? ''}`,
      timeoutMs: task.leaseMs / 2,
      invoke: async (coordinator, _, host) => {
        const judge = invariants.reporting(host, task);
        const { verdict } = await (isMap(task)
          ? coordinator.reportMapTask(request)
          : coordinator.reportReduceTask(request));
        if (host.alive) judge(verdict);
        return verdict;
      },
      // A coordinator that has been replaced may not know the attempt, so that answer destroys nothing.
      done: (verdict, error) => done((error as RpcError)?.status === 'NOT_FOUND' ? 'VERDICT_UNSPECIFIED' : verdict),
    });
  }

  private fetch({ jobId, index, segments }: mr.ReduceTask): number[] | Failure {
    const { workers, network } = this.cluster;
    const records: number[] = [];
    for (const { workerId, address, attemptIds, share } of segments) {
      const { firstPartition: first, partitions: count } = share ?? { firstPartition: index, partitions: 1 };
      const peer = workers.find(({ name }) => name === address);
      if (!peer?.alive || peer.frozen || !network.reaches(address, this.name)) {
        return failure('worker-unreachable', `cannot reach ${address}`, { workerId });
      }
      const mapAttempts = attemptIds.filter((attemptId) => !peer.segments.has(keyOf({ jobId, attemptId })));
      if (mapAttempts.length > 0) return failure('segment-lost', `${address} lacks ${mapAttempts}`, { mapAttempts });
      records.push(
        ...attemptIds.flatMap((attemptId) =>
          peer.segments
            .get(keyOf({ jobId, attemptId }))!
            .partitions.slice(first, first + count)
            .flat(),
        ),
      );
    }
    return records.sort((a, b) => a - b);
  }

  private execute(task: Task, plan: PassPlan, fetched: number[]): TaskOutcome {
    const { storage, world } = this.cluster;
    const model = this.cluster.jobNamed(plan.params.model).model;
    const result: TaskResult = { counters: {}, outputs: [], digest: '', badRecords: 0, boundaries: [], hotKeys: [] };
    const gone: TaskOutcome = { ok: false, failure: failure('path-unreachable', 'a staged file or folder is gone') };
    const write = (records: number[]): TaskOutcome => {
      if (!storage.folders.has(plan.staging)) return gone;
      const staged = `${task.attemptId}-0`;
      storage.put(`${plan.staging}/${staged}`, encode(records));
      const name = `${folderOf(model)}mr-out-${task.index}`;
      result.outputs.push({ name, staged, bytes: records.length * RECORD_BYTES, checksum: '' });
      return { ok: true, result };
    };
    const read = ({ location }: { location: string }) => decode(String(storage.files.get(location)!.contents));
    const needed = [...(isMap(task) ? task.splits : []), ...Object.values(plan.broadcasts).flat()];
    if (needed.some(({ location }) => !storage.files.has(location))) return gone;
    if (model.graph) {
      if (!storage.folders.has(plan.staging)) return gone;
      const records = isMap(task) ? task.splits.flatMap(read) : fetched;
      const { files, partitions, partitionSizes } = runStage(world, model, plan, records, (node) =>
        plan.broadcasts[node].flatMap(read),
      );
      const outputs = files.map(({ node, folder, records }, place) => {
        const staged = `${task.attemptId}-${place}`;
        storage.put(`${plan.staging}/${staged}`, encode(records, ROW_BYTES));
        return {
          name: `${folder}/mr-out-${task.index}`,
          staged,
          node,
          bytes: records.length * ROW_BYTES,
          checksum: '',
        };
      });
      if (partitions.length > 0) this.segments.set(keyOf(task), { jobId: task.jobId, pass: task.pass, partitions });
      return { ok: true, result: { ...result, outputs, digest: String(crc32(partitions.join('|'))), partitionSizes } };
    }
    if (!isMap(task)) {
      result.counters.reduced = fetched.length;
      return write(fetched);
    }
    if (task.sample) {
      // Every attempt chooses other boundaries, and its counters must be dropped.
      const edges = Array.from({ length: plan.reducers - 1 }, () => world.between(0, 12)).sort((a, b) => a - b);
      return { ok: true, result: { ...result, counters: { mapped: 1 }, boundaries: edges.map(String) } };
    }
    const records = task.splits.flatMap(read).map(transform);
    result.counters = mapCounters(model, plan, task.index, records.length);
    if (plan.reducers === 0) return write(records);
    const partitions: number[][] = Array.from({ length: plan.reducers }, () => []);
    for (const record of records) {
      partitions[model.random ? world.between(0, plan.reducers - 1) : partitionOf(record, plan)].push(record);
    }
    this.segments.set(keyOf(task), { jobId: task.jobId, pass: task.pass, partitions });
    return { ok: true, result: { ...result, digest: partitions.join('|') } };
  }

  /** It takes "abandon" at its word, so one that is given wrongly loses data. */
  private discard(task: Task, plan: PassPlan) {
    this.segments.delete(keyOf(task));
    for (let place = 0; this.cluster.storage.files.delete(`${plan.staging}/${task.attemptId}-${place}`);) place++;
  }
}
