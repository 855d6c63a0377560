// Looks into a few of an input's files before the job starts, for what planning and the user should know.
import { MillraceError } from '../../job/failure.js';
import { canSplit, detailOf, withDetail } from '../../job/file-detail.js';
import type { InputOptions } from '../../job/format-options.js';
import type { InputFile } from '../../job/spec.js';
import { formatBytes, KiB, MiB } from '../../job/units.js';
import { mapInParallel } from '../../storage/parallel.js';
import type { Storage } from '../../storage/storage.js';
import { type CodecName, labelOf } from '../compression/codecs.js';
import { codecToUndo } from '../contents.js';
import { withRanges } from '../input-file.js';

const PARALLEL_LOOKS = 8;
/** A smaller file, or a smaller share of the input, is not worth a read to learn whether it is compressed. */
const NOTABLE_BYTES = 4 * KiB;
const NOTABLE_SHARE = 1 / 64;
const LARGE_BYTES = 16 * MiB;
/** A file with this share of the input keeps one task busy after the others are done. */
const LARGE_SHARE = 1 / 3;

/** Marks the files that are compressed under plain names, in place. Gives warnings of large ones. */
export async function noteCompression(files: InputFile[], options: InputOptions, storage: Storage): Promise<string[]> {
  if (options.format === 'parquet') return [];
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const notable = files.filter(({ bytes }) => bytes >= NOTABLE_BYTES && bytes >= totalBytes * NOTABLE_SHARE);
  const warnings = await mapInParallel(notable, PARALLEL_LOOKS, async (file) => {
    const codec =
      (detailOf(file).member?.codec as CodecName | undefined) ??
      (await unlessUnreadable(withRanges(file, storage, async ({ head }) => codecToUndo(file.path, head, options))));
    if (codec && canSplit(file)) file.detail = withDetail(file, { packed: true }).detail;
    if (!codec || file.bytes < LARGE_BYTES || file.bytes <= totalBytes * LARGE_SHARE) return [];
    return (
      `${file.path} is ${formatBytes(file.bytes)} of ${labelOf(codec)}, which cannot be split, so one task reads all ` +
      'of it. To use more cores, unpack it or cut it into several files.'
    );
  });
  return warnings.flat();
}

/** The task that reads such a file says what is wrong with it. */
async function unlessUnreadable<Result>(looking: Promise<Result>): Promise<Result | undefined> {
  try {
    return await looking;
  } catch (error) {
    if (error instanceof MillraceError) return undefined;
    throw error;
  }
}
