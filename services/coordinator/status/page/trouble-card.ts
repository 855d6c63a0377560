import { formatCount } from '../../../lib/job/units.js';
import type { Notice } from '../../../lib/rpc/generated/mr/v1/jobs.js';
import type { JobView } from '../view.js';
import { h, keyed, type Child } from './dom.js';
import { attemptChip, card, timeOfDay } from './parts.js';

const REDONE_SHOWN = 12;

/** What befell the cluster. Failed attempts have a card of their own. */
export function troubleCard(view: JobView): Child {
  const notices = view.job.notices.filter(({ kind }) => kind !== 'attempt-failed').reverse();
  const rows = notices.map((notice) => {
    const { atMs, message, hint } = notice;
    const text = h('div', h('p', message), hint && h('p.note', hint), redoneAfter(notice, view));
    return keyed(`${atMs} ${message}`, h('li', h('span.note', timeOfDay(atMs)), text));
  });
  return rows.length > 0 && card('trouble', 'Trouble', 'newest first', h('ol.scroll', rows));
}

function redoneAfter({ kind, workerId, atMs }: Notice, { job, timeline }: JobView): Child {
  if (kind !== 'output-lost') return undefined;
  const redone = timeline.attempts.filter(
    ({ redoes, startedAtMs }) => redoes?.workerId === workerId && startedAtMs >= atMs,
  );
  const chips = redone.slice(0, REDONE_SHOWN).map((attempt) => attemptChip(job.jobId, attempt));
  const more = redone.length > chips.length && `and ${formatCount(redone.length - chips.length)} more`;
  return chips.length > 0 && h('p.chips.note', 'Redone as', chips, more);
}
