import { counted, formatBytes, formatCount, formatDuration } from '../../../lib/job/units.js';
import type { JobView, StatusView } from '../view.js';
import { attemptCard } from './attempt-card.js';
import { h, keyed, type Child } from './dom.js';
import { failuresCard, failureText } from './failures-card.js';
import { graphCard } from './graph-card.js';
import { badge } from './parts.js';
import { countersCard, hotKeysCard, runningCard, servicesCard, stagesCard } from './table-cards.js';
import { timelineCard } from './timeline-card.js';
import { troubleCard } from './trouble-card.js';

/** With no view, the coordinator has not yet answered about this job. */
export function jobPanel(view: StatusView | undefined, attemptId: number, problem?: string): HTMLElement {
  if (!view) return h('div.welcome', h('h1', problem === undefined ? 'Loading…' : 'Nothing to show'), h('p', problem));
  const { jobs, workers, selected, nowMs } = view;
  if (!selected) {
    return jobs.length > 0
      ? h('div.welcome', h('h1', 'No such job'), h('p', 'The coordinator remembers only its latest jobs.'))
      : h('div.welcome', h('h1', 'No jobs yet'), h('pre', 'mr run wc INPUT -o DIR --coordinator HOST:PORT'));
  }
  const { job } = selected;
  const submitted = new Date(job.submittedAtMs).toLocaleString();
  const starved = job.state === 'JOB_STATE_RUNNING' && workers.length === 0;
  const delay = job.endedAtMs === 0 && job.notices.findLast(({ kind }) => kind === 'publishing-delayed');
  const article = h(
    'article',
    h(
      'header',
      h('div.title', h('h1', job.name), badge(job.state)),
      h('p.note', h('code', job.jobId), ` · submitted ${submitted} · output `, h('code', job.output)),
      starved && h('div.verdict.waiting', 'No worker is connected, so this job is waiting.'),
      delay && h('div.verdict.waiting', h('strong', delay.message), h('p.note', delay.hint)),
      job.state === 'JOB_STATE_FAILED' && job.failure && h('div.verdict', failureText(job.failure)),
    ),
    tiles(selected, nowMs),
    troubleCard(selected),
    graphCard(selected, nowMs),
    stagesCard(selected),
    servicesCard(selected),
    runningCard(selected),
    timelineCard(selected, attemptId, nowMs),
    h('div.columns', countersCard(selected), hotKeysCard(selected)),
    failuresCard(selected),
    attemptId > 0 && attemptCard(selected, attemptId),
  );
  return keyed(job.jobId, article);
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
      read('recordsIn') > 0
        ? `${formatCount(perSecond(read('recordsIn')))} records/s`
        : `${formatBytes(read('bytesIn'))} read`,
    ),
    tile('Attempts', formatCount(job.attempts), [
      h(`span.${job.failedAttempts > 0 ? 'alarm' : ''}`, `${formatCount(job.failedAttempts)} failed`),
      timeline.redoneTasks > 0 && [' · ', h('span.alarm', `${formatCount(timeline.redoneTasks)} redone`)],
      job.backupAttempts > 0 && ` · ${counted(job.backupAttempts, 'backup')}`,
    ]),
    tile('Skew', skew > 0 ? `${skew.toFixed(1)}×` : '–', 'largest reduce over mean'),
  );
}
