import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CheckpointSaver } from '../coordinator/reuse/checkpoints.js';
import { MillraceError } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import type { Log } from '../lib/job/log.js';
import type { TaskResult } from '../lib/job/spec.js';
import { storage } from '../lib/storage/index.js';
import { readingsOf, type PassRecord, type TaskKind } from '../plan/pass.js';
import { passTitle, type Plan } from '../plan/plan.js';
import type { PassInHand, SerialEngine } from '../plan/serial.js';
import type { Reply, Request } from './application.js';
import { explainFailure } from './failure-notes.js';
import { storedSegment } from './stored-segments.js';
import { decodeLine, digestOfAll, encodeLine } from './wire.js';
import type { FinalLine, IndexedResult, SparkPlan, StoredShare, TaskInput } from './wire.js';

export interface SparkJob {
  jobId: string;
  plan: Plan;
  workspace: string;
  log: Log;
  run(request: Request): Promise<Reply>;
}

type Results = Record<'map' | 'reduce', TaskResult[]>;

/** Runs each pass as a Spark job. */
export class SparkEngine implements SerialEngine {
  readonly attempts = { total: 0, failed: 0, backups: 0 };
  readonly now = Date.now;
  /** For each pass that left segments in the staging folder, the attempts that wrote them, in task order. */
  private readonly writers = new Map<number, number[]>();
  private readonly checkpoints: CheckpointSaver;

  constructor(private readonly job: SparkJob) {
    this.checkpoints = new CheckpointSaver(job.jobId, job.log);
  }

  async run(pass: PassInHand): Promise<Results> {
    const { maps, reducers, sample, shuffles } = pass.plan;
    this.job.log('info', `${passTitle(this.job.plan, pass)}: ${maps.length} map and ${reducers} reduce tasks`);
    const sampled = sample && (await this.runTasks(pass, 'sample', [{ index: 0, splits: sample }]));
    const kind = maps.length > 0 ? 'map' : 'reduce';
    const inputs: TaskInput[] =
      kind === 'map'
        ? maps.map((splits, index) => ({ index, splits }))
        : Array.from({ length: reducers }, (_, index) => ({ index, reads: this.sharesOf(pass, index) }));
    const lines = await this.runTasks(pass, kind, inputs, sampled?.[0].result.boundaries);
    const results = isPiped(pass)
      ? this.unpipe(pass, lines)
      : { map: [], reduce: [], [kind]: inOrder(lines, inputs.length) };
    if (!isPiped(pass) && shuffles.length > 0) {
      this.writers.set(
        pass.number,
        lines.toSorted((a, b) => a.index - b.index).map(({ attemptId }) => attemptId),
      );
    }
    for (const result of [...results.map, ...results.reduce]) pass.count(result);
    return results;
  }

  removeSegments(pass: number): Promise<void> {
    return storage.remove((this.writers.get(pass) ?? []).map((id) => storedSegment(this.job.plan.staging, id)));
  }

  removeFiles(locations: string[]): Promise<void> {
    return storage.remove(locations);
  }

  passFinished(passes: readonly PassRecord[]): Promise<void> {
    return this.checkpoints.save(this.job.plan, passes);
  }

  private sharesOf({ plan }: PassRecord, index: number): StoredShare[] {
    return readingsOf(plan, index).map(({ pass, node, firstPartition, partitions, reads }) => {
      return {
        node,
        firstPartition,
        partitions,
        attemptIds: this.writers.get(pass)!.filter((_, writer) => reads(writer)),
      };
    });
  }

  private unpipe(pass: PassRecord, lines: FinalLine[]): Results {
    const map = inOrder(
      lines.flatMap(({ shuffle }) => shuffle!.maps),
      pass.plan.maps.length,
    );
    const digest = digestOfAll(map);
    if (lines.some(({ shuffle }) => shuffle!.digest !== digest)) {
      const title = passTitle(this.job.plan, pass);
      throw new MillraceError('plugin-error', `Spark ran a map task of ${title} again, and its output differed`, {
        hint: 'Make map deterministic, or use the native engine, which redoes the reduce tasks in this case.',
      });
    }
    return { map, reduce: inOrder(lines, pass.plan.reducers) };
  }

  private async runTasks(
    pass: PassInHand,
    kind: TaskKind,
    inputs: TaskInput[],
    boundaries?: string[],
  ): Promise<FinalLine[]> {
    const { jobId, workspace, plan, run } = this.job;
    const path = join(workspace, `millrace-${kind}-${pass.number}.json`);
    await writeFile(
      path,
      JSON.stringify({ jobId, plan: pass.stagePlan(kind, boundaries), isPiped: isPiped(pass) } satisfies SparkPlan),
    );
    const reducers = kind === 'map' ? pass.plan.reducers : 0;
    const reply = await run({
      title: passTitle(plan, pass),
      plan: path,
      kind,
      tasks: inputs.map(encodeLine),
      reducers,
      lanes: mostLanes(plan),
    });
    if ('error' in reply) throw await explainFailure(reply.error, plan.staging);
    this.attempts.total += reply.attempts.total;
    this.attempts.failed += reply.attempts.failed;
    return reply.lines.map((line) => decodeLine<FinalLine>(line));
  }
}

/** Each lane needs at least one call in flight. */
function mostLanes({ shape: { services } }: Plan): number {
  return services ? Math.min(...services.map(({ concurrency = LIMITS.concurrency }) => concurrency)) : 0;
}

function isPiped({ plan }: PassRecord): boolean {
  return plan.maps.length > 0 && plan.reducers > 0;
}

function inOrder(results: IndexedResult[], tasks: number): TaskResult[] {
  const sorted = results.toSorted((a, b) => a.index - b.index);
  if (sorted.length !== tasks || sorted.some(({ index }, position) => index !== position)) {
    throw new MillraceError('internal-error', `Spark did not return one result for each of ${tasks} tasks`);
  }
  return sorted.map(({ result }) => result);
}
