import { GiB, MiB } from './units.js';

/** Past any of these a job is refused, or fails at once. docs/limits.md lists them for users. */
export const LIMITS = {
  recordBytes: 64 * MiB,
  /** A CSV row with quoted line breaks. It bounds how far a split looks back for the start of a row. */
  multilineRowBytes: 8 * MiB,
  /** A file that is given to `map` whole. */
  wholeFileBytes: 256 * MiB,
  keyBytes: 16 * MiB,
  valueBytes: 256 * MiB,
  nesting: 100,
  inputFiles: 250_000,
  mapTasks: 1_000_000,
  reducers: 10_000,
  steps: 100,
  /** Of a pipeline's graph. */
  nodes: 2000,
  rounds: 1000,
  counters: 1000,
  counterNameLength: 256,
  outputFolders: 10_000,
  concurrency: 10_000,
  blobBytes: 2 * GiB,
  messageBytes: 64 * MiB,
  minMemoryBytes: MiB,
  maxMemoryBytes: 2 * GiB,
} as const;
