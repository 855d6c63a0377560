import { open } from 'node:fs/promises';
import { withPath } from '../../lib/job/disk-full.js';
import { MillraceError } from '../../lib/job/failure.js';
import { formatDuration } from '../../lib/job/units.js';
import type { Run } from '../../lib/records/run.js';
import { RpcError, type ShuffleApi } from '../../lib/rpc/api.js';
import type { SegmentGroup } from '../../lib/rpc/generated/mr/v1/mr.js';
import type { FetchPartitionRequest } from '../../lib/rpc/generated/mr/v1/shuffle.js';
import type { Waiter } from '../waiter.js';
import type { Peers } from './peers.js';

const SILENCE_SECONDS = 10;

/** Copies partitions of one worker's segments into one file. Gives each attempt's runs, of which a lost segment lacks some. */
export async function fetchRuns(
  request: FetchPartitionRequest,
  { workerId, address, attemptIds }: SegmentGroup,
  path: string,
  peers: Peers,
  waiter: Waiter,
): Promise<Map<number, Run[]>> {
  const fetch = (): Promise<Map<number, Run[]>> =>
    peers.use(address, (shuffle) => receive(shuffle, request, path, waiter));
  try {
    // Giving up costs every segment on that worker, which one broken connection does not justify.
    return await fetch().catch((error) => {
      if (error instanceof RpcError && error.status === 'UNAVAILABLE') return fetch();
      throw error;
    });
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    throw new MillraceError(
      'worker-unreachable',
      `cannot fetch from worker ${workerId} at ${address}: ${error.message}`,
      {
        workerId,
        mapAttempts: attemptIds,
        hint: 'Workers must be able to reach one another: see --listen and --advertise of mr worker.',
      },
    );
  }
}

async function receive(
  shuffle: ShuffleApi,
  request: FetchPartitionRequest,
  path: string,
  waiter: Waiter,
): Promise<Map<number, Run[]>> {
  const file = await open(path, 'w');
  const call = new AbortController();
  const cancel = (): void => call.abort(waiter.signal.reason);
  // Counted in ticks, not read from a clock, so that a pause of this process is not blamed on the other.
  let silentSeconds = 0;
  const watch = setInterval(() => {
    if (++silentSeconds <= SILENCE_SECONDS) return;
    call.abort(new RpcError('DEADLINE_EXCEEDED', `it was silent for ${formatDuration(SILENCE_SECONDS * 1000)}`));
  }, 1000);
  waiter.signal.addEventListener('abort', cancel);
  try {
    waiter.signal.throwIfAborted();
    const runs = new Map(request.attemptIds.map((id): [number, Run[]] => [id, []]));
    let current: Run | undefined;
    let position = 0;
    for await (const { pieces, data } of shuffle.fetchPartition(request, call.signal)) {
      // Nor is the time that this disk takes.
      silentSeconds = -Infinity;
      await file.writeFile(data);
      silentSeconds = 0;
      waiter.onProgress();
      for (const { attemptId, bytes, last } of pieces) {
        if (current?.mapAttempt !== attemptId)
          current = { path, start: position, end: position, mapAttempt: attemptId };
        current.end = position += bytes;
        if (!last) continue;
        runs.get(attemptId)?.push(current);
        current = undefined;
      }
    }
    return runs;
  } catch (error) {
    throw withPath(error, path);
  } finally {
    clearInterval(watch);
    waiter.signal.removeEventListener('abort', cancel);
    await file.close();
  }
}
