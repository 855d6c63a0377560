import { dirname } from 'node:path';
import { demandOfJob } from '../../lib/analysis/job-reads.js';
import type { RecordCursor } from '../../lib/formats/format.js';
import { openSplit } from '../../lib/formats/read.js';
import { withReadFlags } from '../../lib/formats/reading.js';
import type { MapFunction } from '../../lib/job/definition.js';
import { MillraceError } from '../../lib/job/failure.js';
import type { Split } from '../../lib/job/spec.js';
import type { Attempt } from '../attempt.js';

/** One open split, and how far its records have been taken. */
export class SplitReading {
  records = 0;
  private closing?: Promise<void>;

  private constructor(
    readonly split: Split,
    readonly cursor: RecordCursor,
    readonly map: MapFunction,
    /** How many records to take at most. */
    readonly limit: number,
    private readonly onBlock: (bytesMapped: number) => void,
  ) {}

  static async open(
    { job, step, task, count }: Attempt,
    split: Split,
    { limit, isSample }: { limit: number; isSample: boolean },
    onBlock: (bytesMapped: number) => void,
  ): Promise<SplitReading> {
    const source = step.sources.find(({ name }) => name === split.source);
    if (source === undefined) {
      throw new MillraceError('plugin-invalid', `the plugin has no map function for ${split.path}`, {
        hint: 'Bind named inputs with --input NAME=PATH.',
      });
    }
    const own = job.inputs.get(split.source) ?? { format: 'lines' };
    const options = {
      ...withReadFlags(own, task.plan.settings.read),
      scratch: task.scratch,
      // Every engine keeps its attempts' folders in a private one, which it removes in the end.
      sharedScratch: dirname(task.scratch),
      memoryBytes: task.plan.settings.memoryBytes,
      isSample,
      count,
      demand: split.fromStep ? undefined : demandOfJob(task.plan, source, limit < Infinity),
    };
    return new SplitReading(split, await openSplit(split, options, task.storage), source.map, limit, onBlock);
  }

  /** Loads the next block. False at the end of the split, or of the records wanted from it. */
  async refill(): Promise<boolean> {
    const bytesMapped = this.cursor.bytesRead;
    const more = this.records < this.limit && (await this.cursor.refill());
    this.onBlock(bytesMapped);
    return more;
  }

  get closed(): boolean {
    return this.closing !== undefined;
  }

  close(): Promise<void> {
    return (this.closing ??= this.cursor.close());
  }
}

/** Calls `map` on the records of a task's splits, in order. */
export interface RecordMapper {
  /** Takes the split's records. It closes the split once it is done with them, which may be in a later call. */
  mapSplit(reading: SplitReading): Promise<void>;
  finish(): Promise<void>;
}
