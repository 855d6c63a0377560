import { formatFailure, toFailure } from '../lib/job/failure.js';
import { terminal } from './terminal.js';

export const EXIT = { success: 0, failed: 1, refused: 2, interrupted: 130 } as const;

/** Prints an error, and returns the exit code that goes with it. */
export function reportError(error: unknown): number {
  const failure = toFailure(error);
  terminal.log('error', formatFailure(failure), { code: failure.code });
  return failure.code === 'refused' ? EXIT.refused : EXIT.failed;
}

/** A terminal signals the whole group, and a wrapper such as npm passes the same signal on a moment later. */
const ECHO_MS = 500;

/** Aborts, with the signal's name as the reason, on Ctrl-C, Ctrl-Break, SIGTERM or a hang-up. A second one exits at once. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let firstAtMs: number | undefined;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGBREAK']) {
    process.on(name, () => {
      firstAtMs ??= Date.now();
      if (Date.now() - firstAtMs > ECHO_MS) process.exit(EXIT.interrupted);
      controller.abort(name);
    });
  }
  return controller.signal;
}

/** For a service, SIGTERM is the ordinary way to end. */
export function exitCodeOfStop(signal: AbortSignal): number {
  return signal.reason === 'SIGTERM' ? EXIT.success : EXIT.interrupted;
}
