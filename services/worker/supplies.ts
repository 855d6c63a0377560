import type { Shipped } from '../lib/job/spec.js';
import type { Broadcasts } from './broadcasts.js';
import type { Scratch } from './scratch.js';
import type { Peers } from './shuffle/peers.js';
import type { Waiter } from './waiter.js';

/** Where an attempt's needs are met. */
export interface Supplies {
  scratch: Scratch;
  peers: Peers;
  /** Absent if the worker shares its process with the coordinator, and so reads broadcasts where they lie. */
  broadcasts?: Broadcasts;
  /** The local path of a shipped file, which must stay there until the waiter's signal aborts. */
  shipped(file: Shipped, waiter: Waiter): Promise<string>;
  ownPluginPath?: string;
}
