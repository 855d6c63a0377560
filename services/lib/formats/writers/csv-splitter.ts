import { type Bytes, ByteWriter } from '../../records/bytes.js';

const [LF, QUOTE] = Buffer.from('\n"');

/** Cell `i` lies from `starts[i]` to just before `starts[i + 1] - 1`. */
export type RowVisitor = (source: Bytes, starts: readonly number[]) => void;

/**
 * Finds the cells of a CSV file that we wrote. Unlike a reader, it leaves them as bytes with their quotes, so that
 * when they are copied, null stays apart from empty text and no formula is escaped twice.
 */
export class CsvSplitter {
  private readonly input = new ByteWriter();
  private starts = [0];
  private isQuoted = false;

  constructor(
    private readonly delimiter: number,
    private readonly onRow: RowVisitor,
  ) {}

  write(chunk: Uint8Array): void {
    const { input, delimiter } = this;
    const from = input.position;
    input.raw(chunk);
    const { bytes, position: end } = input;
    let { starts, isQuoted } = this;
    for (let at = from; at < end; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) isQuoted = !isQuoted;
      else if (isQuoted) continue;
      else if (byte === delimiter) starts.push(at + 1);
      else if (byte === LF) {
        starts.push(at + 1);
        this.onRow(input, starts);
        starts = [at + 1];
      }
    }
    const [rowStart] = starts;
    bytes.copyWithin(0, rowStart, end);
    input.position = end - rowStart;
    this.starts = starts.map((start) => start - rowStart);
    this.isQuoted = isQuoted;
  }
}
