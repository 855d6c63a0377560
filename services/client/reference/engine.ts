import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import {
  buildSummary,
  filesToPublish,
  nextPosition,
  type PassReport,
  type Position,
  reportPass,
  visibleCounters,
} from '../../plan/results.js';
import { MillraceError } from '../../lib/job/failure.js';
import { planPass, stagedInputs } from '../../plan/splits.js';
import {
  type InputFile,
  type JobShape,
  type JobSpec,
  type PassPlan,
  SPEC_VERSION,
  type Split,
  type TaskResult,
} from '../../lib/job/spec.js';
import type { Summary } from '../../lib/job/summary.js';
import { formatCount } from '../../lib/job/units.js';
import type { Task } from '../../task/attempt.js';
import { locateRun } from '../../lib/records/segment.js';
import { executeAssignment } from '../../runner/execute.js';
import type { Assignment } from '../../task/assignment.js';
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
}

export interface ReferenceResult {
  /** Every file to publish, those of bad records included. */
  outputs: { name: string; contents: Buffer }[];
  summary: Summary;
}

/** Runs a job's tasks one after another, once each, in this process. The first failure ends it. */
export async function runReference(run: ReferenceRun): Promise<ReferenceResult> {
  const startedAtMs = Date.now();
  const scratch = mkdtempSync(join(run.scratch ?? tmpdir(), 'millrace-'));
  try {
    const reports = await new ReferenceEngine(run, scratch).runPasses();
    return {
      outputs: filesToPublish(reports).map(({ name, staged }) => {
        return { name, contents: run.storage.get(`${STAGING}/${staged}`) };
      }),
      summary: buildSummary({ jobId: run.jobId, spec: run.spec, startedAtMs, finishedAtMs: Date.now() }, reports),
    };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

class ReferenceEngine {
  private readonly shape: JobShape;
  private readonly reports: PassReport[] = [];
  private readonly stepOutputs: InputFile[][] = [];
  private attempts = 0;
  private badRecords = 0;

  constructor(
    private readonly run: ReferenceRun,
    private readonly scratch: string,
  ) {
    this.shape = run.spec.shape!;
  }

  async runPasses(): Promise<PassReport[]> {
    for (let position; (position = nextPosition(this.shape, this.reports)) !== undefined;) {
      const report = await this.runPass(position);
      this.reports.push(report);
      this.stepOutputs[position.step] = stagedInputs(STAGING, report.summary.name, report.outputs);
    }
    return this.reports;
  }

  private async runPass(position: Position): Promise<PassReport> {
    const { spec } = this.run;
    const step = this.shape.steps[position.step];
    const { maps, reducers, sample } = planPass(spec, step, position, this.stepOutputs);
    const plan: PassPlan = {
      ...position,
      version: SPEC_VERSION,
      files: spec.files,
      params: spec.params,
      settings: spec.settings,
      layout: spec.output.layout,
      staging: STAGING,
      maps: maps.length,
      reducers,
      boundaries: [],
      nodes: [],
      broadcasts: {},
      shuffles: reducers > 0 ? [{ node: 0, partitions: reducers, partition: step.partition }] : [],
      counters: visibleCounters(this.reports, position.step),
    };
    if (sample)
      plan.boundaries = (
        await this.execute(plan, { kind: 'sample', index: 0, splits: this.marked(sample) })
      ).boundaries;
    const first = this.attempts + 1;
    const mapped: TaskResult[] = [];
    for (const [index, splits] of maps.entries()) {
      mapped.push(await this.execute(plan, { kind: 'map', index, splits: this.marked(splits) }));
      this.countBadRecords(mapped[index]);
    }
    const reduced: TaskResult[] = [];
    for (let index = 0; index < reducers; index++) {
      const runs = await Promise.all(
        mapped.map(async (_, map) => {
          const path = join(this.scratch, `${first + map}.segment`);
          return { path, ...(await locateRun(path, index))!, mapAttempt: first + map, node: 0 };
        }),
      );
      reduced.push(await this.execute(plan, { kind: 'reduce', index, partitions: [runs] }));
    }
    return reportPass({ ...position, name: step.name }, mapped, reduced);
  }

  private async execute(plan: PassPlan, task: Partial<Assignment>): Promise<TaskResult> {
    const attemptId = ++this.attempts;
    const scratch = join(this.scratch, String(attemptId));
    mkdirSync(scratch);
    const { jobId, files } = this.run;
    const assignment = {
      jobId,
      files,
      attemptId,
      plan,
      scratch,
      segmentPath: `${scratch}.segment`,
      ...task,
    } as Assignment;
    const outcome = await executeAssignment(assignment, this.run);
    if (!outcome.ok) throw MillraceError.from(outcome.failure);
    return outcome.result;
  }

  private marked(splits: Split[]): Split[] {
    return splits.map((split) => (this.run.recordFiles?.has(split.location) ? { ...split, fromStep: true } : split));
  }

  private countBadRecords({ badRecords }: TaskResult): void {
    const { maxBadRecords } = this.run.spec.settings;
    this.badRecords += badRecords;
    if (this.badRecords <= maxBadRecords) return;
    const allowance = `--max-bad-records allows (${formatCount(maxBadRecords)})`;
    throw new MillraceError('bad-record', `there are more bad records than ${allowance}`);
  }
}
