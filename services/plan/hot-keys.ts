import type { TaskResult } from '../lib/job/spec.js';
import type { StepSummary } from '../lib/job/summary.js';

const KEYS_LISTED = 10;
/** So few values burden no task, whatever their share. */
const MIN_HOT_VALUES = 20;
const MIN_HOT_SHARE = 0.1;

/**
 * The keys that brought the most values. One is marked as hot if it alone is twice the work of the mean task, or if it
 * has a tenth of all values and twice those of an ordinary key. `writers` is the number of tasks that were shuffled.
 */
export function hottestKeys(reduces: readonly TaskResult[], writers: number): StepSummary['hotKeys'] {
  const keys = reduces.flatMap(({ hotKeys }) => hotKeys).sort((a, b) => b.values - a.values);
  const total = reduces.reduce((sum, { stats }) => sum + (stats?.recordsIn ?? 0), 0);
  const ordinary = keys.length > 1 ? keys.at(-1)!.values : 1;
  const isHot = (values: number): boolean =>
    // One value from each writer is what any common key has left after combining.
    values > Math.max(writers, MIN_HOT_VALUES) &&
    (values >= (2 * total) / reduces.length || (values >= MIN_HOT_SHARE * total && values >= 2 * ordinary));
  return keys.slice(0, KEYS_LISTED).map((key) => (isHot(key.values) ? { ...key, hot: true } : key));
}
