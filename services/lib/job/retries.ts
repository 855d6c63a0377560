// What every engine that retries tasks must agree on.
import { failure, type Failure, type FailureCode } from './failure.js';
import { counted, formatDuration } from './units.js';

const FATAL: readonly string[] = [
  'plugin-invalid',
  'bad-record',
  'input-changed',
  'path-unreachable',
  'limit-exceeded',
  'service-failed',
] satisfies FailureCode[];

/** No retry can help. */
export function isFatal({ code }: Failure): boolean {
  return FATAL.includes(code);
}

export function afterAttempts(last: Failure, attempts: number): Failure {
  return { ...last, message: `${last.message} (${counted(attempts, 'attempt')})` };
}

export function stallFailure(taskName: string, stallMs: number, activity: string): Failure {
  return failure(
    'stalled',
    `${taskName} made no progress for ${formatDuration(stallMs)}${activity && ` during ${activity}`}`,
    {
      hint:
        'If the work is slow but healthy, raise --stall-timeout, or have it show progress: ' +
        'a plugin by calling context.progress(), a Streaming command by printing a line to stderr.',
    },
  );
}
