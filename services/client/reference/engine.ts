import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MillraceError } from '../../lib/job/failure.js';
import type { JobSpec, PassPlan, Split, StagedFile, TaskResult } from '../../lib/job/spec.js';
import type { Summary } from '../../lib/job/summary.js';
import type { ByteRange } from '../../lib/records/segment-format.js';
import { readIndex } from '../../lib/records/segment.js';
import { filesToPublish } from '../../plan/outputs.js';
import { type PassRecord, readingsOf, writesSegments } from '../../plan/pass.js';
import { type Plan, planOf } from '../../plan/plan.js';
import { buildSummary } from '../../plan/results.js';
import { runSerially, type PassInHand, type SerialEngine } from '../../plan/serial.js';
import { executeAssignment } from '../../runner/execute.js';
import type { Assignment, ShuffledRun } from '../../task/assignment.js';
import type { Task } from '../../task/attempt.js';
import type { Program } from '../../task/program.js';
import type { MemoryStorage } from './memory-storage.js';

const STAGING = 'memory:staging';

export interface ReferenceRun extends Pick<Task, 'jobId' | 'files' | 'board' | 'signal' | 'observer'> {
  program: Program;
  spec: JobSpec;
  storage: MemoryStorage;
  /** Where the plugin's temporary files go, if not in the system's folder for them. */
  scratch?: string;
  /** The locations of inputs that hold records in the step format, whatever the job's own is. */
  recordFiles?: ReadonlySet<string>;
  /** Without it, every task runs, and no checkpoint is kept. */
  openCache?(plan: Plan, run: ReferenceRun): Promise<ReferenceCache>;
}

export interface ReferenceCache extends Required<Pick<SerialEngine, 'passFinished'>> {
  /** Calls `execute` unless the cache has the task's work. */
  runTask(pass: PassInHand, assignment: Assignment, execute: () => Promise<TaskResult>): Promise<TaskResult>;
  close(): Promise<void>;
}

export interface ReferenceResult {
  /** Every file to publish, those of bad records included. */
  outputs: (StagedFile & { contents: Buffer })[];
  summary: Summary;
}

type Work = { kind: 'map' | 'sample'; splits: Split[] } | { kind: 'reduce'; partitions: ShuffledRun[][] };

/** Runs a job's tasks one after another, once each, in this process. The first failure ends it. */
export async function runReference(run: ReferenceRun): Promise<ReferenceResult> {
  const { jobId, spec, storage } = run;
  const startedAtMs = Date.now();
  const plan = planOf(spec, STAGING);
  const cache = await run.openCache?.(plan, run);
  const scratch = mkdtempSync(join(run.scratch ?? tmpdir(), 'millrace-'));
  try {
    const passes = await runSerially(plan, new ReferenceEngine(run, scratch, cache));
    return {
      outputs: filesToPublish(plan, passes).map((file) => ({
        ...file,
        contents: storage.get(`${STAGING}/${file.staged}`),
      })),
      summary: buildSummary(plan, passes, { jobId, startedAtMs, finishedAtMs: Date.now() }),
    };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
    await cache?.close();
  }
}

class ReferenceEngine implements SerialEngine {
  readonly now = Date.now;
  /** Of each pass, in the order of its tasks. */
  private readonly segments = new Map<number, { path: string; mapAttempt: number; runs: ByteRange[] }[]>();
  private attempts = 0;

  constructor(
    private readonly given: ReferenceRun,
    private readonly scratch: string,
    private readonly cache?: ReferenceCache,
  ) {}

  async run(pass: PassInHand): Promise<Record<'map' | 'reduce', TaskResult[]>> {
    const { sample, maps, reducers } = pass.plan;
    this.segments.set(pass.number, []);
    const [sampled] = await this.runStage(pass, pass.stagePlan('sample'), sample ? 1 : 0, () =>
      this.reading('sample', sample!),
    );
    const map = await this.runStage(pass, pass.stagePlan('map', sampled?.boundaries), maps.length, (index) =>
      this.reading('map', maps[index]),
    );
    const reduce = await this.runStage(pass, pass.stagePlan('reduce', sampled?.boundaries), reducers, (index) =>
      this.shuffled(pass, index),
    );
    return { map, reduce };
  }

  async passFinished(passes: readonly PassRecord[]): Promise<void> {
    await this.cache?.passFinished(passes);
  }

  async removeSegments(pass: number): Promise<void> {
    for (const { path } of this.segments.get(pass)!) rmSync(path);
    this.segments.delete(pass);
  }

  async removeFiles(locations: string[]): Promise<void> {
    for (const location of locations) this.given.storage.delete(location);
  }

  private async runStage(
    pass: PassInHand,
    plan: PassPlan,
    tasks: number,
    workOf: (index: number) => Work,
  ): Promise<TaskResult[]> {
    const { jobId, files } = this.given;
    const results: TaskResult[] = [];
    for (let index = 0; index < tasks; index++) {
      const attemptId = ++this.attempts;
      const scratch = join(this.scratch, String(attemptId));
      const path = `${scratch}.segment`;
      mkdirSync(scratch);
      const assignment: Assignment = {
        jobId,
        files,
        attemptId,
        index,
        plan,
        scratch,
        segmentPath: path,
        pluginPath: '',
        ...workOf(index),
      };
      const execute = (): Promise<TaskResult> => this.execute(assignment);
      const result = await (this.cache?.runTask(pass, assignment, execute) ?? execute());
      rmSync(scratch, { recursive: true, force: true });
      pass.count(result);
      results.push(result);
      if (writesSegments(pass.plan, assignment.kind)) {
        this.segments.get(pass.number)!.push({ path, mapAttempt: attemptId, runs: (await readIndex(path))! });
      }
    }
    return results;
  }

  private async execute(assignment: Assignment): Promise<TaskResult> {
    const outcome = await executeAssignment(assignment, this.given);
    if (!outcome.ok) throw MillraceError.from(outcome.failure);
    return outcome.result;
  }

  private reading(kind: 'map' | 'sample', splits: Split[]): Work {
    const { recordFiles } = this.given;
    return {
      kind,
      splits: splits.map((split) => (recordFiles?.has(split.location) ? { ...split, fromStep: true } : split)),
    };
  }

  private shuffled({ plan }: PassInHand, index: number): Work {
    const partitions: ShuffledRun[][] = [];
    for (const { pass, node, firstPartition, partitions: count, reads } of readingsOf(plan, index)) {
      const segments = this.segments.get(pass)!.filter((_, writer) => reads(writer));
      for (let place = 0; place < count; place++) {
        const runs = segments.map(({ runs, ...segment }) => ({ ...segment, ...runs[firstPartition + place], node }));
        partitions[place] = [...(partitions[place] ?? []), ...runs.filter(({ start, end }) => end > start)];
      }
    }
    return { kind: 'reduce', partitions };
  }
}
