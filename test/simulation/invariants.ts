// What must hold after every event. Most of it is judged from outside: from replies, and from the output folder.
import { encodeSnapshot } from '../../services/coordinator/ledger.js';
import type { Job, State } from '../../services/coordinator/scheduler/state.js';
import type * as mr from '../../services/lib/rpc/generated/mr/v1/mr.js';
import type { Cluster, SimulatedJob } from './cluster.js';
import type { Host } from './host.js';
import { BYSTANDER, faultIn, KEPT, outputOf, replacedBy } from './model-job.js';
import { isMap, keyOf, type Task } from './model-worker.js';

const snapshotOf = (state: State) => Buffer.concat(encodeSnapshot(state));

export class Invariants {
  private readonly given = new Map<string, { task: Task; identity: string }>();
  private readonly accepted = new Map<string, Task>();
  /** The first coordinator that said so. */
  private readonly abandoned = new Map<string, Host>();
  private readonly published = new Map<SimulatedJob, string>();
  /** In the order in which they took the journal over. */
  private readonly owners: Host[] = [];
  private storageTouched = true;

  constructor(private readonly cluster: Cluster) {}

  get latestOwner() {
    return this.owners.at(-1);
  }

  touch() {
    this.storageTouched = true;
  }

  afterEvent() {
    for (const host of this.cluster.hosts) for (const job of host.state?.jobs.values() ?? []) this.checkBooks(job);
    if (this.storageTouched) for (const job of this.cluster.jobs) this.checkOutput(job);
    this.storageTouched = false;
  }

  recovered(host: Host) {
    this.owners.push(host);
    this.owners.sort((a, b) => a.epoch - b.epoch);
    if (host !== this.owners.at(-1)) return;
    for (const { task } of this.given.values()) this.checkKnown(host.state!, task);
    for (const { jobId } of this.cluster.jobs) {
      this.check(!jobId || host.state!.jobs.has(jobId), 'acknowledged-survives', `job ${jobId} is gone`);
    }
  }

  instructed(requestId: string, { instruction, task, failure }: mr.GetMapTaskResponse | mr.GetReduceTaskResponse) {
    if (instruction === 'INSTRUCTION_SHUT_DOWN' && !failure) {
      this.check(this.published.size > 0, 'no-early-exit', 'a worker was sent home before the result was there');
    }
    if (task === undefined) return;
    const identity = `${isMap(task) ? 'map' : 'reduce'} ${task.index} of pass ${task.pass} for ${requestId}`;
    const earlier = this.given.get(keyOf(task))?.identity ?? identity;
    this.check(earlier === identity, 'attempt-ids-unique', `${keyOf(task)} is both ${earlier} and ${identity}`);
    this.given.set(keyOf(task), { task, identity });
    this.cluster.world.note(`${keyOf(task)} is ${identity}`);
    this.checkKnown(this.owners.at(-1)!.state!, task);
    // What a pipeline's task is given shows in the result.
    if (isMap(task) || task.segments.some(({ share }) => share)) return;
    const maps = task.segments.flatMap(({ mapIndexes }) => mapIndexes).sort((a, b) => a - b);
    const isWhole = maps.length === JSON.parse(task.planJson).maps && maps.every((index, at) => index === at);
    this.check(isWhole, 'barrier', `${keyOf(task)} was given the maps ${maps}`);
  }

  /** Call it as a report arrives, and what it returns as the verdict leaves. */
  reporting(host: Host, task: Task) {
    const key = keyOf(task);
    const abandoner = this.abandoned.get(key);
    const wasAbandoned = abandoner !== undefined && this.owners.indexOf(abandoner) <= this.owners.indexOf(host);
    return (verdict: mr.Verdict) => {
      this.cluster.world.note(`${key}: ${verdict}`);
      this.check(
        !wasAbandoned || verdict === 'VERDICT_ABANDON',
        'ended-stays-ended',
        `${key} got ${verdict} after abandon`,
      );
      if (verdict === 'VERDICT_ABANDON' && !abandoner) this.abandoned.set(key, host);
      if (verdict !== 'VERDICT_ACCEPTED') return;
      this.accepted.set(key, task);
      this.checkKnown(this.owners.at(-1)!.state!, task);
    };
  }

  /** Compares the live state with what a restart makes of the journal. */
  checkReplay(live: State, replayed: State) {
    if (snapshotOf(live).equals(snapshotOf(replayed))) return;
    const [before, after] = [live, replayed].map((state) =>
      // A running job's last failure may be one of publishing, which is not journaled.
      String(snapshotOf(state))
        .trim()
        .split('\n')
        .map((line) => JSON.stringify(JSON.parse(line), (key, value) => (key === 'lastFailure' ? undefined : value))),
    );
    const line = before.findIndex((text, at) => text !== after[at]);
    this.check(
      line < 0 && before.length === after.length,
      'replay-matches',
      () => `${before[line]} became ${after[line]}`,
    );
  }

  isPublished(job: SimulatedJob) {
    return this.published.has(job);
  }

  /** Whatever any coordinator acknowledged, the newest one knows. */
  private checkKnown(state: State, task: Task) {
    const job = state.jobs.get(task.jobId);
    this.check(
      job && task.attemptId < job.nextAttemptId,
      'acknowledged-survives',
      `the start of ${keyOf(task)} is lost`,
    );
    const isUndone = this.accepted.has(keyOf(task)) && job?.attempts.get(task.attemptId)?.status.outcome === 'running';
    this.check(!isUndone, 'acknowledged-survives', `the acceptance of ${keyOf(task)} is lost`);
  }

  /** The indexes that spare the scheduler from scanning must agree with a scan. */
  private checkBooks(job: Job) {
    let attempts = 0;
    for (const stage of [...job.open].flatMap(({ stages }) => Object.values(stages))) {
      let [accepted, retries, isSound] = [0, 0, true];
      for (const { state, attemptCount, result } of stage.tasks) {
        if (state.status === 'pending') retries += Math.sign(attemptCount);
        else if (state.status === 'running') {
          attempts += state.attempts.length;
          isSound &&= state.attempts.length <= 2 && state.attempts.every((attempt) => job.running.has(attempt));
        } else {
          accepted++;
          isSound &&= state.attempt.status.outcome === 'accepted' && result !== undefined;
        }
      }
      this.check(
        isSound && accepted === stage.count.accepted && retries === stage.retries.size,
        'books-balance',
        stage.kind,
      );
    }
    this.check(attempts === job.running.size, 'books-balance', 'running attempts');
  }

  private checkOutput(job: SimulatedJob) {
    const { model } = job;
    const prefix = `${outputOf(model)}/`;
    const texts: Record<string, string> = {};
    for (const [location, { contents }] of this.cluster.storage.files) {
      if (location.startsWith(prefix) && location[prefix.length] !== '.')
        texts[location.slice(prefix.length)] = String(contents);
    }
    const { _SUCCESS: marker, [BYSTANDER]: bystander, [KEPT.name]: kept, ...files } = texts;
    this.check(bystander === 'mine', 'others-files-untouched', model.name);
    const keeps = model.overwrite === 'partitions';
    this.check(kept === (keeps ? KEPT.text : undefined), 'kept-partitions-untouched', model.name);
    const contents = () => JSON.stringify([marker, Object.entries(files).sort()]);
    const summary = marker === undefined || this.published.has(job) ? undefined : JSON.parse(marker);

    if (this.published.has(job)) {
      this.check(this.published.get(job) === contents(), 'published-once', `${model.name} changed after _SUCCESS`);
    } else if (summary?.job === 'old') {
      this.check(
        JSON.stringify(files) === JSON.stringify(replacedBy(model)),
        'success-means-whole',
        'the old result is damaged',
      );
    } else if (summary) {
      const outputs = summary.outputs.filter(({ name }) => name !== KEPT.name);
      this.check(summary.outputs.length - outputs.length === Number(keeps), 'kept-partitions-listed', model.name);
      const fault = faultIn(model, { ...summary, outputs }, files);
      if (keeps) this.cluster.world.count('partitions overwritten');
      this.check(!fault, 'result-is-sequential', `${model.name}: ${fault}`);
      this.published.set(job, contents());
    } else if (model.overwrite || Object.keys(files).length > 0) {
      const isPublishing = ({ state }: Host) =>
        [...state!.jobs.values()].some(({ spec, phase }) => spec.name === model.name && phase.name === 'publishing');
      this.check(isPublishing(this.owners.at(-1)!), 'only-publishing-touches-output', model.name);
    }
  }

  private check(holds: unknown, invariant: string, detail: string | (() => string)) {
    this.cluster.world.check(holds, invariant, detail);
  }
}
