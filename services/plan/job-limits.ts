import { failure, type Failure } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import type { Settings } from '../lib/job/spec.js';
import { formatCount } from '../lib/job/units.js';

export interface JobTotals {
  badRecords: number;
  counterNames: number;
}

/** The limits that no single task can check. */
export function jobLimitFailure(
  { badRecords, counterNames }: JobTotals,
  { maxBadRecords }: Settings,
): Failure | undefined {
  if (badRecords > maxBadRecords) {
    const message = `the job met ${formatCount(badRecords)} bad records, and may skip only ${formatCount(maxBadRecords)}`;
    return failure('bad-record', message, {
      hint: 'Raise --max-bad-records to skip them all, or leave it out to see the first.',
    });
  }
  if (counterNames > LIMITS.counters) {
    return failure('limit-exceeded', `the job has more than ${formatCount(LIMITS.counters)} counters`, {
      hint: 'To count by a value from the data, emit it as a key.',
    });
  }
  return undefined;
}
