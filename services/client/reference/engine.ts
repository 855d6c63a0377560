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
import { planOf } from '../../plan/plan.js';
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
  /** Is called however the job ends, while `storage` still has its staged files. */
  ended?(passes: readonly PassRecord[], staging: string): Promise<void>;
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
  const scratch = mkdtempSync(join(run.scratch ?? tmpdir(), 'millrace-'));
  try {
    const plan = planOf(spec, STAGING);
    const passes = await runSerially(plan, new ReferenceEngine(run, scratch));
    return {
      outputs: filesToPublish(plan, passes).map((file) => ({
        ...file,
        contents: storage.get(`${STAGING}/${file.staged}`),
      })),
      summary: buildSummary(plan, passes, { jobId, startedAtMs, finishedAtMs: Date.now() }),
    };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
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

  ended(passes: readonly PassRecord[]): Promise<void> {
    return this.given.ended?.(passes, STAGING) ?? Promise.resolve();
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
      const outcome = await executeAssignment(assignment, this.given);
      if (!outcome.ok) throw MillraceError.from(outcome.failure);
      rmSync(scratch, { recursive: true, force: true });
      pass.count(outcome.result);
      results.push(outcome.result);
      if (writesSegments(pass.plan, assignment.kind)) {
        this.segments.get(pass.number)!.push({ path, mapAttempt: attemptId, runs: (await readIndex(path))! });
      }
    }
    return results;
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
