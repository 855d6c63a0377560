import { formatDuration } from '../../../lib/job/units.js';
import { h, withAttributes } from './dom.js';

const STALE_MS = 3500;

export interface Contact {
  heardAtMs: number;
  /** Why the last request failed. */
  problem?: string;
}

/** The age of what is shown, as an alarm once the coordinator fails or is slow to answer. */
export function freshness({ heardAtMs, problem }: Contact, hasData: boolean): HTMLElement {
  const ageMs = performance.now() - heardAtMs;
  const age = ageMs < 1000 ? 'just now' : `${formatDuration(1000 * Math.floor(ageMs / 1000))} ago`;
  if (problem === undefined && ageMs < STALE_MS) return h('p.age.note', hasData && `Updated ${age}`);
  const cause = problem?.trim() ?? 'the coordinator does not answer';
  const text = [`Cannot refresh, and still trying: ${cause}.`, hasData && ` Last updated ${age}.`];
  return withAttributes(h('p.offline', text), { role: 'status' });
}
