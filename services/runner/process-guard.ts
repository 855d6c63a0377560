// The ways in which a plugin can go wrong outside any call, where only the process as a whole can see it.
import { MillraceError } from '../lib/job/failure.js';
import { isEchoOfEnding } from '../task/attempt-ending.js';
import { pluginError } from '../task/plugin-errors.js';
import type { ProgressBoard } from '../task/progress-board.js';

/**
 * With nothing left on the event loop, only a timer that is not referenced, or the attempt's abort, can still settle
 * what the plugin awaits. The wait leaves time for those, and for a backup attempt to win.
 */
const DEADLOCK_MS = 15_000;

export interface GuardListeners {
  onFault(error: MillraceError): void;
  /** The process is ending, so only synchronous work gets done. */
  onExit(error: MillraceError): void;
}

/** Watches this process until the function that it returns is called. */
export function guardProcess(board: ProgressBoard, { onFault, onExit }: GuardListeners): () => void {
  let deadlock: NodeJS.Timeout | undefined;
  const report = (error: MillraceError): void =>
    onFault(board.isLoading ? MillraceError.from({ ...error.failure, code: 'plugin-invalid' }) : error);
  const stray = (what: string) => (error: unknown) => {
    if (isEchoOfEnding(error)) return;
    report(pluginError(`the plugin ${what}, during ${board.read().activity}`, error));
  };
  const listeners = Object.entries({
    uncaughtException: stray('threw an error outside any call'),
    unhandledRejection: stray('left a rejected promise unhandled'),
    exit: (code: number) => {
      const message = `the plugin called process.exit(${code}) during ${board.read().activity}`;
      onExit(new MillraceError('process-died', message));
    },
    beforeExit: () => {
      const { ticks, activity } = board.read();
      const giveUp = (): void => {
        if (board.read().ticks !== ticks) return;
        const message = `${activity} awaits a promise that nothing is left to settle`;
        report(new MillraceError('stalled', message, { hint: 'Look for a callback that is never called.' }));
      };
      deadlock = setTimeout(giveUp, board.isLoading ? 0 : DEADLOCK_MS);
    },
  });
  for (const [event, listener] of listeners) process.on(event, listener);
  return () => {
    clearTimeout(deadlock);
    for (const [event, listener] of listeners) process.off(event, listener);
  };
}
