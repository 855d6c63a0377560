import { figuresOf } from '../../../lib/calls/figures.js';
import { localShareOf } from '../../../lib/job/local-share.js';
import { counted, formatBytes, formatCount, formatDuration } from '../../../lib/job/units.js';
import { enumWord } from '../../../lib/rpc/enum-word.js';
import type { Pass } from '../../../lib/rpc/generated/mr/v1/jobs.js';
import { passNames } from '../pass-name.js';
import type { JobView, StageTiming } from '../view.js';
import { h, type Child } from './dom.js';
import { attemptChip, byName, card, empty, link, meter, recordsIn, table, wrapped } from './parts.js';

const MAX_PASSES = 50;
const MAX_RUNNING = 8;

export function stagesCard({ job, timeline }: JobView): HTMLElement {
  const names = passNames(job.passes);
  const first = Math.max(0, job.passes.length - MAX_PASSES);
  const rows = job.passes.slice(first).flatMap((pass, offset) =>
    (['map', 'reduce'] as const).flatMap((kind) => {
      const timing = timeline.stages.find((stage) => stage.pass === first + offset && enumWord(stage.kind) === kind);
      const name = job.passes.length > 1 ? `${names[first + offset]}: ${kind}` : kind;
      return pass[kind]?.tasks ? [[h('strong', wrapped(name)), ...stageCells(pass, kind, timing)]] : [];
    }),
  );
  const headings = [
    'Stage',
    'Progress',
    'Tasks',
    'Records in',
    'Records out',
    'Read',
    'Written',
    'Median task',
    'Rate',
  ];
  const body = rows.length > 0 ? table(headings, rows) : empty('Not planned yet.');
  const localShare = localShareOf(job.tallies);
  const remarks = [
    first > 0 && `the last ${MAX_PASSES} of ${job.passes.length} steps and rounds`,
    localShare !== undefined && `${Math.round(100 * localShare)}% of shuffled and broadcast bytes read locally`,
  ];
  return card('stages', 'Stages', remarks.filter(Boolean).join(' · '), body);
}

function stageCells(pass: Pass, kind: 'map' | 'reduce', timing: StageTiming | undefined): Child[] {
  const { fraction, accepted, tasks, stats } = pass[kind]!;
  const { recordsOut = 0, bytesIn = 0, bytesOut = 0 } = stats ?? {};
  return [
    meter(fraction, kind),
    `${formatCount(accepted)} / ${formatCount(tasks)}`,
    recordsIn(stats),
    formatCount(recordsOut),
    formatBytes(bytesIn),
    formatBytes(bytesOut),
    timing?.medianMs ? formatDuration(timing.medianMs) : '–',
    timing?.durationMs ? `${formatBytes(Math.round((1000 * bytesIn) / timing.durationMs))}/s` : '–',
  ];
}

export function countersCard({ job }: JobView): HTMLElement {
  const rows = Object.entries(job.counters)
    .sort(([a], [b]) => byName(a, b))
    .map(([name, total]) => [wrapped(name), formatCount(total)]);
  const skipped = job.badRecords > 0 && h('span.alarm', `${counted(job.badRecords, 'bad record')} skipped`);
  const body = rows.length > 0 ? table(['Counter', 'Total'], rows) : empty('Nothing has been counted.');
  return card('counters', 'Counters', skipped, body);
}

export function servicesCard({ job }: JobView): HTMLElement | false {
  const rows = Object.entries(figuresOf(job.tallies)).map(([name, { calls, remembered, retries, waitedMs }]) => [
    wrapped(name),
    ...[calls, remembered, retries].map(formatCount),
    formatDuration(waitedMs),
  ]);
  const headings = ['Service', 'Calls', 'Answers remembered', 'Retries', 'Waited'];
  return rows.length > 0 && card('services', 'Services', false, table(headings, rows));
}

export function hotKeysCard({ job, timeline: { hotKeys } }: JobView): HTMLElement {
  const names = passNames(job.passes);
  const rows = hotKeys.map(({ key, values, pass, by }) => [
    h('code', wrapped(key)),
    by ? link(h('a.chip', by.task), job.jobId, by.attemptId) : wrapped(names[pass]),
    meter(values / hotKeys[0].values, 'reduce'),
    formatCount(values),
  ]);
  const isEarly = job.endedAtMs === 0;
  const body = rows.length > 0 ? table(['Key', 'Task', '', 'Values'], rows) : empty(isEarly ? 'None yet.' : 'None.');
  return card('hot-keys', 'Hottest keys', isEarly && 'of finished reduce tasks only', body);
}

export function runningCard({ job, timeline }: JobView): Child {
  const running = timeline.attempts.filter(({ outcome }) => outcome === 'ATTEMPT_OUTCOME_RUNNING');
  const rows = running
    .slice(0, MAX_RUNNING)
    .map((attempt) => [
      attemptChip(job.jobId, attempt),
      h('code', wrapped(attempt.progress?.activity || 'starting')),
      wrapped(attempt.workerId),
      attempt.inputBytes === undefined ? '–' : formatBytes(attempt.inputBytes),
      formatDuration(attempt.durationMs),
    ]);
  const aside = running.length > rows.length && `the ${rows.length} oldest of ${formatCount(running.length)}`;
  return (
    rows.length > 0 && card('now', 'Running now', aside, table(['Attempt', 'At', 'Worker', 'Input', 'Time'], rows))
  );
}
