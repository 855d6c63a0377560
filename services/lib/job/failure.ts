import { describeFullDisk } from './disk-full.js';

/** Why an attempt or a job ended badly. The code says who is to blame, and so which limit it counts against. */
export type FailureCode =
  // Charged to the task, up to --max-attempts.
  | 'plugin-error'
  | 'out-of-memory'
  | 'stalled'
  | 'disk-full'
  | 'storage-error'
  | 'internal-error'
  // No retry can help, so the job fails at once.
  | 'plugin-invalid'
  | 'bad-record'
  | 'input-changed'
  | 'path-unreachable'
  | 'limit-exceeded'
  | 'service-failed'
  // A death, which has a limit of its own.
  | 'process-died'
  | 'lease-expired'
  | 'worker-lost'
  // Not this task's fault.
  | 'drained'
  | 'segment-lost'
  | 'worker-unreachable'
  // Of a whole job.
  | 'refused'
  | 'cancelled';

/** A failure as it is reported, journaled and shown. */
export interface Failure {
  code: string;
  /** Where and what, in one line. */
  message: string;
  /** The error and its stack, in the user's own lines. */
  detail: string;
  /** What to do about it. */
  hint: string;
  mapAttempts: number[];
  workerId: string;
}

export type FailureExtras = Partial<Omit<Failure, 'code' | 'message'>>;

export function failure(code: FailureCode, message: string, extras: FailureExtras = {}): Failure {
  return { code, message, detail: '', hint: '', mapAttempts: [], workerId: '', ...extras };
}

/** An error that is worded for the user. With the code `refused`, nothing was started. */
export class MillraceError extends Error {
  override readonly name = 'MillraceError';
  readonly failure: Failure;

  constructor(code: FailureCode, message: string, extras: FailureExtras = {}) {
    super(message);
    this.failure = failure(code, message, extras);
  }

  static from({ code, message, ...extras }: Failure): MillraceError {
    return new MillraceError(code as FailureCode, message, extras);
  }
}

/** The `code` of a system error. It avoids `instanceof`, which fails for errors from another realm such as jest's. */
export function errorCode(error: unknown): string | undefined {
  const code = (error as { code?: unknown } | null | undefined)?.code;
  return typeof code === 'string' ? code : undefined;
}

export function errorMessage(error: unknown): string {
  const message = (error as { message?: unknown } | null | undefined)?.message;
  return typeof message === 'string' ? message : String(error);
}

/** Words an error that the engine's own code met. Errors thrown by a plugin are worded by the runner. */
export function toFailure(error: unknown): Failure {
  if (error instanceof MillraceError) return error.failure;
  const code = errorCode(error);
  if (code === 'ENOSPC' || code === 'EDQUOT') {
    const { message, hint } = describeFullDisk(error);
    return failure('disk-full', message, { hint });
  }
  if (code !== undefined && /^E[A-Z]+$/.test(code)) return failure('storage-error', errorMessage(error));
  return failure('internal-error', errorMessage(error), { detail: (error as Error | undefined)?.stack ?? '' });
}

export function formatFailure({ message, detail, hint }: Failure): string {
  const rest = [detail, hint].filter((text) => text !== '').map((text) => text.replace(/^/gm, '  '));
  return [message, ...rest].join('\n');
}

/** For a log line: where, and the plugin's error without its stack. */
export function briefFailure({ code, message, detail }: Failure): string {
  const [firstLine] = detail.split('\n', 1);
  return code === 'plugin-error' && /^\S/.test(firstLine) ? `${message}: ${firstLine}` : message;
}
