// Permits where there is no coordinator.
import { type Allot, Allotments } from './allotments.js';

const running = new Set<number>();
/** One for the process, so that a rate holds from each task to the next. */
const allotments = new Allotments((attempt) => running.has(attempt));
let attempts = 0;

export function localPermits(): { allot: Allot; release(): void } {
  const attempt = ++attempts;
  running.add(attempt);
  return {
    allot: (request) => Promise.resolve(allotments.allot(attempt, request, performance.now())),
    release() {
      running.delete(attempt);
      allotments.release(attempt);
    },
  };
}
