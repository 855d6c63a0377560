import type { Split, TaskResult } from '../lib/job/spec.js';
import { MiB } from '../lib/job/units.js';
import { encodeGroup } from '../lib/records/grouping.js';
import { chooseBoundaries } from '../lib/records/partition.js';
import { Attempt, type Task } from './attempt.js';
import { BadRecords } from './input/bad-records.js';
import { bytesOf, runMapStage } from './input/map-stage.js';
import { shuffleTarget } from './map-task.js';
import { groupingOf } from './step-grouping.js';

const MIN_RECORDS = 20_000;
const RECORDS_PER_REDUCER = 20;
const MAX_SAMPLE_BYTES = 48 * MiB;
/** What a Buffer costs beside its bytes. */
const KEY_OVERHEAD_BYTES = 120;

/** Maps the first records of each window, and chooses range boundaries from their keys. Nothing else is kept. */
export async function runSampleTask(task: Task, windows: readonly Split[]): Promise<TaskResult> {
  const result = await Attempt.run(task, async (attempt) => {
    const { reducers, settings } = task.plan;
    const grouping = groupingOf(attempt);
    const sample = new KeySample();
    const target = shuffleTarget(attempt, grouping, (key) => sample.add(encodeGroup(key, grouping)));
    const recordsPerByte = Math.max(MIN_RECORDS, reducers * RECORDS_PER_REDUCER) / Math.max(1, bytesOf(windows));
    // Under --sample, map must meet no record but those that the trial itself will read.
    const isTrial = (split: Split): boolean => settings.sampleRecords !== undefined && !split.fromStep;
    const splits = windows
      .filter((split) => !isTrial(split) || split.start === 0)
      .map((split) => (isTrial(split) ? { ...split, end: split.bytes } : split));
    const quota = (split: Split): number => Math.ceil((split.end - split.start) * recordsPerByte);
    await runMapStage(attempt, { splits, target, quota, badRecords: new BadRecords(attempt, false) });
    return { boundaries: chooseBoundaries(sample.keys, reducers) };
  });
  return { ...result, counters: {} };
}

/** Every nth key, with n doubled as often as it takes to stay in bounds: a record may emit any number of keys. */
class KeySample {
  keys: Buffer[] = [];
  private bytes = 0;
  private seen = 0;
  private stride = 1;

  add(key: Buffer): void {
    if (this.seen++ % this.stride !== 0) return;
    // A copy of its own, as a slice would keep alive the dropped keys that share its pool.
    this.keys.push(this.stride === 1 ? key : Buffer.from(new Uint8Array(key).buffer));
    this.bytes += key.length + KEY_OVERHEAD_BYTES;
    if (this.bytes <= MAX_SAMPLE_BYTES) return;
    this.stride *= 2;
    this.keys = this.keys.filter((_, index) => index % 2 === 0);
    this.bytes = this.keys.reduce((sum, kept) => sum + kept.length + KEY_OVERHEAD_BYTES, 0);
  }
}
