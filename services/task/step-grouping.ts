// A step's `combine` and `partition` run inside `emit` or a merge. Wrapped, their errors carry their own names, and
// are not taken for a fault of whichever record happened to be in hand.
import type { Grouping } from '../lib/records/grouping.js';
import type { Partitioning } from '../lib/records/partition.js';
import type { Attempt } from './attempt.js';
import { pluginError } from './plugin-errors.js';

export function groupingOf(attempt: Attempt): Grouping {
  const { order, groupBy, combine } = attempt.step;
  return { order, groupBy, combine: combine && blamed(attempt, 'combine', combine) };
}

export function partitioningOf(attempt: Attempt): Partitioning {
  const { partition } = attempt.step;
  if (partition === 'hash') return { kind: 'hash' };
  if (partition === 'range') return { kind: 'range', boundaries: attempt.task.plan.boundaries };
  return { kind: 'custom', choose: blamed(attempt, 'partition', partition) };
}

function blamed<A, B>(attempt: Attempt, name: string, call: (a: A, b: B) => unknown): (a: A, b: B) => unknown {
  return (a, b) => {
    try {
      return call(a, b);
    } catch (error) {
      throw attempt.fail(pluginError(`${name} failed`, error));
    }
  };
}
