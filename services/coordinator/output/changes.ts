// What publishing a job's files does to the output folder. It is decided once, and journaled.
import type { JobSpec, StagedFile } from '../../lib/job/spec.js';
import type { PublishedFile } from '../../lib/job/summary.js';
import { MiB } from '../../lib/job/units.js';
import { joinLocation } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Storage } from '../../lib/storage/storage.js';
import { assertNamesStayApart, assertNothingInTheWay, SUCCESS_NAME } from './obstacles.js';
import { type OldResult, readOldResult } from './old-result.js';
import type { Divided } from './partitions.js';

const PARALLEL_COMPARISONS = 4;

export interface Changes {
  /** Those that are moved into place. A file that the folder already holds is left out. */
  files: StagedFile[];
  /** The names that are removed or replaced. */
  oldFiles: string[];
  /** Under --overwrite-partitions: what the summary is to list, the kept files with the new. */
  outputs?: PublishedFile[];
}

/** `staging` is the folder that holds the job's files. */
export async function planChanges(
  storage: Storage,
  spec: JobSpec,
  staging: string,
  staged: readonly StagedFile[],
): Promise<Changes> {
  const { location, overwritePartitions } = spec.output;
  const old = await readOldResult(storage, spec);
  let divided: Divided | undefined;
  if (overwritePartitions && old?.summary) {
    const { PartitionOverwrite } = await import('./partitions.js');
    divided = await new PartitionOverwrite(storage, location, staging).divide(old.summary.outputs, staged);
  }
  const { files = staged, kept = [] } = divided ?? {};
  await assertNamesStayApart(storage, location, staging, [...kept, ...files]);

  const unchanged = spec.settings.incremental ? await findUnchanged(storage, location, staging, old, files) : [];
  const staying = new Set([...kept, ...unchanged].map(({ name }) => name));
  const moved = files.filter(({ name }) => !staying.has(name));
  const oldFiles = old ? [SUCCESS_NAME, ...old.names.filter((name) => !staying.has(name))] : [];
  await assertNothingInTheWay(storage, location, moved, oldFiles);
  return { files: moved, oldFiles, ...(divided && { outputs: divided.outputs }) };
}

/** The bytes are compared, as two files can share a checksum, and the old one may have been edited since. */
async function findUnchanged(
  storage: Storage,
  output: string,
  staging: string,
  old: OldResult | undefined,
  files: readonly StagedFile[],
): Promise<StagedFile[]> {
  const checksums = new Map(old?.summary?.outputs.map(({ name, checksum }) => [name, checksum]));
  const likely = files.filter(({ name, checksum }) => checksums.get(name) === checksum);
  const isSame = await mapInParallel(likely, PARALLEL_COMPARISONS, async ({ name, staged, bytes }) => {
    const standing = await storage.stat(joinLocation(output, name));
    if (standing?.bytes !== bytes || standing.isFolder) return false;
    return holdSameBytes(storage, standing.location, joinLocation(staging, staged), bytes);
  });
  return likely.filter((_, index) => isSame[index]);
}

async function holdSameBytes(storage: Storage, a: string, b: string, bytes: number): Promise<boolean> {
  const first = await storage.open({ location: a, bytes, version: '' });
  try {
    const second = await storage.open({ location: b, bytes, version: '' });
    try {
      const [x, y] = [Buffer.alloc(Math.min(bytes, MiB)), Buffer.alloc(Math.min(bytes, MiB))];
      for (let at = 0; at < bytes; at += MiB) {
        await Promise.all([first.read(x, at), second.read(y, at)]);
        if (!x.equals(y)) return false;
      }
      return true;
    } finally {
      await second.close();
    }
  } finally {
    await first.close();
  }
}
