import { isUtf8 } from 'node:buffer';
import { MillraceError } from '../../job/failure.js';
import { LIMITS } from '../../job/limits.js';
import { formatBytes } from '../../job/units.js';
import { DRAINED, type RecordCursor } from '../format.js';
import { notUtf8, RAW_BYTES } from './encoding.js';
import { firstBytes, passLines, type TextFile } from './text-file.js';

/** One record: the whole file, with its line ends as they are. */
export class FileCursor implements RecordCursor {
  readonly unit = 'file';
  readonly mark = 0;
  bytesRead = 0;
  private contents?: Buffer;
  private given = false;

  constructor(
    private readonly source: TextFile,
    private readonly skipLines = 0,
  ) {}

  async refill(): Promise<boolean> {
    if (this.contents) return false;
    const { file, isPacked } = this.source;
    if (file.bytes > LIMITS.wholeFileBytes && !isPacked) throw this.tooLarge();
    const contents = await firstBytes(this.source.contents({ from: 0, to: file.bytes }), LIMITS.wholeFileBytes + 1);
    if (contents.length > LIMITS.wholeFileBytes) throw this.tooLarge();
    const skipped = passLines(contents, this.skipLines);
    this.contents = contents.subarray(skipped.lines < this.skipLines ? contents.length : skipped.end);
    this.bytesRead = file.bytes;
    return true;
  }

  next(): unknown {
    if (this.given || !this.contents) return DRAINED;
    this.given = true;
    if (this.source.encoding === RAW_BYTES) return this.contents;
    if (!isUtf8(this.contents)) throw notUtf8();
    return this.text();
  }

  text(): string {
    return this.contents?.toString() ?? '';
  }

  locate(): Promise<number> {
    return Promise.resolve(1);
  }

  close(): Promise<void> {
    return this.source.ranges.close();
  }

  private tooLarge(): MillraceError {
    const limit = formatBytes(LIMITS.wholeFileBytes);
    return new MillraceError(
      'limit-exceeded',
      `${this.source.file.path} is over ${limit}, too large to be read whole`,
      {
        hint: "Write the plugin in the job form with input: 'lines', which reads files of any size.",
      },
    );
  }
}
