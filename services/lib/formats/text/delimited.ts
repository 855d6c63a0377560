// The format `lines`, with a delimiter of the job's own in place of line ends.
import { isUtf8 } from 'node:buffer';
import { LIMITS } from '../../job/limits.js';
import type { Split } from '../../job/spec.js';
import { DRAINED } from '../format.js';
import { notUtf8 } from './encoding.js';
import type { LineBlocks } from './line-blocks.js';
import { TextCursor } from './text-cursor.js';
import { type LineRange, TextFile, type TextSource } from './text-file.js';

/** A file whose "lines" end with a delimiter. The last may have none. */
export class DelimitedFile extends TextFile {
  readonly delimiter: Buffer;

  constructor(source: TextSource, delimiter: string) {
    super(source);
    // Paragraphs end with '\n\n' whichever system saved them.
    const head = new TextDecoder(this.encoding).decode(source.contents.head);
    const hasOnlyCrLf = head.includes('\r\n') && !/(?<!\r)\n/.test(head);
    this.delimiter = Buffer.from(hasOnlyCrLf ? delimiter.replace(/\r?\n/g, '\r\n') : delimiter);
  }

  override async *blocks(range: LineRange): AsyncGenerator<Buffer> {
    const { delimiter } = this;
    let held: Buffer[] = [];
    let heldBytes = 0;
    let tail: Buffer = Buffer.alloc(0);
    for await (const chunk of this.contents(range)) {
      // A delimiter may start in the tail of what is held.
      const searched = Buffer.concat([tail, chunk]);
      const { end } = this.passLines(searched, Infinity);
      if (end > 0) {
        yield Buffer.concat([...held, chunk.subarray(0, end - tail.length)]);
        [held, heldBytes] = [[], 0];
      }
      held.push(searched.subarray(end || tail.length));
      heldBytes += held.at(-1)!.length;
      if (heldBytes > LIMITS.recordBytes) throw this.lineTooLong();
      tail = searched.subarray(Math.max(end, searched.length - delimiter.length + 1));
    }
    if (heldBytes > 0) yield Buffer.concat(held);
  }

  override passLines(bytes: Buffer, most: number): { lines: number; end: number } {
    let [lines, end] = [0, 0];
    for (let at; lines < most && (at = bytes.indexOf(this.delimiter, end)) >= 0; lines++)
      end = at + this.delimiter.length;
    return { lines, end };
  }

  protected override get canSplit(): boolean {
    return super.canSplit && this.encoding === 'utf-8';
  }

  protected override countLines(block: Buffer): number {
    return this.passLines(block, Infinity).lines;
  }

  /** Of a delimiter such as `==`, only a match that no earlier one overlaps is surely a record's end. */
  protected override async lineStart(offset: number, limit: number): Promise<number> {
    if (offset === 0 || offset >= limit) return offset;
    const { delimiter } = this;
    const { length } = delimiter;
    let at = Math.max(0, offset - 2 * length);
    let text: Buffer = Buffer.alloc(0);
    let lastEnd = 0;
    for await (const chunk of this.ranges.chunks(at, this.file.bytes, this.probeBytes)) {
      text = Buffer.concat([text, chunk]);
      for (let index = text.indexOf(delimiter); index >= 0; index = text.indexOf(delimiter, index + 1)) {
        const start = at + index;
        if (start >= lastEnd && start + length >= offset) return start + length;
        lastEnd = start + length;
      }
      const done = Math.max(0, text.length - length + 1);
      at += done;
      text = text.subarray(done);
      if (at - Math.max(offset, lastEnd) > LIMITS.recordBytes) throw this.lineTooLong();
    }
    return this.file.bytes;
  }
}

export class DelimitedCursor extends TextCursor {
  override readonly unit = 'record';
  private block: Buffer = Buffer.alloc(0);
  private isValid = true;
  private start = 0;
  private end = 0;
  private nextStart = 0;

  constructor(
    blocks: LineBlocks,
    split: Split,
    private readonly delimiter: Buffer,
  ) {
    super(blocks, split);
  }

  get mark(): number {
    return this.lines - 1;
  }

  next(): unknown {
    const { block, delimiter } = this;
    if (this.nextStart >= block.length) return DRAINED;
    this.start = this.nextStart;
    const found = block.indexOf(delimiter, this.start);
    this.end = found < 0 ? block.length : found;
    this.nextStart = this.end + delimiter.length;
    this.lines++;
    if (!this.isValid && !isUtf8(block.subarray(this.start, this.end))) throw notUtf8();
    return this.text();
  }

  text(): string {
    return this.block.toString('utf8', this.start, this.end);
  }

  protected load(block: Buffer): void {
    this.block = block;
    this.isValid = isUtf8(block);
    this.nextStart = 0;
  }
}
