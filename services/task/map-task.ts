import type { Split, TaskResult } from '../lib/job/spec.js';
import { encodeGroup, type Grouping } from '../lib/records/grouping.js';
import { decodeKey, encodeKey } from '../lib/records/key-codec.js';
import type { Partitioning } from '../lib/records/partition.js';
import { decodeValue, encodeValue } from '../lib/records/value-codec.js';
import { Attempt, type Effects, type Task } from './attempt.js';
import { BadRecords } from './input/bad-records.js';
import type { MapTarget } from './input/held-effects.js';
import { runMapStage } from './input/map-stage.js';
import { groupingOf, partitioningOf } from './step-grouping.js';
import { misuse, TaskOutput } from './output/task-output.js';

/** Where an engine keeps a map task's pairs for the reducers. */
export interface Shuffle {
  /** Must work when it is detached from the object. */
  emit: Effects['emit'];
  finish(): { digest: string; bytes: number; pairs: number };
}

export type CreateShuffle = (grouping: Grouping, partitioning: Partitioning) => Shuffle;

export function runMapTask(task: Task, splits: readonly Split[], createShuffle: CreateShuffle): Promise<TaskResult> {
  return Attempt.run(task, async (attempt) => {
    const badRecords = new BadRecords(attempt, true);
    const result =
      task.plan.reducers === 0
        ? await mapToOutput(attempt, splits, badRecords)
        : await mapToShuffle(attempt, splits, badRecords, createShuffle);
    const badRecordsFile = await badRecords.commit();
    return { ...result, badRecords: badRecords.count, ...(badRecordsFile && { badRecordsFile }) };
  });
}

/** The target of a map stage that has a reduce stage after it. */
export function shuffleTarget(attempt: Attempt, grouping: Grouping, emit: Effects['emit']): MapTarget {
  const refuseWrite = (): never => {
    const hint = 'Write from reduce, or set "reducers: 0".';
    throw attempt.fail(misuse('write was called in the map stage of a step that has reducers', hint));
  };
  return {
    emit,
    write: refuseWrite,
    count: attempt.count,
    prepareWrite: refuseWrite,
    prepareEmit(key, value) {
      const encodedKey = encodeKey(key, grouping.order);
      if (grouping.groupBy !== undefined) encodeGroup(key, grouping);
      const encodedValue = encodeValue(value);
      return () => emit(typeof key === 'object' ? decodeKey(encodedKey) : key, decodeValue(encodedValue));
    },
  };
}

async function mapToShuffle(
  attempt: Attempt,
  splits: readonly Split[],
  badRecords: BadRecords,
  createShuffle: CreateShuffle,
): Promise<Partial<TaskResult>> {
  const grouping = groupingOf(attempt);
  const shuffle = createShuffle(grouping, partitioningOf(attempt));
  const target = shuffleTarget(attempt, grouping, shuffle.emit);
  const read = await runMapStage(attempt, { splits, target, badRecords });
  attempt.task.board.begin('sorting the map output');
  const { digest, bytes, pairs } = shuffle.finish();
  return { digest, stats: { ...read, recordsOut: pairs, bytesOut: bytes } };
}

async function mapToOutput(
  attempt: Attempt,
  splits: readonly Split[],
  badRecords: BadRecords,
): Promise<Partial<TaskResult>> {
  const output = await TaskOutput.open(attempt, attempt.task.plan.maps);
  const { emit, write, prepareEmit, prepareWrite } = output;
  const target = { emit, write, prepareEmit, prepareWrite, count: attempt.count };
  return output.commit(await runMapStage(attempt, { splits, target, badRecords }));
}
