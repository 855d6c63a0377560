import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { jobLimitFailure } from '../coordinator/scheduler/blame.js';
import { nextPosition, reportPass, sumCounters, visibleCounters } from '../plan/results.js';
import type { PassReport, Position } from '../plan/results.js';
import { MillraceError } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { planPass, stagedInputs } from '../plan/splits.js';
import { SPEC_VERSION, type InputFile, type JobSpec, type PassPlan, type Split } from '../lib/job/spec.js';
import type { TaskResult } from '../lib/job/spec.js';
import type { Reply, Request } from './application.js';
import { explainFailure } from './failure-notes.js';
import { decodeLine, digestOfAll, encodeLine, type FinalLine, type IndexedResult, type SparkPlan } from './wire.js';

export interface SparkJob {
  jobId: string;
  spec: JobSpec;
  staging: string;
  workspace: string;
  log: Log;
  run(request: Request): Promise<Reply>;
}

/** Runs a job's passes on Spark, one after another. */
export class PassRunner {
  readonly attempts = { total: 0, failed: 0, backups: 0 };
  private readonly reports: PassReport[] = [];
  private readonly stepOutputs: InputFile[][] = [];

  constructor(private readonly job: SparkJob) {}

  async runAll(): Promise<PassReport[]> {
    const { spec, staging } = this.job;
    for (let position; (position = nextPosition(spec.shape!, this.reports));) {
      const report = await this.runPass(position);
      this.reports.push(report);
      this.checkLimits();
      this.stepOutputs[position.step] = stagedInputs(staging, report.summary.name, report.outputs);
    }
    return this.reports;
  }

  private checkLimits(): void {
    const badRecords = this.reports.reduce((sum, report) => sum + report.badRecords, 0);
    const counterNames = Object.keys(sumCounters(this.reports)).length;
    const exceeded = jobLimitFailure({ badRecords, counterNames }, this.job.spec.settings);
    if (exceeded) throw MillraceError.from(exceeded);
  }

  private async runPass(position: Position): Promise<PassReport> {
    const { spec, staging, log } = this.job;
    const step = spec.shape!.steps[position.step];
    const { maps, reducers, sample } = planPass(spec, step, position, this.stepOutputs);
    const plan: PassPlan = {
      version: SPEC_VERSION,
      plugin: spec.plugin,
      files: spec.files,
      params: spec.params,
      settings: spec.settings,
      layout: spec.output.layout,
      staging,
      ...position,
      maps: maps.length,
      reducers,
      boundaries: [],
      nodes: [],
      broadcasts: {},
      shuffles: reducers > 0 ? [{ node: 0, partitions: reducers, partition: step.partition }] : [],
      counters: visibleCounters(this.reports, position.step),
    };
    const title = `step "${step.name}"${step.repeat ? `, round ${position.round + 1}` : ''}`;
    log('info', `${title}: ${maps.length} map and ${reducers} reduce tasks`);
    if (sample) plan.boundaries = (await this.runTasks(title, plan, 'sample', [sample]))[0].result.boundaries;

    const lines = await this.runTasks(title, plan, 'map', maps);
    const named = { ...position, name: step.name };
    if (reducers === 0) return reportPass(named, inOrder(lines, maps.length), []);
    const mapResults = inOrder(
      lines.flatMap(({ shuffle }) => shuffle!.maps),
      maps.length,
    );
    const digest = digestOfAll(mapResults);
    if (lines.some(({ shuffle }) => shuffle!.digest !== digest)) {
      throw new MillraceError('plugin-error', `Spark ran a map task of ${title} again, and its output differed`, {
        hint: 'Make map deterministic, or use the native engine, which redoes the reduce tasks in this case.',
      });
    }
    return reportPass(named, mapResults, inOrder(lines, reducers));
  }

  private async runTasks(
    title: string,
    plan: PassPlan,
    kind: Request['kind'],
    splits: Split[][],
  ): Promise<FinalLine[]> {
    const { jobId, workspace, staging, run } = this.job;
    const path = join(workspace, `millrace-${kind}-${this.reports.length}.json`);
    await writeFile(path, JSON.stringify({ jobId, plan } satisfies SparkPlan));
    const tasks = splits.map((splits, index) => encodeLine({ index, splits }));
    const reply = await run({ title, plan: path, kind, tasks, reducers: kind === 'map' ? plan.reducers : 0 });
    if ('error' in reply) throw await explainFailure(reply.error, staging);
    this.attempts.total += reply.attempts.total;
    this.attempts.failed += reply.attempts.failed;
    return reply.lines.map((line) => decodeLine<FinalLine>(line));
  }
}

function inOrder(results: IndexedResult[], tasks: number): TaskResult[] {
  const sorted = results.toSorted((a, b) => a.index - b.index);
  if (sorted.length !== tasks || sorted.some(({ index }, position) => index !== position)) {
    throw new MillraceError('internal-error', `Spark did not return one result for each of ${tasks} tasks`);
  }
  return sorted.map(({ result }) => result);
}
