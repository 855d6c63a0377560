// A plugin's bundle has its own copy of `defineService`, so it finds the running task through a global.
import type { Service } from './service.js';

export interface ServiceHost {
  request(service: Service, argument: unknown): Promise<unknown>;
}

interface HostSlot {
  /** Whether any code in this process has defined a service. */
  hasServices: boolean;
  current(): ServiceHost | undefined;
}

const SLOT = Symbol.for('millrace.services.1');

export function hostSlot(): HostSlot {
  return ((globalThis as { [SLOT]?: HostSlot })[SLOT] ??= { hasServices: false, current: () => undefined });
}
