// A step's `combine` and `partition` run inside `emit` or a merge. Wrapped, their errors carry their own names, and
// are not taken for a fault of whichever record happened to be in hand.
import type { Grouping } from '../lib/records/grouping.js';
import type { Attempt } from './attempt.js';
import { pluginError } from './plugin-errors.js';

export function groupingOf(attempt: Attempt): Grouping {
  const { order, groupBy, combine } = attempt.step;
  return { order, groupBy, combine: combine && blamed(attempt, 'combine', combine) };
}

export function customPartitionOf(attempt: Attempt): ((key: unknown, reducers: number) => unknown) | undefined {
  const { partition } = attempt.step;
  return typeof partition === 'function' ? blamed(attempt, 'partition', partition) : undefined;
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
