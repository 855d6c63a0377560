import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { KiB } from '../job/units.js';
import { CombinedPairs } from './combined-pairs.js';
import type { Grouping } from './grouping.js';
import type { Pair, PairSource } from './pair.js';
import { OWN_SPILL, RunReader } from './run-reader.js';
import type { Run } from './run.js';
import { type SegmentWriter, writeSegment } from './segment-writer.js';
import { Tournament } from './tournament.js';

const BUDGET_BYTES_PER_RUN = 256 * KiB;
const MAX_FAN_IN = 256;

export interface MergeOptions {
  grouping: Grouping;
  memoryBytes: number;
  /** A folder for spills. */
  scratch: string;
  /** Called for each block that is read or written. */
  onProgress: () => void;
}

let mergeFiles = 0;

/** The pairs of several runs in key order and, for one key, in the order of the runs. */
export class Merge implements PairSource {
  /** Of the runs, or of what an earlier round of merging made of them. */
  bytesRead = 0;
  private readonly source: PairSource;
  private readonly temporaryFiles: string[] = [];

  constructor(
    runs: readonly Run[],
    private readonly options: MergeOptions,
  ) {
    const onBlock = (bytes: number): void => {
      this.bytesRead += bytes;
      options.onProgress();
    };
    const readers = this.narrow(runs.filter(({ start, end }) => end > start)).map((run) => new RunReader(run, onBlock));
    const { combine } = options.grouping;
    const merged = new Tournament(readers);
    this.source = combine ? new CombinedPairs(merged, combine) : merged;
  }

  next(): Pair | undefined {
    return this.source.next();
  }

  close(): void {
    for (const path of this.temporaryFiles) rmSync(path, { force: true });
  }

  /** Merges neighbours into files until few enough runs are left to read at once, and merges no more than it must. */
  private narrow(runs: Run[]): Run[] {
    const fanIn = Math.max(2, Math.min(MAX_FAN_IN, Math.floor(this.options.memoryBytes / BUDGET_BYTES_PER_RUN)));
    for (let at = 0; runs.length > fanIn; at++) {
      if (at > runs.length - 2) at = 0;
      const neighbours = runs.slice(at, at + Math.min(fanIn, runs.length - fanIn + 1));
      const path = join(this.options.scratch, `merge-${mergeFiles++}`);
      this.temporaryFiles.push(path);
      const written = writeSegment(path, 1, this.options.onProgress, (to) => mergeInto(to, neighbours, this.options));
      runs.splice(at, neighbours.length, { path, ...written.runs[0], mapAttempt: OWN_SPILL });
    }
    return runs;
  }
}

/** Writes the merged runs as the segment's next run. */
export function mergeInto(segment: SegmentWriter, runs: readonly Run[], options: MergeOptions): void {
  const merge = new Merge(runs, options);
  try {
    for (let pair = merge.next(); pair !== undefined; pair = merge.next()) segment.write(pair);
    segment.endRun();
  } finally {
    merge.close();
  }
}
