import { TALLIES } from './spec.js';

/** The share of the shuffled and broadcast bytes that tasks found on their own worker, if any were counted. */
export function localShareOf(tallies: Record<string, number>): number | undefined {
  const { [TALLIES.localBytes]: local = 0, [TALLIES.fetchedBytes]: fetched = 0 } = tallies;
  return local + fetched > 0 ? local / (local + fetched) : undefined;
}
