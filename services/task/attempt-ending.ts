// Ending an attempt aborts its signal, which rejects whatever the plugin had left waiting on that. Such a rejection is
// nobody's fault, while any other AbortError that goes unhandled means that some work was not done.

const reasons = new WeakSet<object>();
let endingsThisTurn = 0;

export class AttemptEnding extends AbortController {
  override abort(): void {
    if (this.signal.aborted) return;
    super.abort();
    reasons.add(this.signal.reason as object);
    endingsThisTurn++;
    setImmediate(() => endingsThisTurn--);
  }
}

export function isEchoOfEnding(error: unknown): boolean {
  const { name, cause } = (error ?? {}) as Partial<Error>;
  if (name !== 'AbortError') return false;
  // Some libraries answer an abort at once with an error of their own, which does not name the reason.
  return reasons.has(error as object) || reasons.has(cause as object) || endingsThisTurn > 0;
}
