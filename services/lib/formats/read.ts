import { MillraceError } from '../job/failure.js';
import type { Split } from '../job/spec.js';
import type { Storage } from '../storage/storage.js';
import { ByteRanges, HEAD_BYTES, READ_BYTES } from './byte-ranges.js';
import { checkParquet } from './contents.js';
import { folderFields } from './folder-fields.js';
import { BadRecord, DRAINED, type ReadOptions, type RecordCursor, type ThinnedSplit } from './format.js';
import { CheckedFile, openInput } from './input-file.js';
import { divideOptions, failedFilter } from './row-rules.js';
import { StepCursor } from './step/step-cursor.js';
import { openText } from './text/open-text.js';
import { CheckingCursor, NO_RECORDS, RowCursor, ThinningCursor } from './wrapping-cursors.js';

/**
 * Opens the records that start in a split. However a file is cut, its splits together give each record once.
 * `readBytes` is the size of the largest read, and must be even.
 */
export async function openSplit(
  split: Split,
  options: ReadOptions,
  storage: Pick<Storage, 'open'>,
  readBytes = READ_BYTES,
): Promise<RecordCursor> {
  if (split.fromStep) return openFile(split, options, storage, readBytes);
  const fields = folderFields(split, options);
  const { forReader, rules } = divideOptions(split, options, fields);
  const failed = failedFilter(options, fields);
  if (failed && !(await hasOwnField(split, forReader, failed, storage))) return NO_RECORDS;
  const cursor = await openFile(split, forReader, storage, readBytes);
  return rules ? new RowCursor(cursor, rules) : cursor;
}

async function openFile(
  split: ThinnedSplit,
  options: ReadOptions,
  storage: Pick<Storage, 'open'>,
  readBytes: number,
): Promise<RecordCursor> {
  const handle = await openInput(split, storage, options.scratch);
  try {
    const cursor = await openCursor(await ByteRanges.open(split, handle, readBytes), split, options);
    if (split.recordsPerByte) return new ThinningCursor(cursor, split.recordsPerByte);
    // Of the tasks that share a file, the first checks all of it.
    return handle instanceof CheckedFile && split.start === 0 ? new CheckingCursor(cursor, handle) : cursor;
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** A file's own field wins over its folder's, so the first record is looked at before a filter skips them all. */
async function hasOwnField(
  split: Split,
  options: ReadOptions,
  names: readonly string[],
  storage: Pick<Storage, 'open'>,
): Promise<boolean> {
  const demand = { fields: new Map(names.map((name) => [name, 'all'] as const)) };
  let cursor: RecordCursor | undefined;
  try {
    cursor = await openFile(split, { ...options, demand, types: undefined, where: undefined }, storage, HEAD_BYTES);
    let first: unknown = DRAINED;
    while (first === DRAINED && (await cursor.refill())) first = cursor.next();
    return names.some((name) => Object.hasOwn(first ?? {}, name));
  } catch (error) {
    // What is wrong with a file that the job does not want is no fault of the job's.
    if (error instanceof BadRecord || (error instanceof MillraceError && error.failure.code === 'bad-record'))
      return false;
    throw error;
  } finally {
    await cursor?.close();
  }
}

async function openCursor(ranges: ByteRanges, split: Split, options: ReadOptions): Promise<RecordCursor> {
  if (split.fromStep) return new StepCursor(ranges, split);
  if (options.format !== 'parquet') return openText(ranges, split, options);
  checkParquet(ranges);
  return (await import('./parquet/parquet-cursor.js')).openParquet(ranges, split, options);
}
