import { join } from 'node:path';
import { MillraceError } from '../../lib/job/failure.js';
import { formatCount } from '../../lib/job/units.js';
import type { Run } from '../../lib/records/run.js';
import type { ReduceTask, SegmentGroup, ShuffleShare } from '../../lib/rpc/generated/mr/v1/mr.js';
import type { FetchPartitionRequest } from '../../lib/rpc/generated/mr/v1/shuffle.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { ShuffledRun } from '../../task/assignment.js';
import type { Scratch } from '../scratch.js';
import type { Supplies } from '../supplies.js';
import type { Travel, Waiter } from '../waiter.js';
import { fetchRuns } from './fetch.js';

const WORKERS_AT_ONCE = 4;

interface Found {
  share: ShuffleShare;
  mapIndex: number;
  attemptId: number;
  /** One for each partition; undefined if the segment is lost. */
  runs?: Run[];
}

/** Finds the task's partitions in every segment. This worker's own are read in place. */
export async function gatherRuns(
  task: ReduceTask,
  { scratch, peers }: Pick<Supplies, 'scratch' | 'peers'>,
  waiter: Waiter,
  travel: Travel,
): Promise<ShuffledRun[][]> {
  const groups = task.segments;
  const failed = new AbortController();
  const shared = { ...waiter, signal: AbortSignal.any([waiter.signal, failed.signal]) };
  const gather = async (group: SegmentGroup, turn: number): Promise<Found[]> => {
    const { attemptIds, mapIndexes, workerId } = group;
    const share = group.share ?? { pass: task.pass, node: 0, edge: 0, firstPartition: task.index, partitions: 1 };
    const request = {
      jobId: task.jobId,
      pass: share.pass,
      partition: share.firstPartition,
      partitions: share.partitions,
      attemptIds,
    };
    const copy = join(scratch.attemptFolder(task, task.attemptId), `fetched-${turn}`);
    const isLocal = workerId === task.workerId;
    const held = await (isLocal ? localRuns(request, scratch, shared) : fetchRuns(request, group, copy, peers, shared));
    for (const runs of held.values())
      for (const { start, end } of runs) travel[isLocal ? 'localBytes' : 'fetchedBytes'] += end - start;
    return attemptIds.map((attemptId, place) => ({
      share,
      attemptId,
      mapIndex: mapIndexes[place],
      runs: held.get(attemptId),
    }));
  };
  const byWorker = await mapInParallel(groups, WORKERS_AT_ONCE, (_, turn) =>
    // Each reduce starts at another worker, so that they do not all call the same one.
    gather(groups[(task.index + turn) % groups.length], turn).catch((error) => {
      // The first failure ends the other transfers, and is the one to report.
      failed.abort(error);
      throw failed.signal.reason;
    }),
  );
  return inPartitions(byWorker.flat().sort((a, b) => a.share.edge - b.share.edge || a.mapIndex - b.mapIndex));
}

function inPartitions(found: readonly Found[]): ShuffledRun[][] {
  const lost = found.filter(({ share, runs }) => runs?.length !== share.partitions);
  if (lost.length > 0) {
    const others = lost.length > 1 ? ` and ${formatCount(lost.length - 1)} more` : '';
    throw new MillraceError('segment-lost', `the output of map ${lost[0].mapIndex}${others} is missing or damaged`, {
      mapAttempts: lost.map(({ attemptId }) => attemptId),
    });
  }
  const partitions = Array.from({ length: found.at(0)?.share.partitions ?? 1 }, (): ShuffledRun[] => []);
  for (const { share, runs } of found) {
    for (const [place, run] of runs!.entries())
      if (run.end > run.start) partitions[place].push({ ...run, node: share.node });
  }
  return partitions;
}

async function localRuns(
  request: FetchPartitionRequest,
  scratch: Scratch,
  waiter: Waiter,
): Promise<Map<number, Run[]>> {
  const found = new Map<number, Run[]>();
  const pathOf = scratch.segmentPaths(request);
  for (const mapAttempt of request.attemptIds) {
    const path = pathOf(mapAttempt);
    const located = scratch.indexes.locate(path, request.partition, request.partitions!);
    const ranges = located instanceof Promise ? await located : located;
    if (ranges)
      found.set(
        mapAttempt,
        ranges.map(({ start, end }) => ({ path, start, end, mapAttempt })),
      );
    waiter.signal.throwIfAborted();
    waiter.onProgress();
  }
  return found;
}
