// A plugin's bundle has its own copy of `defineService`, so it finds the running task through a global.
import type { JobShape } from '../job/spec.js';
import type { Service } from './service.js';

export interface ServiceHost {
  request(service: Service, argument: unknown): Promise<unknown>;
}

interface HostSlot {
  /** The services that code in this process has defined, by name. */
  defined: Map<string, Service>;
  current(): ServiceHost | undefined;
  /** For calls outside any task. Only the package sets it, so a plugin cannot pay for a call each time it loads. */
  fallback?: ServiceHost;
}

/** Calls that a task keeps ready for a service with no `concurrency`: at least, and at most. */
const MIN_CALLS = 16;
const MAX_CALLS = 256;
const MAX_ROWS = 16_384;
/** One task alone can use up a rate, so long as a call takes no longer than this. */
const SLOW_CALL_MS = 2000;

const SLOT = Symbol.for('millrace.services.1');

export function hostSlot(): HostSlot {
  return ((globalThis as { [SLOT]?: HostSlot })[SLOT] ??= { defined: new Map(), current: () => undefined });
}

/** How many rows should be in flight to fill the batches of the plugin's services. Undefined if it defined none. */
export function rowsToFillBatches(): number | undefined {
  const rows = [...hostSlot().defined.values()].map(({ batch = 1, concurrency, intervalMs }) => {
    const forRate = Math.max(MIN_CALLS, intervalMs > 0 ? Math.ceil(SLOW_CALL_MS / intervalMs) : 0);
    // One more batch gathers while the others are out.
    const calls = (concurrency ?? Math.min(forRate, MAX_CALLS)) + 1;
    return batch * Math.max(2, Math.min(calls, Math.floor(MAX_ROWS / batch)));
  });
  return rows.length === 0 ? undefined : Math.max(...rows);
}

/** Notes the services that the plugin has defined. A coordinator of the first release would give them no permits. */
export function withServiceLimits(shape: JobShape): JobShape {
  const services = [...hostSlot().defined.values()].map(({ name, concurrency }) => ({ name, concurrency }));
  return services.length === 0 ? shape : { ...shape, services, version: 2 };
}
