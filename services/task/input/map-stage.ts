import type { Split } from '../../lib/job/spec.js';
import type { Attempt } from '../attempt.js';
import type { BadRecords } from './bad-records.js';
import { DirectMapper } from './direct-mapper.js';
import type { MapTarget } from './held-effects.js';
import { OrderedMapper } from './ordered-mapper.js';
import { type RecordMapper, SplitReading } from './split-reading.js';

export interface MapStage {
  splits: readonly Split[];
  target: MapTarget;
  badRecords: BadRecords;
  /** How many records to take from the start of a split. */
  quota?: (split: Split) => number;
}

export interface InputStats {
  recordsIn: number;
  bytesIn: number;
}

/** Runs `setup`, `map` on every record, and `teardown`. */
export async function runMapStage(attempt: Attempt, stage: MapStage): Promise<InputStats> {
  const { splits, target, badRecords } = stage;
  const holdsEffects = badRecords.allowed || attempt.step.concurrency > 1;
  const ordered = holdsEffects ? new OrderedMapper(attempt, target, badRecords) : undefined;
  const context = ordered?.context ?? attempt.createContext('map', target);
  context.file = splits.at(0)?.path ?? '';
  const stats = { recordsIn: 0, bytesIn: 0 };
  await attempt.around(context, () => mapSplits(attempt, stage, ordered ?? new DirectMapper(attempt, context), stats));
  return stats;
}

export function bytesOf(splits: readonly Split[]): number {
  return splits.reduce((sum, { start, end }) => sum + end - start, 0);
}

async function mapSplits(attempt: Attempt, stage: MapStage, mapper: RecordMapper, stats: InputStats): Promise<void> {
  const { board, plan } = attempt.task;
  const { sampleRecords = Infinity } = plan.settings;
  const totalBytes = Math.max(1, bytesOf(stage.splits));
  const takenFrom = new Map<string, number>();
  const unclosed = new Set<SplitReading>();
  const onBlock = (bytesMapped: number): void => {
    attempt.check();
    board.tick();
    board.fraction = (stats.bytesIn + bytesMapped) / totalBytes;
  };
  try {
    for (const split of stage.splits) {
      const taken = takenFrom.get(split.source) ?? 0;
      const limit = Math.min(stage.quota?.(split) ?? Infinity, split.fromStep ? Infinity : sampleRecords - taken);
      if (limit <= 0) continue;
      const reading = await SplitReading.open(attempt, split, { limit, isSample: stage.quota !== undefined }, onBlock);
      unclosed.add(reading);
      await mapper.mapSplit(reading);
      takenFrom.set(split.source, taken + reading.records);
      // Only the plugin knows how many records a block holds.
      if (split.fromStep || attempt.job.inputs.get(split.source)?.format !== 'blocks')
        stats.recordsIn += reading.records + (reading.cursor.rowsDropped ?? 0);
      stats.bytesIn += reading.records < limit ? split.end - split.start : reading.cursor.bytesRead;
      for (const earlier of unclosed) if (earlier.closed) unclosed.delete(earlier);
    }
    await mapper.finish();
  } finally {
    await Promise.allSettled([...unclosed].map((reading) => reading.close()));
  }
}
