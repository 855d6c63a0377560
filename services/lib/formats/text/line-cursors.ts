import { isUtf8 } from 'node:buffer';
import { DRAINED } from '../format.js';
import { countLines } from '../scan/scanner.js';
import { notUtf8, RAW_BYTES } from './encoding.js';
import { LineScanner } from './line-scanner.js';
import { TextCursor } from './text-cursor.js';
import { LF } from './text-file.js';

export class LineCursor extends TextCursor {
  private readonly scanner = new LineScanner();
  private block: Buffer = Buffer.alloc(0);

  get mark(): number {
    return this.lines - 1;
  }

  next(): unknown {
    const line = this.scanner.next();
    if (line === undefined) return DRAINED;
    this.lines++;
    if (!this.scanner.valid) throw notUtf8();
    return line;
  }

  text(): string {
    const { lineStart, lineBytes, lineEnd } = this.scanner;
    return this.block.toString('utf8', lineStart, lineStart + lineBytes - lineEnd.length);
  }

  protected load(block: Buffer): void {
    this.block = block;
    this.scanner.load(block);
  }
}

/** Gives many lines at a time, as bytes. A line that is not UTF-8 is cut out, and is a bad record of its own. */
export class BlockCursor extends TextCursor {
  mark = 0;
  private block: Buffer = Buffer.alloc(0);
  private isValid = true;
  private start = 0;
  private end = 0;

  next(): unknown {
    const { block } = this;
    if (this.end === block.length) return DRAINED;
    this.start = this.end;
    this.end = this.isValid ? block.length : this.endOfValidLines();
    const lines = block.subarray(this.start, this.end);
    this.mark = this.lines;
    this.lines += countLines(lines) || 1;
    if (lines.length > 0) return lines;
    this.end = block.indexOf(LF, this.start) + 1;
    throw notUtf8();
  }

  text(): string {
    return this.block.toString('utf8', this.start, this.end - 1);
  }

  protected load(block: Buffer): void {
    this.block = block;
    this.isValid = this.blocks.text.encoding === RAW_BYTES || isUtf8(block);
    this.start = this.end = 0;
  }

  private endOfValidLines(): number {
    const { block } = this;
    let end = this.start;
    for (let next; (next = block.indexOf(LF, end) + 1) > 0 && isUtf8(block.subarray(end, next));) end = next;
    return end;
  }
}
