/** What ends a whole attempt, with no record to blame. */
export type Trouble =
  | { kind: 'down'; error: unknown; failures: number }
  | { kind: 'misshapen'; problem: string }
  | { kind: 'unstorable' | 'store'; error: unknown }
  | { kind: 'namesake' };

const refusals = new WeakSet<object>();

export function noteRefusal(error: unknown): void {
  if (typeof error === 'object' && error !== null) refusals.add(error);
}

/** Whether a service gave this error for a record. Another attempt would pay for the task's calls only to get it again. */
export function isRefusal(error: unknown): boolean {
  return refusals.has(error as object);
}
