// What is worth saying about an input's files before the job starts.
import { MillraceError } from '../../job/failure.js';
import { detailOf } from '../../job/file-detail.js';
import type { InputOptions } from '../../job/format-options.js';
import type { InputFile } from '../../job/spec.js';
import { formatBytes, MiB } from '../../job/units.js';
import type { Storage } from '../../storage/storage.js';
import { type CodecName, labelOf } from '../compression/codecs.js';
import { codecToUndo } from '../contents.js';
import { withRanges } from '../input-file.js';

const LARGE_BYTES = 16 * MiB;
/** A file with this share of the input keeps one task busy after the others are done. */
const LARGE_SHARE = 1 / 3;

export async function warningsAbout(files: InputFile[], options: InputOptions, storage: Storage): Promise<string[]> {
  try {
    return await unsplittable(files, options, storage);
  } catch (error) {
    // The task that reads such a file says what is wrong with it.
    if (error instanceof MillraceError) return [];
    throw error;
  }
}

async function unsplittable(files: InputFile[], options: InputOptions, storage: Storage): Promise<string[]> {
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const warnings: string[] = [];
  for (const file of files) {
    if (file.bytes < LARGE_BYTES || file.bytes <= totalBytes * LARGE_SHARE) continue;
    const codec =
      (detailOf(file).member?.codec as CodecName | undefined) ??
      (await withRanges(file, storage, async ({ head }) => codecToUndo(file.path, head, options)));
    if (codec === undefined) continue;
    warnings.push(
      `${file.path} is ${formatBytes(file.bytes)} of ${labelOf(codec)}, which cannot be split, so one task reads all ` +
        'of it. To use more cores, unpack it or cut it into several files.',
    );
  }
  return warnings;
}
