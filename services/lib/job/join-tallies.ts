// Tasks tally the types of a join's keys, since only the whole job can tell that no key could match.
import { MillraceError } from './failure.js';
import type { Graph } from './graph.js';

const PREFIX = 'keys';

export function keyTypeTally(seen: { join: number; side: 'left' | 'right'; part: number; family: string }): string {
  return [PREFIX, seen.join, seen.part, seen.side, seen.family].join(':');
}

/** Throws if a part of some join's key has values on both sides, and none of the same type. */
export function checkKeyTypes({ nodes }: Graph, tallies: readonly string[]): void {
  const parts = new Map<string, Record<string, Set<string>>>();
  for (const [prefix, join, part, side, family] of tallies.toSorted().map((name) => name.split(':'))) {
    if (prefix !== PREFIX) continue;
    if (!parts.has(`${join}:${part}`)) parts.set(`${join}:${part}`, { left: new Set(), right: new Set() });
    parts.get(`${join}:${part}`)![side].add(family);
  }
  for (const [name, { left, right }] of parts) {
    if (left.size === 0 || right.size === 0 || [...left].some((family) => right.has(family))) continue;
    const [join, part] = name.split(':').map(Number);
    const operator = nodes.flatMap(({ operators = [] }) => operators).find(({ id }) => id === join)!;
    const which = parts.has(`${join}:1`) ? `in key ${part + 1}, ` : '';
    const found = `${which}the left side has ${[...left].join(' and ')}, and the right side has ${[...right].join(' and ')}`;
    throw new MillraceError('plugin-invalid', `no key can match in the ${operator.name} at ${operator.at}: ${found}`, {
      hint: "Give the key one type on both sides, with the source's option types or with a selector.",
    });
  }
}
