// What a service has cost. The figures travel as tallies, so that they add up over tasks.
import type { ServiceFigures } from '../job/summary.js';
import { counted, formatCount, formatDuration } from '../job/units.js';

const TALLY = /^service:(calls|remembered|retries|waitedMs):(.*)$/s;

export function noFigures(): ServiceFigures {
  return { calls: 0, remembered: 0, retries: 0, waitedMs: 0 };
}

export function talliesOf(service: string, figures: ServiceFigures): Record<string, number> {
  const tallies = Object.entries(figures).map(([figure, value]) => [`service:${figure}:${service}`, Math.round(value)]);
  return Object.fromEntries(tallies) as Record<string, number>;
}

export function withoutFigures(tallies: Record<string, number> = {}): Record<string, number> {
  return Object.fromEntries(Object.entries(tallies).filter(([tally]) => !TALLY.test(tally)));
}

/** By service, in the order of their names. */
export function figuresOf(...tallies: Record<string, number>[]): Record<string, ServiceFigures> {
  const services = new Map<string, ServiceFigures>();
  for (const [tally, value] of tallies.flatMap((each) => Object.entries(each))) {
    const [, figure, service] = TALLY.exec(tally) ?? [];
    if (service === undefined) continue;
    const figures = services.get(service) ?? noFigures();
    figures[figure as keyof ServiceFigures] += value;
    services.set(service, figures);
  }
  return Object.fromEntries([...services].sort(([a], [b]) => (a < b ? -1 : 1)));
}

export function describeFigures({ calls, remembered, retries, waitedMs }: ServiceFigures): string {
  const retried = `${formatCount(retries)} ${retries === 1 ? 'retry' : 'retries'}`;
  return `${counted(calls, 'call')}, ${counted(remembered, 'answer')} remembered, ${retried}, waited ${formatDuration(waitedMs)}`;
}
