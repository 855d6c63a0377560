import type { Split } from '../../job/spec.js';
import type { RecordCursor } from '../format.js';
import type { LineBlocks } from './line-blocks.js';

/** What the formats that are made of lines share. A mark counts the lines of `blocks` that come before a record. */
export abstract class TextCursor implements RecordCursor {
  readonly unit: RecordCursor['unit'] = 'line';
  /** How many lines have been passed. */
  protected lines = 0;
  private readonly bytesAtStart: number;
  private finished = false;

  constructor(
    protected readonly blocks: LineBlocks,
    protected readonly split: Split,
  ) {
    this.bytesAtStart = blocks.text.ranges.loaded - blocks.peekedBytes;
  }

  abstract readonly mark: number;
  abstract next(): unknown;
  abstract text(): string;
  protected abstract load(block: Buffer): void;

  async refill(): Promise<boolean> {
    if (this.finished) return false;
    const block = await this.blocks.next();
    if (block) this.load(block);
    else await this.blocks.noteLines(this.linesLoaded());
    this.finished = !block;
    return !this.finished;
  }

  get bytesRead(): number {
    const splitBytes = this.split.end - this.split.start;
    const loaded = this.blocks.text.ranges.loaded - this.blocks.peekedBytes - this.bytesAtStart;
    return this.finished ? splitBytes : Math.min(splitBytes, loaded);
  }

  locate(mark: number): Promise<number> {
    return this.blocks.lineAt(mark);
  }

  async close(): Promise<void> {
    await this.blocks.close();
    await this.blocks.text.ranges.close();
  }

  protected linesLoaded(): number {
    return this.lines;
  }
}
