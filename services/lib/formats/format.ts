import type { Demand } from '../job/demand.js';
import type { InputOptions } from '../job/format-options.js';
import type { Split } from '../job/spec.js';

export interface ReadOptions extends InputOptions {
  /** Every field is read, if absent. */
  demand?: Demand;
  /** Fields that the file's folders give. `types` and `columns` may name them, though the file lacks them. */
  supplied?: ReadonlySet<string>;
  /** A local folder for what must be unpacked before it can be read. The system's own by default. */
  scratch?: string;
  /** A local folder that outlives the task, where the readers of one file leave each other its line counts. */
  sharedScratch?: string;
  /** The task's `--memory`. */
  memoryBytes?: number;
  /** Only the split's first records will be taken, and only to choose range boundaries. */
  isSample?: boolean;
  /** Adds to one of the job's counters. */
  count?: (name: string, by: number) => void;
  /** The code drops each row that fails one of these. A file is skipped if its folders alone fail one. */
  folderFilters?: readonly FolderFilter[];
}

/** A pure test that reads no fields but these. */
export interface FolderFilter {
  fields: readonly string[];
  passes(row: Record<string, unknown>): unknown;
}

export interface ThinnedSplit extends Split {
  /** Of a sample: only this many records are given for each unpacked byte, from all over the split. */
  recordsPerByte?: number;
}

/** What `RecordCursor.next` returns when the records in memory are used up. */
export const DRAINED: unique symbol = Symbol('drained');

/** Reads the records of one split. It waits once per block, so that a record costs one plain call. */
export interface RecordCursor {
  /** Loads the next block; false at the end of the split. Call it first, and again after each `DRAINED`. */
  refill(): Promise<boolean>;
  /** The next record, or `DRAINED`. After it throws a `BadRecord`, it goes on with the record that follows. */
  next(): unknown;
  /** Marks the record last returned or refused. It means something only to `locate`. */
  readonly mark: number;
  /** That record as it stands in the file, for saving it when it is skipped. */
  text(): string;
  /** The marked record's line (or row) in the whole file, from 1. It may have to read the file up to the split. */
  locate(mark: number): Promise<number>;
  readonly unit: 'line' | 'row' | 'record' | 'file';
  /** How much of the split's byte range has been loaded. */
  readonly bytesRead: number;
  /** How many rows it has passed over because they failed one of the demand's tests. */
  readonly rowsDropped?: number;
  close(): Promise<void>;
}

/** One record cannot be parsed. A fault that spoils a whole file is a `MillraceError` instead. */
export class BadRecord extends Error {
  constructor(
    message: string,
    /** The flag or option that mends it, if there is one. */
    readonly hint = '',
  ) {
    super(message);
  }
}

/** Turns records into the bytes of one output file. What the format cannot hold is a `TypeError` that says why. */
export interface RecordWriter {
  /** What `emit` produced. `value` is undefined for a key that stands alone. */
  pair(key: unknown, value: unknown): void;
  /** What `write` was given. */
  record(record: unknown): void;
  /** Passes on whatever it still holds. */
  end(): void;
}

/** Takes a writer's bytes. They may be overwritten once it returns. */
export type ByteSink = (bytes: Uint8Array) => void;
