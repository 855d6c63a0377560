// Finds a task's work in the cache, and puts it there. Every byte is checked on its way back, and any doubt is a miss.
import { crc32 } from 'node:zlib';
import { TALLIES, type PassPlan, type StagedFile, type TaskResult } from '../lib/job/spec.js';
import { verifySegment } from '../lib/records/segment.js';
import type { MapTask, ReduceTask } from '../lib/rpc/generated/mr/v1/mr.js';
import { copyFile, linkOrCopy } from '../lib/storage/copy.js';
import { storage } from '../lib/storage/index.js';
import { renumbered } from '../task/output/output-names.js';
import type { Scratch } from './scratch.js';
import type { Waiter } from './waiter.js';

/** These say how the attempt went, and not what it gave. */
const OF_THE_ATTEMPT = /^(bytes|tasks|service):/;

/** A stored format. */
interface Memo {
  version: 1;
  crc32: number;
  result: TaskResult;
}

export class Reuse {
  private readonly segmentPath: string;
  private readonly copying: { scratch: string; onProgress(): void };

  constructor(
    private readonly task: MapTask | ReduceTask,
    private readonly plan: PassPlan,
    scratch: Scratch,
    waiter: Waiter,
  ) {
    this.segmentPath = scratch.segmentPath(task, task.attemptId);
    const onProgress = (): void => {
      waiter.signal.throwIfAborted();
      waiter.onProgress();
    };
    this.copying = { scratch: scratch.attemptFolder(task, task.attemptId), onProgress };
  }

  /** Puts the segment and the staged files where the attempt would have. */
  async recall(): Promise<TaskResult | undefined> {
    const { memo, keptSegment, digest } = this.task.reuse!;
    // The coordinator has the rest of this result, and keeps that when the digest is the same.
    if (keptSegment && (await this.takeSegment(keptSegment, digest))) {
      return { counters: {}, outputs: [], digest, badRecords: 0, boundaries: [], hotKeys: [] };
    }
    if (!memo || this.plan.settings.fresh) return undefined;
    const recalled = async (usedIndex: boolean): Promise<TaskResult | undefined> => this.recallFrom(this.prefix(usedIndex)).catch(() => undefined);
    return (await recalled(false)) ?? recalled(true);
  }

  async remember(result: TaskResult): Promise<void> {
    if (!this.task.reuse!.memo) return;
    const prefix = this.prefix(Boolean(result.tallies?.[TALLIES.usedIndex]));
    if (result.digest) await linkOrCopy(storage, this.segmentPath, `${prefix}.segment`, this.copying);
    for (const [place, { staged, bytes }] of filesOf(result).entries()) {
      await storage.remove([`${prefix}.${place}`]);
      await copyFile(storage, `${this.plan.staging}/${staged}`, `${prefix}.${place}`, { ...this.copying, bytes });
    }
    const tallies = Object.entries(result.tallies ?? {}).filter(([name]) => !OF_THE_ATTEMPT.test(name));
    const kept = { ...result, tallies: Object.fromEntries(tallies) };
    const memo: Memo = { version: 1, crc32: crc32(JSON.stringify(kept)), result: kept };
    await storage.writeWhole(`${prefix}.json`, Buffer.from(JSON.stringify(memo)));
  }

  private prefix(usedIndex: boolean): string {
    return usedIndex ? `${this.task.reuse!.memo}-${this.task.index}` : this.task.reuse!.memo;
  }

  private async recallFrom(prefix: string): Promise<TaskResult | undefined> {
    const { task, plan } = this;
    const stored = await storage.readWhole(`${prefix}.json`);
    const memo = stored && (JSON.parse(stored.toString()) as Memo);
    if (memo?.version !== 1 || memo.crc32 !== crc32(JSON.stringify(memo.result))) return undefined;
    const { result } = memo;
    if (result.digest && !(await this.takeSegment(`${prefix}.segment`, result.digest))) return undefined;
    for (const [place, file] of filesOf(result).entries()) {
      // Not a name that the attempt itself would choose, should a later file be missing.
      file.staged = `${task.attemptId}-reused-${place}`;
      file.name = renumbered(file.name, plan.layout, task.index, 'splits' in task ? plan.maps : plan.reducers);
      await copyFile(storage, `${prefix}.${place}`, `${plan.staging}/${file.staged}`, { ...file, ...this.copying });
    }
    return { ...result, tallies: { ...result.tallies, [TALLIES.reused]: 1 } };
  }

  private async takeSegment(location: string, digest: string): Promise<boolean> {
    const found = await linkOrCopy(storage, location, this.segmentPath, this.copying)
      .then(() => verifySegment(this.segmentPath, this.copying.onProgress))
      .catch(() => undefined);
    // It may be a second name of the cache's file, which the attempt must not write through.
    if (found !== digest) await storage.remove([this.segmentPath]);
    return found === digest;
  }
}

function filesOf({ outputs, badRecordsFile }: TaskResult): StagedFile[] {
  return outputs.concat(badRecordsFile ?? []);
}
