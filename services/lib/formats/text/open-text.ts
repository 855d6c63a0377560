import type { Split } from '../../job/spec.js';
import type { ByteRanges } from '../byte-ranges.js';
import { openCsv } from '../csv/csv-cursor.js';
import type { ReadOptions, RecordCursor } from '../format.js';
import { JsonDocumentCursor } from '../json/document-cursor.js';
import { JsonLineCursor } from '../json/line-cursor.js';
import { DelimitedCursor, DelimitedFile } from './delimited.js';
import { FileCursor } from './file-cursor.js';
import { LineBlocks } from './line-blocks.js';
import { BlockCursor, LineCursor } from './line-cursors.js';
import { type LineRange, openSource, TextFile } from './text-file.js';

/** Opens a split in any format but Parquet. */
export async function openText(ranges: ByteRanges, split: Split, options: ReadOptions): Promise<RecordCursor> {
  const { format, delimiter, skipRows } = options;
  const source = await openSource(ranges, options);
  const linesOf = async (text: TextFile): Promise<LineBlocks> =>
    LineBlocks.open(text, await text.linesIn(split.start, split.end), skipRows);
  if (format === 'json') return new JsonDocumentCursor(await linesOf(new DocumentFile(source)), split, options);
  if (format === 'lines' && delimiter !== undefined) {
    const text = new DelimitedFile(source, delimiter);
    return new DelimitedCursor(await linesOf(text), split, text.delimiter);
  }
  const text = new TextFile(source);
  if (format === 'file') return new FileCursor(text, skipRows);
  if (format === 'csv' || format === 'tsv') return openCsv(text, split, options);
  if (format === 'jsonl') return new JsonLineCursor(await linesOf(text), split, options);
  return format === 'blocks' ? new BlockCursor(await linesOf(text), split) : new LineCursor(await linesOf(text), split);
}

/** A JSON document may be one line of any length, and only its start is surely outside a value. */
class DocumentFile extends TextFile {
  override async *blocks(range: LineRange): AsyncGenerator<Buffer> {
    yield* this.contents(range);
  }

  protected override get canSplit(): boolean {
    return false;
  }
}
