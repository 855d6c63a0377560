import { mkdir } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import type { InputFile, PassPlan } from '../lib/job/spec.js';
import { copyFile } from '../lib/storage/copy.js';
import { storage } from '../lib/storage/index.js';
import { mapInParallel } from '../lib/storage/parallel.js';
import type { Scratch } from './scratch.js';
import type { Travel, Waiter } from './waiter.js';

const FILES_AT_ONCE = 8;

/** Copies each broadcast file to this worker once, for all the tasks of its job. */
export class Broadcasts {
  private readonly jobs = new Map<string, Map<string, Promise<string>>>();

  constructor(private readonly scratch: Scratch) {}

  async localize(
    jobId: string,
    { broadcasts }: PassPlan,
    waiter: Waiter,
    travel: Travel,
  ): Promise<PassPlan['broadcasts']> {
    const local: PassPlan['broadcasts'] = {};
    for (const [node, files] of Object.entries(broadcasts)) {
      local[Number(node)] = await mapInParallel(files, FILES_AT_ONCE, async (file) => {
        const location = await this.copyOf(jobId, file, travel);
        waiter.onProgress();
        return { ...file, location };
      });
    }
    return local;
  }

  /** Its files go with the job's folder. */
  forget(jobId: string): void {
    this.jobs.delete(jobId);
  }

  private copyOf(jobId: string, { location, bytes }: InputFile, travel: Travel): Promise<string> {
    const copies = this.jobs.get(jobId) ?? new Map<string, Promise<string>>();
    this.jobs.set(jobId, copies);
    travel[copies.has(location) ? 'localBytes' : 'fetchedBytes'] += bytes;
    if (!copies.has(location)) {
      const path = this.scratch.broadcastPath(jobId, basename(location));
      const copying = mkdir(dirname(path), { recursive: true })
        .then(() => storage.remove([path]))
        .then(() => copyFile(storage, location, path, { bytes }));
      copies.set(
        location,
        copying.then(() => path),
      );
      copying.catch(() => copies.delete(location));
    }
    return copies.get(location)!;
  }
}
