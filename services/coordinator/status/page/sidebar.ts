import { formatCount, formatDuration } from '../../../lib/job/units.js';
import { enumWord } from '../../../lib/rpc/enum-word.js';
import type { Notice, Worker } from '../../../lib/rpc/generated/mr/v1/jobs.js';
import type { JobRow, StatusView } from '../view.js';
import { h, withAttributes } from './dom.js';
import { badge, byName, empty, link, meter, timeOfDay, wrapped } from './parts.js';

const MAX_WORKERS = 100;

export function sidebar(view: StatusView | undefined, selectedId: string): HTMLElement {
  const logo = withAttributes(h('img'), { src: 'icon.svg', alt: '' });
  const brand = withAttributes(h('a.brand', logo, 'Millrace'), { href: '#' });
  if (!view) return h('aside', brand);
  const { jobs, workers, losses, nowMs } = view;
  const busy = workers.reduce((total, { running }) => total + running, 0);
  const slots = workers.reduce((total, { slots }) => total + slots, 0);
  const live = jobs.filter(({ endedAtMs }) => endedAtMs === 0);
  const ended = jobs.filter(({ endedAtMs }) => endedAtMs !== 0);
  const rows = [...live, ...ended].map((job) => jobRow(job, job.jobId === selectedId, nowMs));
  return h(
    'aside',
    brand,
    h('h2', 'Jobs', h('span', `${live.length} running`)),
    h('nav', rows, jobs.length === 0 && empty('None yet')),
    h('h2', 'Workers', h('span', `${formatCount(busy)} of ${formatCount(slots)} slots busy`)),
    h(
      'div.workers',
      losses.toReversed().map(lostRow),
      workers
        .toSorted((a, b) => byName(a.workerId, b.workerId))
        .slice(0, MAX_WORKERS)
        .map(workerRow),
      workers.length === 0 && empty('None connected'),
      workers.length > MAX_WORKERS && empty(`and ${formatCount(workers.length - MAX_WORKERS)} more`),
    ),
    withAttributes(h('a.metrics', 'Prometheus metrics'), { href: 'metrics' }),
  );
}

function jobRow(job: JobRow, selected: boolean, nowMs: number): HTMLElement {
  const row = h(
    `a.job.${selected ? 'selected' : ''}`,
    h('div.line', h('strong', wrapped(job.name)), badge(job.state)),
    h('div.line.note', h('span', job.jobId), formatDuration((job.endedAtMs || nowMs) - job.submittedAtMs)),
    job.endedAtMs === 0 && meter(job.fraction, enumWord(job.state)),
  );
  return link(row, job.jobId);
}

function lostRow({ workerId, atMs }: Notice): HTMLElement {
  const line = h('div.line', wrapped(workerId), h('span.badge.failed', 'lost'));
  return h('div.worker.lost', line, h('div.note', `at ${timeOfDay(atMs)}`));
}

function workerRow({ workerId, address, running, slots, setAside }: Worker): HTMLElement {
  return h(
    'div.worker',
    h('div.line', wrapped(workerId), setAside ? h('span.badge.failed', 'set aside') : `${running}/${slots}`),
    h('div.note', address),
    meter(running / Math.max(slots, running, 1), 'running'),
  );
}
