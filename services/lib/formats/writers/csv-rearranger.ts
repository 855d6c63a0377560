import { ByteWriter } from '../../records/bytes.js';
import type { ByteSink } from '../format.js';

const [LF, QUOTE] = Buffer.from('\n"');

/**
 * Puts the rows of a CSV file that we wrote into another order of columns, and drops its header. Cells move as bytes,
 * so that null stays apart from empty text, and no formula is escaped twice.
 */
export class CsvRearranger {
  private readonly input = new ByteWriter();
  private readonly out = new ByteWriter();
  /** Where each cell of the current row starts in `input`. */
  private starts = [0];
  private isQuoted = false;
  private isHeader = true;

  /** `sources` has, for each new column, its index in the old rows, or -1. Rows may end before it. */
  constructor(
    private readonly onRow: ByteSink,
    private readonly delimiter: number,
    private readonly sources: readonly number[],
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
        if (!this.isHeader) this.writeRow(starts);
        this.isHeader = false;
        starts = [at + 1];
      }
    }
    const [rowStart] = starts;
    bytes.copyWithin(0, rowStart, end);
    input.position = end - rowStart;
    this.starts = starts.map((start) => start - rowStart);
    this.isQuoted = isQuoted;
  }

  private writeRow(starts: readonly number[]): void {
    const { input, out, sources, delimiter } = this;
    out.position = 0;
    for (let i = 0; i < sources.length; i++) {
      if (i > 0) out.byte(delimiter);
      const source = sources[i];
      if (source >= 0 && source + 1 < starts.length) out.copy(input, starts[source], starts[source + 1] - 1);
    }
    this.onRow(out.written());
  }
}
