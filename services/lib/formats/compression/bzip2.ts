// The package's own stream unpacks all that it holds in one go, which can be gigabytes. So this gives its decoder
// one block at a time.
import bzip2 from 'unbzip2-stream/lib/bzip2.js';
import { MiB } from '../../job/units.js';
import { type ChunkReader, CodecFault, cutShort, damaged } from './chunk-reader.js';

const BLOCK_UNIT_BYTES = 100_000;
/** A block holds at most 900,000 symbols, of at most 20 bits each. */
const MAX_PACKED_BLOCK_BYTES = 3 * MiB;

/** The contents of all streams. */
export async function* bunzip2(input: ChunkReader): AsyncGenerator<Buffer> {
  const bits = new BitReader();
  let work = new Int32Array(0);
  let output = Buffer.allocUnsafeSlow(BLOCK_UNIT_BYTES);
  let made = 0;
  const put = (byte: number): void => {
    if (made === output.length) output = Buffer.concat([output], 2 * made);
    output[made++] = byte;
  };
  do {
    await bits.fill(input);
    const blockBytes = BLOCK_UNIT_BYTES * decoding(() => bzip2.header(bits.read));
    if (work.length < blockBytes) work = new Int32Array(blockBytes);
    for (let checksum: number | null = 0; checksum !== null; made = 0) {
      await bits.fill(input);
      const before: number = checksum;
      checksum = decoding(() => bzip2.decompress(bits.read, put, work, blockBytes, before));
      if (made > 0) yield Buffer.from(output.subarray(0, made));
    }
    input.unread(bits.takeRest());
  } while (await input.hasMoreThanZeros());
}

function decoding<Result>(decode: () => Result): Result {
  try {
    return decode();
  } catch (error) {
    throw error instanceof CodecFault ? error : damaged('a block does not decode to its checksum');
  }
}

/** Holds a whole block before it is decoded, as the decoder cannot wait. */
class BitReader {
  private bytes: Buffer = Buffer.alloc(0);
  private at = 0;
  private pending = 0;
  private pendingBits = 0;

  /** With null, goes on to the next whole byte. */
  readonly read = (count: number | null): number => {
    if (count === null) return (this.pendingBits = 0);
    if (count > 24) return (this.read(count - 16) << 16) | this.read(16);
    for (; this.pendingBits < count; this.pendingBits += 8) {
      if (this.at === this.bytes.length) throw cutShort();
      this.pending = (this.pending << 8) | this.bytes[this.at++];
    }
    this.pendingBits -= count;
    return (this.pending >>> this.pendingBits) & ((1 << count) - 1);
  };

  async fill(input: ChunkReader): Promise<void> {
    if (this.bytes.length - this.at >= MAX_PACKED_BLOCK_BYTES || !(await input.hasMore())) return;
    input.unread(this.takeRest());
    this.bytes = (await input.some())!;
    this.at = 0;
    if (this.bytes.length >= MAX_PACKED_BLOCK_BYTES || !(await input.hasMore())) return;
    this.bytes = Buffer.concat([this.bytes, await input.upTo(MAX_PACKED_BLOCK_BYTES)]);
  }

  takeRest(): Buffer {
    const rest = this.bytes.subarray(this.at);
    this.at = this.bytes.length;
    return rest;
  }
}
