import { open, type FileHandle } from 'node:fs/promises';
import { MiB } from '../../lib/job/units.js';
import type { ByteRange } from '../../lib/records/segment-format.js';
import type { ShuffleApi } from '../../lib/rpc/api.js';
import type { FetchPartitionRequest, FetchPartitionResponse } from '../../lib/rpc/generated/mr/v1/shuffle.js';
import type { Scratch } from '../scratch.js';

const RESPONSE_BYTES = MiB;
/** Tiny runs fill a response slowly, and the fetcher must not take that for silence. */
const RESPONSE_SEGMENTS = 256;

/** Serves runs as they lie on disk. Their checksums travel with them, and are checked by the reduce that reads them. */
export class ShuffleService implements ShuffleApi {
  constructor(private readonly scratch: Scratch) {}

  /** All responses share one buffer, so each is valid only until the next is asked for. */
  async *fetchPartition(request: FetchPartitionRequest): AsyncIterable<FetchPartitionResponse> {
    const batch = new Batch();
    const pathOf = this.scratch.segmentPaths(request);
    for (const attemptId of request.attemptIds) {
      const ranges = await this.scratch.indexes.locate(pathOf(attemptId), request.partition, request.partitions || 1);
      if (ranges === undefined) batch.lose(attemptId);
      else yield* sendRuns(batch, attemptId, pathOf(attemptId), ranges);
      if (batch.isFull) yield batch.take();
    }
    if (!batch.isEmpty) yield batch.take();
  }
}

/** The runs are neighbours, so one read may serve many of them. */
async function* sendRuns(
  batch: Batch,
  attemptId: number,
  path: string,
  runs: ByteRange[],
): AsyncIterable<FetchPartitionResponse> {
  let file: FileHandle | undefined;
  try {
    for (let next = 0, position = runs[0].start; ; yield batch.take()) {
      const target = batch.room.subarray(0, runs[runs.length - 1].end - position);
      if (target.length > 0) {
        file ??= await open(path).catch(() => undefined);
        const read = await file?.read(target, 0, target.length, position).catch(() => undefined);
        if (read?.bytesRead !== target.length) return batch.lose(attemptId);
      }
      const reached = position + target.length;
      for (; next < runs.length && runs[next].end <= reached; position = runs[next++].end) {
        batch.add(attemptId, runs[next].end - position, true);
      }
      if (next === runs.length) return;
      if (reached > position) batch.add(attemptId, reached - position, false);
      position = reached;
    }
  } finally {
    await file?.close();
  }
}

/** The response that is being filled. */
class Batch {
  private readonly buffer = Buffer.allocUnsafe(RESPONSE_BYTES);
  private used = 0;
  private pieces: FetchPartitionResponse['pieces'] = [];
  private lostAttemptIds: number[] = [];

  get room(): Buffer {
    return this.buffer.subarray(this.used);
  }

  get isEmpty(): boolean {
    return this.pieces.length + this.lostAttemptIds.length === 0;
  }

  get isFull(): boolean {
    return this.used === RESPONSE_BYTES || this.pieces.length + this.lostAttemptIds.length >= RESPONSE_SEGMENTS;
  }

  /** Claims the next bytes of `room`. */
  add(attemptId: number, bytes: number, last: boolean): void {
    this.pieces.push({ attemptId, bytes, last });
    this.used += bytes;
  }

  lose(attemptId: number): void {
    this.lostAttemptIds.push(attemptId);
  }

  take(): FetchPartitionResponse {
    const { pieces, lostAttemptIds } = this;
    const data = this.buffer.subarray(0, this.used);
    this.used = 0;
    this.pieces = [];
    this.lostAttemptIds = [];
    return { pieces, data, lostAttemptIds };
  }
}
