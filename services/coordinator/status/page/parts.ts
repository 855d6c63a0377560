import { formatCount } from '../../../lib/job/units.js';
import { enumWord } from '../../../lib/rpc/enum-word.js';
import type { JobState } from '../../../lib/rpc/generated/mr/v1/jobs.js';
import type { TaskStats } from '../../../lib/rpc/generated/mr/v1/mr.js';
import type { AttemptRef, LogTail } from '../view.js';
import { h, keyed, withAttributes, type Child } from './dom.js';
import { hashOf } from './selection.js';

/** Colours, cursor moves, titles and links, as a program writes them for a terminal. */
// eslint-disable-next-line no-control-regex -- These sequences start with ESC.
const TERMINAL_CODES = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\)|[ -/]*[0-~])/g;

export const withoutCodes = (text: string): string => text.replace(TERMINAL_CODES, '');

export const percent = (fraction: number): string => `${(100 * fraction).toFixed(3)}%`;

export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export const badge = (state: JobState): HTMLElement => h(`span.badge.${enumWord(state)}`, enumWord(state));

export const empty = (text: string): HTMLElement => h('p.empty', text);

/** Text of any length, which takes as many lines as it needs. */
export const wrapped = (text: string): HTMLElement => h('span.wrapped', text);

export const timeOfDay = (atMs: number): string => new Date(atMs).toLocaleTimeString();

/** Input that is read in blocks has no count of records. */
export const recordsIn = ({ recordsIn = 0, bytesIn = 0 }: Partial<TaskStats> = {}): string =>
  recordsIn === 0 && bytesIn > 0 ? 'not counted' : formatCount(recordsIn);

export function link(element: HTMLElement, jobId: string, attemptId?: number): HTMLElement {
  return withAttributes(element, { href: hashOf(jobId, attemptId) });
}

export function attemptChip(jobId: string, { attemptId, task, workerId }: AttemptRef): HTMLElement {
  return withAttributes(link(h('a.chip', `${task} #${attemptId}`), jobId, attemptId), { title: `on ${workerId}` });
}

export function card(name: string, title: string, aside: Child, ...body: Child[]): HTMLElement {
  return keyed(name, h(`section.card.${name}`, h('header', h('h2', title), h('div.note', aside)), body));
}

export function meter(fraction: number, tone: string): HTMLElement {
  return withAttributes(h(`div.meter.${tone}`, withAttributes(h('div'), { style: `width: ${percent(fraction)}` })), {
    role: 'meter',
    'aria-valuenow': String(Math.round(100 * fraction)),
  });
}

export function table(headings: string[], rows: Child[][]): HTMLElement {
  const row = (tag: string, cells: Child[]): HTMLElement => h('tr', ...cells.map((cell) => h(tag, cell)));
  const body = rows.map((cells) => row('td', cells)).map((each) => keyed(each.querySelector('a')?.hash ?? '', each));
  return h('div.scroll', h('table', h('thead', row('th', headings)), h('tbody', body)));
}

export function logBlock({ text, truncated }: LogTail): HTMLElement {
  return h('div.log', h('h3', truncated ? 'End of its log' : 'Log'), h('pre', withoutCodes(text)));
}
