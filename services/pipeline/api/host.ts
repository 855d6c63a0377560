// A plugin's bundle has its own copy of the API, so it finds the engine that loaded it through a global.
import type { Defined } from './definition.js';

interface PipelineHost {
  /** Millrace loaded a plugin in this process. */
  isTask: boolean;
  /** Loads the library, which sets `collect`. */
  loadLibrary?: () => Promise<unknown>;
  collect?: (dataset: Defined, options: { maxBadRecords?: number }) => Promise<unknown[]>;
}

const SLOT = Symbol.for('millrace.host.1');

export function pipelineHost(): PipelineHost {
  return ((globalThis as { [SLOT]?: PipelineHost })[SLOT] ??= { isTask: false });
}
