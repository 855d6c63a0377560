import { INPUT, INPUT_BYTES, kernel, memory, OUTPUT, words } from './kernel.js';

/** A run's header and its repeated value. */
const MAX_HEAD_BYTES = 16;

/** Reads the format's mix of repeated and bit-packed runs, which holds levels, dictionary indexes and booleans. */
export class HybridReader {
  private at = 0;
  private bit = 0;
  /** Values that remain in the current run. */
  private left = 0;
  /** The value of a repeated run; negative in a packed one. */
  private repeated = -1;

  constructor(
    private readonly bytes: Buffer,
    private readonly width: number,
    /** Every value must be below it. */
    private readonly bound: number,
  ) {
    if (width > 32) throw new Error('a page has values of more than 32 bits');
  }

  /** For bits that stand alone, with no run's header. */
  static ofBits(bytes: Buffer): HybridReader {
    const reader = new HybridReader(bytes, 1, 2);
    reader.left = Math.min(8 * bytes.length, 2 ** 31 - 1);
    return reader;
  }

  /** Passes over the next values if the current run shows them all to be `value`, as in a page with no nulls. */
  skipIfAll(value: number, count: number): boolean {
    if (this.repeated !== value || this.left < count) return false;
    this.left -= count;
    return true;
  }

  /** At most a slice of values, which last until the kernel is used again. */
  read(count: number): Int32Array {
    const { bytes, width } = this;
    for (let done = 0; done < count;) {
      const likelyBytes = (((count - done) * (width + 1)) >> 3) + MAX_HEAD_BYTES;
      const input = bytes.subarray(this.at, this.at + Math.min(INPUT_BYTES, likelyBytes));
      memory.set(input, INPUT);
      words[0] = INPUT;
      words[1] = this.bit;
      words[2] = this.left;
      words[3] = this.repeated;
      const made = kernel.readRuns(0, INPUT + input.length, width, OUTPUT + 4 * done, count - done);
      if (made === 0 && words[0] === INPUT) throw new Error('a page is cut short');
      done += made;
      this.at += words[0] - INPUT;
      this.bit = words[1];
      this.left = words[2];
      this.repeated = words[3];
    }
    if (count > 0 && kernel.largest(OUTPUT, count) >>> 0 >= this.bound) {
      throw new Error('a page has a level or a dictionary index that is out of range');
    }
    return words.subarray(OUTPUT / 4, OUTPUT / 4 + count);
  }
}
