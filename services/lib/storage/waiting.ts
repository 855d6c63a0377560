// A request to S3 has time limits of its own, so a task that waits for one has not stalled.
const TICK_MS = 100;

const watchers = new Set<() => void>();
let requests = 0;
let timer: NodeJS.Timeout | undefined;

/** Calls `tick` several times a second for as long as this process waits for S3. Returns a function that ends that. */
export function watchStorage(tick: () => void): () => void {
  watchers.add(tick);
  return () => watchers.delete(tick);
}

/** Only tasks watch, and a task's locations have been reached before, by whoever planned it. */
export function isInTask(): boolean {
  return watchers.size > 0;
}

export async function awaitingStore<Result>(request: () => Promise<Result>): Promise<Result> {
  const tick = (): void => watchers.forEach((watcher) => watcher());
  if (requests++ === 0) timer = setInterval(tick, TICK_MS).unref();
  try {
    return await request();
  } finally {
    if (--requests === 0) clearInterval(timer);
    tick();
  }
}
