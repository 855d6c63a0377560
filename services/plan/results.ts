// From the results of tasks to the result of a job. Every engine uses these, so that all add up in the same order.
import { figuresOf } from '../lib/calls/figures.js';
import { absentFieldWarnings } from '../lib/job/field-tallies.js';
import { localShareOf } from '../lib/job/local-share.js';
import { TALLIES, type StagedFile, type TaskResult, type TaskStats } from '../lib/job/spec.js';
import { SUMMARY_VERSION, type PublishedFile, type StepSummary, type Summary } from '../lib/job/summary.js';
import { hottestKeys } from './hot-keys.js';
import { resultFiles } from './outputs.js';
import { reportsOf, writerKind, type PassRecord, type PassReport } from './pass.js';
import { conformStep, stepName, type Plan } from './plan.js';

export function noStats(): TaskStats {
  return { recordsIn: 0, recordsOut: 0, bytesIn: 0, bytesOut: 0 };
}

export function addStats(total: TaskStats, stats: TaskStats | undefined, sign = 1): TaskStats {
  if (stats === undefined) return total;
  total.recordsIn += sign * stats.recordsIn;
  total.recordsOut += sign * stats.recordsOut;
  total.bytesIn += sign * stats.bytesIn;
  total.bytesOut += sign * stats.bytesOut;
  return total;
}

export function sumCounters(parts: readonly { counters: Record<string, number> }[]): Record<string, number> {
  return addUp(parts.map(({ counters }) => counters));
}

export function sumTallies(parts: readonly { tallies?: Record<string, number> }[]): Record<string, number> {
  return addUp(parts.map(({ tallies = {} }) => tallies));
}

function addUp(parts: readonly Record<string, number>[]): Record<string, number> {
  const totals = new Map<string, number>();
  for (const part of parts) {
    for (const [name, amount] of Object.entries(part)) totals.set(name, (totals.get(name) ?? 0) + amount);
  }
  return Object.fromEntries(totals);
}

/** The results come in task order. Adding fractions is not associative, so any other order would not repeat. */
export function reportPass(
  plan: Plan,
  { step, round, plan: tasks }: PassRecord,
  { map: maps, reduce: reduces }: Record<'map' | 'reduce', readonly TaskResult[]>,
  ms: number,
): PassReport {
  const all = [...maps, ...reduces];
  const [map, reduce] = [maps, reduces].map((stage) =>
    stage.reduce((total, { stats }) => addStats(total, stats), noStats()),
  );
  const first = writerKind(tasks) === 'map' ? map : reduce;
  const largestReduce = reduces.reduce((most, { stats }) => Math.max(most, stats?.bytesIn ?? 0), 0);
  const tallies = sumTallies(all);
  const operators = operatorsOf(plan, tasks.nodes, tallies);
  return {
    step,
    round,
    summary: {
      name: stepName(plan, step),
      round,
      maps: maps.length,
      reducers: reduces.length,
      recordsIn: first.recordsIn,
      bytesIn: first.bytesIn,
      shuffledBytes: tasks.shuffles.length > 0 ? first.bytesOut : 0,
      recordsOut: (reduces.length > 0 ? reduce : map).recordsOut,
      hotKeys: hottestKeys(reduces, maps.length),
      skew: reduce.bytesIn > 0 ? (largestReduce * reduces.length) / reduce.bytesIn : 0,
      ms: Math.max(0, Math.round(ms)),
      ...(operators.length > 0 && { operators }),
    },
    stats: { map, reduce },
    counters: sumCounters(all),
    tallies,
    outputs: (reduces.length > 0 ? reduces : maps).flatMap(({ outputs }) => outputs),
    badRecords: all.reduce((sum, { badRecords }) => sum + badRecords, 0),
    badRecordFiles: all.flatMap(({ badRecordsFile }) => badRecordsFile ?? []),
  };
}

export function operatorsOf(
  plan: Plan,
  nodes: readonly number[],
  tallies: Record<string, number>,
): NonNullable<StepSummary['operators']> {
  // An operator may take several nodes of one stage.
  const operators = new Map(nodes.flatMap((node) => plan.nodes[node].operators ?? []).map((one) => [one.id, one]));
  return [...operators.values()].map(({ id, name, at }) => ({
    name,
    at,
    rowsIn: tallies[`in:${id}`] ?? 0,
    rowsOut: tallies[`out:${id}`] ?? 0,
  }));
}

export interface JobFacts {
  jobId: string;
  startedAtMs: number;
  finishedAtMs: number;
  /** One attempt per task, if absent. */
  attempts?: Summary['attempts'];
}

export function buildSummary(plan: Plan, passes: readonly PassRecord[], job: JobFacts): Summary {
  const { name, origin, settings } = plan.spec;
  const { sampleRecords } = settings;
  const reports = reportsOf(passes).filter(({ step }) => step !== conformStep(plan));
  const sum = (pick: (report: PassReport) => number): number => reports.reduce((total, each) => total + pick(each), 0);
  const published = ({ name, bytes, checksum }: StagedFile): PublishedFile => ({ name, bytes, checksum });
  const tasks = { map: sum(({ summary }) => summary.maps), reduce: sum(({ summary }) => summary.reducers) };
  const tallies = sumTallies(reports);
  const services = figuresOf(tallies);
  const localShare = localShareOf(tallies);
  const warnings = absentFieldWarnings(plan.nodes, tallies);
  return {
    version: SUMMARY_VERSION,
    job: job.jobId,
    name,
    ...(origin !== undefined && { origin }),
    startedAt: isoTime(job.startedAtMs),
    finishedAt: isoTime(job.finishedAtMs),
    ...(sampleRecords !== undefined && { sampleRecords }),
    counters: sumCounters(reports),
    outputs: resultFiles(plan, passes).map(published),
    tasks,
    attempts: job.attempts ?? { total: tasks.map + tasks.reduce, failed: 0, backups: 0 },
    badRecords: {
      count: sum(({ badRecords }) => badRecords),
      files: reports.flatMap(({ badRecordFiles }) => badRecordFiles.map(published)),
    },
    steps: reports.map(({ summary }) => summary),
    ...(Object.keys(services).length > 0 && { services }),
    ...(settings.incremental && { reusedTasks: tallies[TALLIES.reused] ?? 0 }),
    ...(localShare !== undefined && { localShare }),
    ...(warnings.length > 0 && { warnings }),
  };
}

export function summaryJson(summary: Summary): string {
  return `${JSON.stringify(summary, undefined, 2)}\n`;
}

function isoTime(ms: number): string {
  // eslint-disable-next-line no-restricted-globals -- This formats a given time, and reads no clock.
  return new Date(ms).toISOString();
}
