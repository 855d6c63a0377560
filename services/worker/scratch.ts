import { readdir } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { RpcError } from '../lib/rpc/api.js';
import type { Holding } from '../lib/rpc/generated/mr/v1/mr.js';
import { linkOrCopy } from '../lib/storage/copy.js';
import { storage } from '../lib/storage/index.js';
import { joinLocation } from '../lib/storage/locations.js';
import { removeTree } from './private-folder.js';
import { SegmentIndexes } from './shuffle/indexes.js';

const SEGMENT_EXTENSION = '.segment';
const BROADCASTS = 'broadcasts';

/** Where a worker's files lie: `JOB/pass-N/` holds a segment per finished attempt, and a folder per running one. */
export class Scratch {
  readonly indexes = new SegmentIndexes();

  constructor(private readonly root: string) {}

  segmentPath(holding: Holding, attemptId: number): string {
    return this.segmentPaths(holding)(attemptId);
  }

  segmentPaths(holding: Holding): (attemptId: number) => string {
    const folder = this.passFolder(holding) + sep;
    return (attemptId) => `${folder}${attemptId}${SEGMENT_EXTENSION}`;
  }

  broadcastPath(jobId: string, name: string): string {
    return join(this.jobFolder(jobId), BROADCASTS, name);
  }

  attemptFolder(holding: Holding, attemptId: number): string {
    return join(this.passFolder(holding), `attempt-${attemptId}`);
  }

  /** Takes over the segments that an interrupted run of the job left, and removes what its attempts left. */
  async adopt(jobId: string): Promise<{ passes: number[]; segments: string[] }> {
    const names = await readdir(this.jobFolder(jobId)).catch(() => []);
    const passes = names.flatMap((name) => /^pass-(\d+)$/.exec(name)?.[1] ?? []).map(Number);
    const segments: string[] = [];
    for (const folder of passes.map((pass) => this.passFolder({ jobId, pass }))) {
      for (const name of await readdir(folder)) {
        if (name.endsWith(SEGMENT_EXTENSION)) segments.push(join(folder, name));
        else await removeTree(join(folder, name));
      }
    }
    return { passes, segments };
  }

  /** Puts the pass's segments into a folder of the cache, under the names that they have here. */
  async keepPass(holding: Holding, keepIn: string): Promise<void> {
    const folder = this.passFolder(holding);
    for (const name of await readdir(folder).catch(() => [])) {
      if (name.endsWith(SEGMENT_EXTENSION))
        await linkOrCopy(storage, join(folder, name), joinLocation(keepIn, name), { scratch: folder });
    }
  }

  removePass(holding: Holding): Promise<void> {
    this.indexes.forgetUnder(this.passFolder(holding) + sep);
    return removeTree(this.passFolder(holding));
  }

  /** The folder stays if a pass is in it. */
  async removeJobIfEmpty(jobId: string): Promise<void> {
    await removeTree(join(this.jobFolder(jobId), BROADCASTS));
    await storage.removeFolderIfEmpty(this.jobFolder(jobId));
  }

  passFolder({ jobId, pass }: Holding): string {
    return join(this.jobFolder(jobId), `pass-${pass}`);
  }

  private jobFolder(jobId: string): string {
    // The id comes from the network, and must not lead out of the folder.
    if (!/^\w[\w-]{0,127}$/.test(jobId)) throw new RpcError('INVALID_ARGUMENT', 'that is not a job id');
    return join(this.root, jobId);
  }
}
