// Looks into a few of an input's files before the job starts, for what planning and the user should know.
import { MillraceError } from '../../job/failure.js';
import { isBatch } from '../../job/file-batch.js';
import { canSplit, detailOf, withDetail } from '../../job/file-detail.js';
import type { InputOptions } from '../../job/format-options.js';
import type { InputFile } from '../../job/spec.js';
import { suggest } from '../../job/suggest.js';
import { formatBytes, KiB, MiB } from '../../job/units.js';
import { mapInParallel } from '../../storage/parallel.js';
import type { Storage } from '../../storage/storage.js';
import { type CodecName, labelOf } from '../compression/codecs.js';
import { codecToUndo } from '../contents.js';
import { columnNames, spreadOver } from '../file-columns.js';
import { folderTexts } from '../folder-fields.js';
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
  const notable = files.filter(
    (file) => file.bytes >= Math.max(NOTABLE_BYTES, totalBytes * NOTABLE_SHARE) && !isBatch(file),
  );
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

/** Warns of CSV files that seem to have no header, and of a field in `where` that seems to be misspelt. */
export async function columnWarnings(all: InputFile[], options: InputOptions, storage: Storage): Promise<string[]> {
  const isCsv = options.format === 'csv' || options.format === 'tsv';
  const tested = Object.keys(options.where ?? {});
  const comparesHeaders = isCsv && options.columns === undefined && all.length > 1;
  if (!comparesHeaders && !(tested.length > 0 && (isCsv || options.format === 'parquet'))) return [];
  const looked = await mapInParallel(spreadOver(all, PARALLEL_LOOKS), PARALLEL_LOOKS, async (file) => ({
    file,
    names: (await unlessUnreadable(columnNames(file, { ...options, types: undefined }, storage))) ?? [],
  }));
  const tables = looked.filter(({ names }) => names.length > 0);
  if (tables.length === 0) return [];

  const known = tables.flatMap(({ file, names }) => [
    ...names,
    ...folderTexts(file.path).keys(),
    ...(detailOf(file).tableFields ?? []).map(([name]) => name),
  ]);
  const [first] = tables;
  const warnings = tested
    .filter((name) => !known.includes(name))
    .map(
      (name) =>
        `where names "${name}", which is no column of ${first.file.path}. ${suggest(name, [...new Set(known)])}`,
    );
  const stranger = comparesHeaders && tables.find(({ names }) => !names.some((name) => first.names.includes(name)));
  if (stranger) {
    warnings.push(
      `the header of ${stranger.file.path} shares no name with that of ${first.file.path}. If it has no header, its ` +
        'first row is lost: name the columns with the input option columns.',
    );
  }
  return warnings;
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
