// Walks a plan one pass at a time, for the engines that have no scheduler: the sequential one, and Spark.
import { MillraceError } from '../lib/job/failure.js';
import type { PassPlan, TaskResult } from '../lib/job/spec.js';
import { jobLimitFailure } from './job-limits.js';
import { openPasses, spentRows } from './lifetime.js';
import { nextPasses, passesOnFailure, type PlannedPass } from './next.js';
import { writerKind, type PassRecord, type TaskKind } from './pass.js';
import type { Plan } from './plan.js';
import { reportPass } from './results.js';
import { stagePlanOf } from './stage-plan.js';

export interface PassInHand extends PassRecord {
  stagePlan(kind: TaskKind, boundaries?: string[]): PassPlan;
  /** Call it once with each result. It throws when the job has gone past a limit. */
  count(result: TaskResult): void;
}

export interface SerialEngine {
  /** Gives each kind's results in task order. */
  run(pass: PassInHand): Promise<Record<'map' | 'reduce', TaskResult[]>>;
  removeSegments(pass: number): Promise<void>;
  removeFiles(locations: string[]): Promise<void>;
  /** Is shown all the passes, each time that one has finished. */
  passFinished?(passes: readonly PassRecord[]): Promise<void>;
  now(): number;
}

export async function runSerially(plan: Plan, engine: SerialEngine): Promise<PassRecord[]> {
  const walk = new Walk(plan, engine);
  try {
    while (await walk.runNext());
    return walk.passes;
  } catch (error) {
    await walk.undo();
    throw error;
  }
}

class Walk {
  readonly passes: PassRecord[] = [];
  /** Of the passes whose segments are still there. */
  private readonly sizes = new Map<number, (string | undefined)[]>();
  private readonly removed = new Set<string>();
  private readonly counterNames = new Set<string>();
  private badRecords = 0;

  constructor(
    private readonly plan: Plan,
    private readonly engine: SerialEngine,
  ) {}

  /** False when the job is complete. */
  async runNext(): Promise<boolean> {
    this.add(nextPasses(this.plan, this.passes, (pass) => this.sizes.get(pass)!));
    await this.removeSpent();
    const pass = this.passes.find(({ report }) => !report);
    if (pass) await this.run(pass);
    return pass !== undefined;
  }

  /** The job's first failure is the one to tell, whatever these tasks meet. */
  async undo(): Promise<void> {
    for (const pass of this.add(passesOnFailure(this.plan, this.passes))) await this.run(pass).catch(() => {});
  }

  private add(planned: readonly PlannedPass[]): PassRecord[] {
    const added = planned.map(({ position, plan }, place) => ({
      ...position,
      number: this.passes.length + place,
      plan,
    }));
    this.passes.push(...added);
    return added;
  }

  private async run(pass: PassRecord): Promise<void> {
    const { plan, engine, passes } = this;
    const startedMs = engine.now();
    const stagePlan: PassInHand['stagePlan'] = (...rest) => stagePlanOf(plan, passes, pass, ...rest);
    const results = await engine.run({ ...pass, stagePlan, count: (result) => this.count(result) });
    this.sizes.set(
      pass.number,
      results[writerKind(pass.plan)].map(({ partitionSizes }) => partitionSizes),
    );
    pass.report = reportPass(plan, pass, results, engine.now() - startedMs);
    await engine.passFinished?.(passes);
  }

  private count({ badRecords, counters }: TaskResult): void {
    this.badRecords += badRecords;
    for (const name of Object.keys(counters)) this.counterNames.add(name);
    const totals = { badRecords: this.badRecords, counterNames: this.counterNames.size };
    const exceeded = jobLimitFailure(totals, this.plan.spec.settings);
    if (exceeded) throw MillraceError.from(exceeded);
  }

  private async removeSpent(): Promise<void> {
    const { plan, engine, passes } = this;
    const open = openPasses(plan, passes);
    for (const closed of [...this.sizes.keys()].filter((pass) => !open.has(pass))) {
      this.sizes.delete(closed);
      await engine.removeSegments(closed);
    }
    const spent = [...spentRows(plan, passes).values()].flat().filter(({ staged }) => !this.removed.has(staged));
    for (const { staged } of spent) this.removed.add(staged);
    await engine.removeFiles(spent.map(({ staged }) => `${plan.staging}/${staged}`));
  }
}
