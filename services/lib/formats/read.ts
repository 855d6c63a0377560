import type { Split } from '../job/spec.js';
import type { Storage } from '../storage/storage.js';
import { ByteRanges, READ_BYTES } from './byte-ranges.js';
import { openCsv } from './csv/csv-cursor.js';
import type { ReadOptions, RecordCursor } from './format.js';
import { StepCursor } from './step/step-cursor.js';
import { FileCursor } from './text/file-cursor.js';
import { LineBlocks } from './text/line-blocks.js';
import { BlockCursor, JsonLineCursor, LineCursor } from './text/line-cursors.js';
import { TextFile } from './text/text-file.js';

const LINE_CURSORS = { lines: LineCursor, jsonl: JsonLineCursor, json: JsonLineCursor, blocks: BlockCursor };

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
  const handle = await storage.open(split);
  try {
    return await openCursor(await ByteRanges.open(split, handle, readBytes), split, options);
  } catch (error) {
    await handle.close();
    throw error;
  }
}

async function openCursor(ranges: ByteRanges, split: Split, options: ReadOptions): Promise<RecordCursor> {
  const { format } = options;
  if (split.fromStep) return new StepCursor(ranges, split);
  if (format === 'parquet') return (await import('./parquet/parquet-cursor.js')).openParquet(ranges, split, options);

  const text = await TextFile.open(ranges, options.encoding);
  if (format === 'file') return new FileCursor(text, options.skipRows);
  if (format === 'csv' || format === 'tsv') return openCsv(text, split, options);
  const blocks = await LineBlocks.open(text, await text.linesIn(split.start, split.end), options.skipRows);
  return new LINE_CURSORS[format](blocks, split);
}
