// From the results of tasks to the result of a job. Every engine uses these, so that all add up in the same order.
import { MillraceError } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import type { JobShape, JobSpec, StagedFile, TaskResult, TaskStats } from '../lib/job/spec.js';
import { SUMMARY_VERSION, type PublishedFile, type StepSummary, type Summary } from '../lib/job/summary.js';
import { formatCount } from '../lib/job/units.js';

const HOT_KEYS = 10;

export interface Position {
  step: number;
  /** From 0. */
  round: number;
}

/** What a finished pass leaves to later passes and to the summary. */
export interface PassReport extends Position {
  summary: StepSummary;
  stats: { map: TaskStats; reduce: TaskStats };
  counters: Record<string, number>;
  outputs: StagedFile[];
  badRecords: number;
  badRecordFiles: StagedFile[];
}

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
  const totals = new Map<string, number>();
  for (const { counters } of parts) {
    for (const [name, amount] of Object.entries(counters)) totals.set(name, (totals.get(name) ?? 0) + amount);
  }
  return Object.fromEntries(totals);
}

/** The results come in task order. Adding fractions is not associative, so any other order would not repeat. */
export function reportPass(
  { step, round, name }: Position & { name: string },
  maps: readonly TaskResult[],
  reduces: readonly TaskResult[],
): PassReport {
  const all = [...maps, ...reduces];
  const [map, reduce] = [maps, reduces].map((stage) =>
    stage.reduce((total, { stats }) => addStats(total, stats), noStats()),
  );
  const shuffles = reduces.length > 0;
  const largestReduce = reduces.reduce((most, { stats }) => Math.max(most, stats?.bytesIn ?? 0), 0);
  return {
    step,
    round,
    summary: {
      name,
      round,
      maps: maps.length,
      reducers: reduces.length,
      recordsIn: map.recordsIn,
      bytesIn: map.bytesIn,
      shuffledBytes: shuffles ? map.bytesOut : 0,
      recordsOut: (shuffles ? reduce : map).recordsOut,
      hotKeys: reduces
        .flatMap(({ hotKeys }) => hotKeys)
        .sort((a, b) => b.values - a.values)
        .slice(0, HOT_KEYS),
      skew: reduce.bytesIn > 0 ? (largestReduce * reduces.length) / reduce.bytesIn : 0,
    },
    stats: { map, reduce },
    counters: sumCounters(all),
    outputs: (shuffles ? reduces : maps).flatMap(({ outputs }) => outputs),
    badRecords: all.reduce((sum, { badRecords }) => sum + badRecords, 0),
    badRecordFiles: all.flatMap(({ badRecordsFile }) => badRecordsFile ?? []),
  };
}

/** The pass that follows these, or nothing if the job is complete. Throws if a step has used up its rounds. */
export function nextPosition(shape: JobShape, reports: readonly PassReport[]): Position | undefined {
  const last = reports.at(-1);
  if (last === undefined) return { step: 0, round: 0 };
  const { name, repeat } = shape.steps[last.step];
  const count = repeat && Object.hasOwn(last.counters, repeat.while) ? last.counters[repeat.while] : 0;
  if (repeat === undefined || count <= 0) {
    return last.step + 1 < shape.steps.length ? { step: last.step + 1, round: 0 } : undefined;
  }
  if (last.round + 1 < repeat.max) return { step: last.step, round: last.round + 1 };
  throw new MillraceError(
    'limit-exceeded',
    `step "${name}" did not settle in ${repeat.max} rounds: its counter "${repeat.while}" was still ${count}`,
    { hint: "Raise the step's repeat.max, or loosen what it counts." },
  );
}

/** What a pass of `step` sees as `context.counters`. Where both have a name, the round before hides earlier steps. */
export function visibleCounters(reports: readonly PassReport[], step: number): Record<string, number> {
  const roundBefore = reports.findLast((report) => report.step === step);
  return { ...sumCounters(reports.filter((report) => report.step < step)), ...roundBefore?.counters };
}

/** The files of a complete job. Throws if they cannot all be published. */
export function filesToPublish(reports: readonly PassReport[]): StagedFile[] {
  const files = [...reports[reports.length - 1].outputs, ...reports.flatMap((report) => report.badRecordFiles)];
  const names = new Set<string>();
  const folders = new Set<string>();
  for (const { name } of files) {
    if (names.has(name)) throw new MillraceError('internal-error', `two tasks both wrote ${name}`);
    names.add(name);
  }
  for (const { name } of reports[reports.length - 1].outputs) {
    if (name.includes('/')) folders.add(name.slice(0, name.lastIndexOf('/')));
  }
  if (folders.size > LIMITS.outputFolders) {
    throw new MillraceError(
      'limit-exceeded',
      `the job writes to more than ${formatCount(LIMITS.outputFolders)} folders`,
      {
        hint: 'Pass fewer different folder names to write().',
      },
    );
  }
  return files;
}

export interface JobFacts {
  jobId: string;
  spec: Pick<JobSpec, 'name' | 'settings'>;
  startedAtMs: number;
  finishedAtMs: number;
  /** One attempt per task, if absent. */
  attempts?: Summary['attempts'];
}

export function buildSummary(job: JobFacts, reports: readonly PassReport[]): Summary {
  const {
    name,
    settings: { sampleRecords },
  } = job.spec;
  const sum = (pick: (report: PassReport) => number): number => reports.reduce((total, each) => total + pick(each), 0);
  const published = ({ name, bytes, checksum }: StagedFile): PublishedFile => ({ name, bytes, checksum });
  const tasks = { map: sum(({ summary }) => summary.maps), reduce: sum(({ summary }) => summary.reducers) };
  return {
    version: SUMMARY_VERSION,
    job: job.jobId,
    name,
    startedAt: isoTime(job.startedAtMs),
    finishedAt: isoTime(job.finishedAtMs),
    ...(sampleRecords !== undefined && { sampleRecords }),
    counters: sumCounters(reports),
    outputs: reports[reports.length - 1].outputs.map(published),
    tasks,
    attempts: job.attempts ?? { total: tasks.map + tasks.reduce, failed: 0, backups: 0 },
    badRecords: {
      count: sum(({ badRecords }) => badRecords),
      files: reports.flatMap(({ badRecordFiles }) => badRecordFiles.map(published)),
    },
    steps: reports.map(({ summary }) => summary),
  };
}

export function summaryJson(summary: Summary): string {
  return `${JSON.stringify(summary, undefined, 2)}\n`;
}

function isoTime(ms: number): string {
  // eslint-disable-next-line no-restricted-globals -- This formats a given time, and reads no clock.
  return new Date(ms).toISOString();
}
