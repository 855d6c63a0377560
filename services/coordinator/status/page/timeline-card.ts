import { formatCount, formatDuration } from '../../../lib/job/units.js';
import { enumWord } from '../../../lib/rpc/enum-word.js';
import type { JobView, Timeline, TimelineAttempt } from '../view.js';
import { describeAttempt } from './attempt-card.js';
import { h, keyed, withAttributes, type Child } from './dom.js';
import { byName, card, empty, link, percent, wrapped } from './parts.js';

const LEGEND = ['map', 'reduce', 'failed', 'dropped', 'lost', 'straggler', 'retry', 'backup'];
const SECOND_STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];
const MAX_TICKS = 10;
const STALE_MS = 3000;

export function timelineCard({ job, timeline }: JobView, selectedId: number, nowMs: number): HTMLElement {
  const { attempts, totalAttempts, startMs, endMs } = timeline;
  const legend = LEGEND.map((name) => h('span.key', h(`span.bar.${name}`), name));
  if (attempts.length === 0) return card('timeline', 'Attempts by worker', legend, empty('No attempts to show.'));

  const spanMs = endMs - startMs;
  const workers = [...packLanes(attempts)].sort(([a], [b]) => byName(a, b));
  // The chart is one stop for the Tab key, and the arrow keys move within it.
  const tabStop = attempts.find(({ attemptId }) => attemptId === selectedId) ?? workers[0][1][0][0];
  const bar = (attempt: TimelineAttempt): HTMLElement => {
    const flags = (['straggler', 'retry', 'backup'] as const).filter((flag) => attempt[flag]);
    const classes = [enumWord(attempt.kind), enumWord(attempt.outcome), ...flags];
    // Few bars have room for the stage's name.
    const shortName = attempt.task.split(': ').at(-1);
    if (attempt.outputLost) classes.push('lost');
    if (attempt.attemptId === selectedId) classes.push('selected');
    return withAttributes(link(h(`a.bar.${classes.join('.')}`, h('span', shortName)), job.jobId, attempt.attemptId), {
      style: `left: ${percent((attempt.startedAtMs - startMs) / spanMs)}; width: ${percent(attempt.durationMs / spanMs)}`,
      tabindex: attempt === tabStop ? '0' : '-1',
      'aria-label': describeAttempt(attempt),
      title: [describeAttempt(attempt), attempt.inputs, attempt.error].filter((line) => line !== '').join('\n'),
    });
  };
  const rows = workers.map(([workerId, lanes]) => {
    const loss = job.notices.findLast((notice) => notice.kind === 'worker-lost' && notice.workerId === workerId);
    const isLost = loss && lanes.flat().every(({ startedAtMs }) => startedAtMs <= loss.atMs);
    const label = [wrapped(workerId), isLost && h('span.badge.failed', 'lost')];
    return keyed(workerId, row(label, ...lanes.map((lane) => h('div.lane', lane.map(bar)))));
  });
  const stepMs = tickStepMs(spanMs);
  const chart = h('div.chart', acceptedRow(timeline), h('div.scroll', rows), row('', axis(spanMs, stepMs)));
  const shown = `${formatCount(attempts.length)} of ${formatCount(totalAttempts)} attempts are shown`;
  return card(
    'timeline',
    'Attempts by worker',
    legend,
    withAttributes(chart, { style: `--tick: ${percent(stepMs / spanMs)}` }),
    attempts.length < totalAttempts && empty(`${shown}: the failed, running, repeated and slowest ones.`),
    job.endedAtMs === 0 && nowMs - endMs > STALE_MS && empty(`This chart is ${formatDuration(nowMs - endMs)} old.`),
    empty('Select an attempt to see its input, error and log. The arrow keys move between them.'),
  );
}

const row = (label: Child, ...content: Child[]): HTMLElement => h('div.row', h('div', label), h('div.plot', content));

/** Gives each worker as many lanes as it ran attempts at once. */
function packLanes(attempts: TimelineAttempt[]): Map<string, TimelineAttempt[][]> {
  const workers = new Map<string, TimelineAttempt[][]>();
  for (const attempt of attempts) {
    const lanes = workers.get(attempt.workerId) ?? [];
    workers.set(attempt.workerId, lanes);
    const free = lanes.find((lane) => (lane.at(-1)!.endedAtMs || Infinity) <= attempt.startedAtMs);
    if (free) free.push(attempt);
    else lanes.push([attempt]);
  }
  return workers;
}

function acceptedRow({ acceptedPerSlice }: Timeline): HTMLElement {
  const total = acceptedPerSlice.reduce((sum, count) => sum + count, 0);
  let soFar = 0;
  const points = acceptedPerSlice.map((count, slice) => {
    soFar += count;
    return `${percent((slice + 1) / acceptedPerSlice.length)} ${percent(1 - soFar / Math.max(total, 1))}`;
  });
  const style = `clip-path: polygon(0 100%, ${points.join(', ')}, 100% 100%)`;
  return row('tasks accepted', withAttributes(h('div.area'), { style }));
}

function tickStepMs(spanMs: number): number {
  const leastSeconds = spanMs / 1000 / MAX_TICKS;
  return 1000 * (SECOND_STEPS.find((step) => step >= leastSeconds) ?? 3600 * Math.ceil(leastSeconds / 3600));
}

function axis(spanMs: number, stepMs: number): HTMLElement {
  // The last label needs room to its right.
  const ticks = Array.from({ length: Math.ceil(spanMs / stepMs - 0.5) }, (_, index) => index * stepMs);
  const label = (ms: number): HTMLElement =>
    withAttributes(h('span', ms === 0 ? '0' : formatDuration(ms)), { style: `left: ${percent(ms / spanMs)}` });
  return h('div.axis', ticks.map(label));
}
