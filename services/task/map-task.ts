import type { Split, TaskResult } from '../lib/job/spec.js';
import { encodeGroup, type Grouping } from '../lib/records/grouping.js';
import { decodeKey, encodeKey } from '../lib/records/key-codec.js';
import { decodeValue, encodeValue } from '../lib/records/value-codec.js';
import { Attempt, type Effects, type Task } from './attempt.js';
import type { Exchange } from './exchange.js';
import { BadRecords } from './input/bad-records.js';
import type { MapTarget } from './input/held-effects.js';
import { runMapStage } from './input/map-stage.js';
import { customPartitionOf, groupingOf } from './step-grouping.js';
import { misuse, TaskOutput } from './output/task-output.js';

export async function runMapTask(task: Task, exchange: Exchange): Promise<TaskResult> {
  const isSample = exchange.kind === 'sample';
  const result = await Attempt.run(task, async (attempt) => {
    const badRecords = new BadRecords(attempt, !isSample);
    const result =
      task.plan.reducers === 0
        ? await mapToOutput(attempt, exchange.splits, badRecords)
        : await mapToShuffle(attempt, exchange, badRecords);
    if (isSample) return { boundaries: result.boundaries };
    const badRecordsFile = await badRecords.commit();
    return { ...result, badRecords: badRecords.count, ...(badRecordsFile && { badRecordsFile }) };
  });
  return isSample ? { ...result, counters: {} } : result;
}

/** The target of a map stage that has a reduce stage after it. */
function shuffleTarget(attempt: Attempt, grouping: Grouping, emit: Effects['emit']): MapTarget {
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
  exchange: Exchange,
  badRecords: BadRecords,
): Promise<Partial<TaskResult>> {
  const { splits, quota } = exchange;
  const grouping = groupingOf(attempt);
  const emit = exchange.openShuffle(attempt.task.plan.shuffles[0].node, grouping, customPartitionOf(attempt));
  const read = await runMapStage(attempt, {
    splits,
    quota,
    target: shuffleTarget(attempt, grouping, emit),
    badRecords,
  });
  const { result, bytes, pairs } = exchange.finish();
  return { ...result, stats: { ...read, recordsOut: pairs, bytesOut: bytes } };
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
