// Finds a task's work in the cache, and puts it there. Every byte is checked on its way back, and any doubt is a miss.
import { writeFileSync } from 'node:fs';
import { crc32 } from 'node:zlib';
import { TALLIES, type StagedFile, type TaskResult } from '../lib/job/spec.js';
import { verifySegment } from '../lib/records/segment.js';
import type { Reuse as Places } from '../lib/rpc/generated/mr/v1/mr.js';
import { type Copier, copyFile, type CopyOptions, linkOrCopy } from '../lib/storage/copy.js';
import { storage } from '../lib/storage/index.js';
import { isS3 } from '../lib/storage/locations.js';
import type { Assignment } from '../task/assignment.js';
import { renumbered } from '../task/output/output-names.js';

/** These say how the attempt went, and not what it gave. */
const OF_THE_ATTEMPT = /^(bytes|tasks|service):/;

/** A stored format. */
interface Memo {
  version: 1;
  crc32: number;
  result: TaskResult;
}

type ReusingAttempt = Pick<Assignment, 'kind' | 'index' | 'attemptId' | 'plan' | 'scratch' | 'segmentPath'>;

export class Reuse {
  private readonly staging: Copier;
  private readonly copying: Omit<CopyOptions, 'bytes'>;

  constructor(
    private readonly places: Places,
    private readonly attempt: ReusingAttempt,
    /** `staging` reaches both the staging folder and the cache. */
    { staging = storage, onProgress }: Pick<CopyOptions, 'onProgress'> & { staging?: Copier },
  ) {
    this.staging = staging;
    this.copying = { scratch: attempt.scratch, onProgress };
  }

  /** Puts the segment and the staged files where the attempt would have. */
  async recall(): Promise<TaskResult | undefined> {
    const { memo, keptSegment, digest } = this.places;
    // The coordinator has the rest of this result, and keeps that when the digest is the same.
    if (keptSegment && (await this.takeSegment(keptSegment, digest))) {
      return { counters: {}, outputs: [], digest, badRecords: 0, boundaries: [], hotKeys: [] };
    }
    if (!memo || this.attempt.plan.settings.fresh) return undefined;
    const recalled = async (usedIndex: boolean): Promise<TaskResult | undefined> =>
      this.recallFrom(this.prefix(usedIndex)).catch(() => undefined);
    return (await recalled(false)) ?? recalled(true);
  }

  async remember(result: TaskResult): Promise<void> {
    if (!this.places.memo || result.tallies?.[TALLIES.usedNow]) return;
    const prefix = this.prefix(Boolean(result.tallies?.[TALLIES.usedIndex]));
    if (result.digest) await linkOrCopy(storage, this.attempt.segmentPath, `${prefix}.segment`, this.copying);
    for (const [place, { staged, bytes }] of filesOf(result).entries()) {
      await storage.remove([`${prefix}.${place}`]);
      await copyFile(this.staging, `${this.attempt.plan.staging}/${staged}`, `${prefix}.${place}`, {
        ...this.copying,
        bytes,
      });
    }
    const tallies = Object.entries(result.tallies ?? {}).filter(([name]) => !OF_THE_ATTEMPT.test(name));
    const kept = { ...result, tallies: Object.fromEntries(tallies) };
    const memo: Memo = { version: 1, crc32: crc32(JSON.stringify(kept)), result: kept };
    const contents = Buffer.from(JSON.stringify(memo));
    // One that is torn or lost is a miss, so it is not worth two syncs for each task.
    if (isS3(prefix)) await storage.writeWhole(`${prefix}.json`, contents);
    else writeFileSync(`${prefix}.json`, contents);
  }

  private prefix(usedIndex: boolean): string {
    return usedIndex ? `${this.places.memo}-${this.attempt.index}` : this.places.memo;
  }

  private async recallFrom(prefix: string): Promise<TaskResult | undefined> {
    const { kind, index, attemptId, plan } = this.attempt;
    const stored = await storage.readWhole(`${prefix}.json`);
    const memo = stored && (JSON.parse(stored.toString()) as Memo);
    if (memo?.version !== 1 || memo.crc32 !== crc32(JSON.stringify(memo.result))) return undefined;
    const { result } = memo;
    if (result.digest && !(await this.takeSegment(`${prefix}.segment`, result.digest))) return undefined;
    for (const [place, file] of filesOf(result).entries()) {
      // Not a name that the attempt itself would choose, should a later file be missing.
      file.staged = `${attemptId}-reused-${place}`;
      file.name = renumbered(file.name, plan.layout, index, kind === 'reduce' ? plan.reducers : plan.maps);
      await copyFile(this.staging, `${prefix}.${place}`, `${plan.staging}/${file.staged}`, {
        ...file,
        ...this.copying,
      });
    }
    return { ...result, tallies: { ...result.tallies, [TALLIES.reused]: 1 } };
  }

  private async takeSegment(location: string, digest: string): Promise<boolean> {
    const found = await linkOrCopy(storage, location, this.attempt.segmentPath, this.copying)
      .then(() => verifySegment(this.attempt.segmentPath, this.copying.onProgress))
      .catch(() => undefined);
    // It may be a second name of the cache's file, which the attempt must not write through.
    if (found !== digest) await storage.remove([this.attempt.segmentPath]);
    return found === digest;
  }
}

function filesOf({ outputs, badRecordsFile }: TaskResult): StagedFile[] {
  return outputs.concat(badRecordsFile ?? []);
}
