// A sample task maps some records of each window, and chooses range boundaries from their keys.
import type { ThinnedSplit } from '../lib/formats/format.js';
import { canSplit, detailOf } from '../lib/job/file-detail.js';
import type { PassPlan, Split } from '../lib/job/spec.js';
import { MiB } from '../lib/job/units.js';

const MIN_RECORDS = 20_000;
const RECORDS_PER_REDUCER = 20;
const MAX_SAMPLE_BYTES = 48 * MiB;
/** What a Buffer costs beside its bytes. */
const KEY_OVERHEAD_BYTES = 120;

/** Which windows to read, and how many records of each. */
export function sampleReading(
  { shuffles, settings }: PassPlan,
  windows: readonly Split[],
): { splits: Split[]; quota: (split: Split) => number } {
  const { partitions } = shuffles.find(({ partition }) => partition === 'range')!;
  const bytes = windows.reduce((sum, { start, end }) => sum + end - start, 0);
  const recordsPerByte = Math.max(MIN_RECORDS, partitions * RECORDS_PER_REDUCER) / Math.max(1, bytes);
  // Under --sample, map must meet no record but those that the trial itself will read.
  const isTrial = (split: Split): boolean => settings.sampleRecords !== undefined && !split.fromStep;
  const isPacked = (split: Split): boolean => !split.fromStep && (!canSplit(split) || detailOf(split).packed === true);
  const splits = windows.flatMap((split): ThinnedSplit[] => {
    if (!isTrial(split) && !isPacked(split)) return [split];
    // A compressed file has one window, and its first records say nothing of its last.
    return split.start === 0 ? [{ ...split, end: split.bytes, ...(!isTrial(split) && { recordsPerByte }) }] : [];
  });
  const quota = (split: ThinnedSplit): number =>
    split.recordsPerByte ? Number.MAX_SAFE_INTEGER : Math.ceil((split.end - split.start) * recordsPerByte);
  return { splits, quota };
}

/** Every nth key, with n doubled as often as it takes to stay in bounds: a record may emit any number of keys. */
export class KeySample {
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
