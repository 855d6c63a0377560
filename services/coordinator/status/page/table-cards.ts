import { figuresOf } from '../../../lib/calls/figures.js';
import { counted, formatBytes, formatCount, formatDuration } from '../../../lib/job/units.js';
import { enumWord } from '../../../lib/rpc/enum-word.js';
import type { Pass } from '../../../lib/rpc/generated/mr/v1/jobs.js';
import type { JobView, StageTiming } from '../view.js';
import { h, type Child } from './dom.js';
import { byName, card, clipped, empty, meter, table } from './parts.js';

const MAX_PASSES = 50;
const MAX_HOT_KEYS = 20;

const stepName = ({ step, round }: Pass): string => (round > 0 ? `${step}, round ${round + 1}` : step);

export function stagesCard({ job, timeline }: JobView): HTMLElement {
  const first = Math.max(0, job.passes.length - MAX_PASSES);
  const rows = job.passes.slice(first).flatMap((pass, offset) =>
    (['map', 'reduce'] as const).flatMap((kind) => {
      const timing = timeline.stages.find((stage) => stage.pass === first + offset && enumWord(stage.kind) === kind);
      const name = job.passes.length > 1 ? `${stepName(pass)}: ${kind}` : kind;
      return pass[kind]?.tasks ? [[h('strong', clipped(name)), ...stageCells(pass, kind, timing)]] : [];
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
  return card('stages', 'Stages', first > 0 && `the last ${MAX_PASSES} of ${job.passes.length} steps and rounds`, body);
}

function stageCells(pass: Pass, kind: 'map' | 'reduce', timing: StageTiming | undefined): Child[] {
  const { fraction, accepted, tasks, stats } = pass[kind]!;
  const { recordsIn = 0, recordsOut = 0, bytesIn = 0, bytesOut = 0 } = stats ?? {};
  return [
    meter(fraction, kind),
    `${formatCount(accepted)} / ${formatCount(tasks)}`,
    formatCount(recordsIn),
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
    .map(([name, total]) => [clipped(name), formatCount(total)]);
  const skipped = job.badRecords > 0 && h('span.alarm', `${counted(job.badRecords, 'bad record')} skipped`);
  const body = rows.length > 0 ? table(['Counter', 'Total'], rows) : empty('Nothing has been counted.');
  return card('counters', 'Counters', skipped, body);
}

export function servicesCard({ job }: JobView): HTMLElement | false {
  const rows = Object.entries(figuresOf(job.tallies)).map(([name, { calls, remembered, retries, waitedMs }]) => [
    clipped(name),
    ...[calls, remembered, retries].map(formatCount),
    formatDuration(waitedMs),
  ]);
  const headings = ['Service', 'Calls', 'Answers remembered', 'Retries', 'Waited'];
  return rows.length > 0 && card('services', 'Services', false, table(headings, rows));
}

export function hotKeysCard({ job }: JobView): HTMLElement {
  const keys = job.passes
    .flatMap((pass) => pass.hotKeys.map((hot) => ({ ...hot, pass })))
    .sort((a, b) => b.values - a.values)
    .slice(0, MAX_HOT_KEYS);
  const rows = keys.map(({ key, values, pass }) => [
    h('code', clipped(job.passes.length > 1 ? `${stepName(pass)}: ${key}` : key)),
    meter(values / keys[0].values, 'reduce'),
    formatCount(values),
  ]);
  const body =
    rows.length > 0 ? table(['Key', '', 'Values'], rows) : empty('They are known once a reduce stage has ended.');
  return card('hot-keys', 'Hottest keys', false, body);
}
