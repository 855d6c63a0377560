import { counted, formatBytes, formatCount, formatDuration } from '../../../lib/job/units.js';
import type { JobView, StatusView } from '../view.js';
import { attemptCard } from './attempt-card.js';
import { h, type Child } from './dom.js';
import { failuresCard, failureText } from './failures-card.js';
import { badge } from './parts.js';
import { countersCard, hotKeysCard, servicesCard, stagesCard } from './table-cards.js';
import { timelineCard } from './timeline-card.js';

export function jobPanel({ jobs, workers, selected, nowMs }: StatusView, attemptId: number): HTMLElement {
  if (!selected) {
    return jobs.length > 0
      ? h('div.welcome', h('h1', 'No such job'), h('p', 'The coordinator remembers only its latest jobs.'))
      : h('div.welcome', h('h1', 'No jobs yet'), h('pre', 'mr run wc INPUT -o DIR --coordinator HOST:PORT'));
  }
  const { job } = selected;
  const submitted = new Date(job.submittedAtMs).toLocaleString();
  const starved = job.state === 'JOB_STATE_RUNNING' && workers.length === 0;
  return h(
    'article',
    h(
      'header',
      h('div.title', h('h1', job.name), badge(job.state)),
      h('p.note', h('code', job.jobId), ` · submitted ${submitted} · output `, h('code', job.output)),
      starved && h('div.verdict.waiting', 'No worker is connected, so this job is waiting.'),
      job.state === 'JOB_STATE_FAILED' && job.failure && h('div.verdict', failureText(job.failure)),
    ),
    tiles(selected, nowMs),
    stagesCard(selected),
    servicesCard(selected),
    timelineCard(selected, attemptId, attemptCard(selected, attemptId)),
    h('div.columns', countersCard(selected), hotKeysCard(selected)),
    failuresCard(selected),
  );
}

function tiles({ job, timeline }: JobView, nowMs: number): HTMLElement {
  const elapsedMs = Math.max(1, (job.endedAtMs || nowMs) - job.submittedAtMs);
  const perSecond = (amount: number): number => Math.round((1000 * amount) / elapsedMs);
  const stages = job.passes.flatMap(({ map, reduce }) => [map, reduce]);
  const tasks = (field: 'tasks' | 'accepted' | 'running'): string =>
    formatCount(stages.reduce((total, stage) => total + (stage?.[field] ?? 0), 0));
  const read = (field: 'bytesIn' | 'recordsIn'): number =>
    job.passes.reduce((total, { map }) => total + (map?.stats?.[field] ?? 0), 0);
  const stragglers = timeline.attempts.filter(({ straggler }) => straggler).length;
  const skew = Math.max(0, ...job.passes.map(({ skew }) => skew));
  const tile = (label: string, value: string, note: Child): HTMLElement =>
    h('div.tile', h('h2', label), h('strong', value), h('div.note', note));

  return h(
    'div.tiles',
    tile('Elapsed', formatDuration(elapsedMs), counted(stragglers, 'straggler')),
    tile('Tasks accepted', `${tasks('accepted')} / ${tasks('tasks')}`, `${tasks('running')} running`),
    tile(
      'Throughput',
      `${formatBytes(perSecond(read('bytesIn')))}/s`,
      `${formatCount(perSecond(read('recordsIn')))} records/s`,
    ),
    tile('Attempts', formatCount(job.attempts), [
      h(`span.${job.failedAttempts > 0 ? 'alarm' : ''}`, `${formatCount(job.failedAttempts)} failed`),
      ` · ${counted(job.backupAttempts, 'backup')}`,
    ]),
    tile('Skew', skew > 0 ? `${skew.toFixed(1)}×` : '–', 'largest reduce over mean'),
  );
}
