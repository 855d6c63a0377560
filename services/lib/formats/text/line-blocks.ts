import type { LineRange, TextFile } from './text-file.js';

/** One pass over a range of lines. A mark is the number of lines that it gave before the marked one. */
export class LineBlocks {
  /** The range starts among the lines that are skipped. */
  readonly reachesTop: boolean;
  private readonly blocks: AsyncGenerator<Buffer>;
  private readonly peeked: Buffer[] = [];
  private linesSkipped = 0;
  private linesBeforeRange?: Promise<number>;

  private constructor(
    readonly text: TextFile,
    readonly range: LineRange,
    private linesToSkip: number,
  ) {
    this.blocks = text.blocks(range);
    this.reachesTop = linesToSkip > 0;
  }

  /** Leaves out those of the file's first `skipLines` lines that lie in the range. */
  static async open(text: TextFile, range: LineRange, skipLines = 0): Promise<LineBlocks> {
    const isEmpty = range.from === range.to;
    return new LineBlocks(text, range, isEmpty ? 0 : skipLines - (await text.firstLinesBefore(range.from, skipLines)));
  }

  async next(): Promise<Buffer | undefined> {
    return this.peeked.shift() ?? this.read();
  }

  get peekedBytes(): number {
    return this.peeked.reduce((sum, block) => sum + block.length, 0);
  }

  /** The blocks that `next` will give. */
  async *peek(): AsyncGenerator<Buffer> {
    for (let block; (block = await this.read());) {
      this.peeked.push(block);
      yield block;
    }
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    try {
      for (let block; (block = await this.next());) yield block;
    } finally {
      await this.close();
    }
  }

  /** The number of the marked line in the whole file. */
  async lineAt(mark: number): Promise<number> {
    this.linesBeforeRange ??= this.text.linesBefore(this.range.from);
    return (await this.linesBeforeRange) + this.linesSkipped + mark + 1;
  }

  /** Spares other splits the counting, once the range is known to have given so many lines. */
  noteLines(given: number): Promise<void> {
    return this.text.noteLines(this.range, this.linesSkipped + given);
  }

  async close(): Promise<void> {
    await this.blocks.return(undefined);
  }

  private async read(): Promise<Buffer | undefined> {
    for (;;) {
      const { done, value: block } = await this.blocks.next();
      if (done) return undefined;
      const skipped = this.text.passLines(block, this.linesToSkip);
      this.linesToSkip -= skipped.lines;
      this.linesSkipped += skipped.lines;
      if (this.linesToSkip === 0 && skipped.end < block.length) return block.subarray(skipped.end);
    }
  }
}
