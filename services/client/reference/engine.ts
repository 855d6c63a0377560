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
import { shapeOf } from '../../lib/job/definition.js';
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
import { runMapTask } from '../../task/map-task.js';
import { runReduceTask } from '../../task/reduce-task.js';
import { runSampleTask } from '../../task/sample-task.js';
import { MemoryShuffle } from './memory-shuffle.js';
import type { MemoryStorage } from './memory-storage.js';

const STAGING = 'memory:staging';

export interface ReferenceRun extends Pick<Task, 'job' | 'jobId' | 'files' | 'board' | 'signal' | 'observer'> {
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
    this.shape = shapeOf(run.job);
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
      counters: visibleCounters(this.reports, position.step),
    };
    if (sample) plan.boundaries = (await runSampleTask(this.task(plan, 0), this.marked(sample))).boundaries;

    const shuffle = new MemoryShuffle(reducers);
    const mapped: TaskResult[] = [];
    for (const [index, splits] of maps.entries()) {
      mapped.push(await runMapTask(this.task(plan, index), this.marked(splits), shuffle.forMapTask));
      this.countBadRecords(mapped[index]);
    }
    const reduced: TaskResult[] = [];
    for (let index = 0; index < reducers; index++) {
      reduced.push(await runReduceTask(this.task(plan, index), (grouping) => shuffle.forReduceTask(index, grouping)));
    }
    return reportPass({ ...position, name: step.name }, mapped, reduced);
  }

  private task(plan: PassPlan, index: number): Task {
    const attemptId = ++this.attempts;
    const scratch = join(this.scratch, String(attemptId));
    mkdirSync(scratch);
    return { ...this.run, attemptId, index, plan, scratch };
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
