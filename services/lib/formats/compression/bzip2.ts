// libbz2 is the one decoder that knows the randomised blocks which Hadoop still writes. Its package unpacks only whole
// streams, so each block is cut out at its marks and made a stream of its own.
import type { EventEmitter } from 'node:events';
import Bzip2 from '@foxglove/wasm-bz2';
import { KiB, MiB } from '../../job/units.js';
import { type ChunkReader, cutShort, damaged } from './chunk-reader.js';

/** A mark lies at any bit, and a checksum follows it. */
const BLOCK_MARK = 0x314159265359;
const END_MARK = 0x177245385090;
const MARK_BITS = 48;
const CHECKSUM_BITS = 32;
/** A block holds at most 900,000 symbols, of at most 20 bits each. Five of them give at most 259 bytes. */
const MAX_PACKED_BITS = 8 * 3 * MiB;
const MAX_BLOCK_BYTES = (900_000 / 5) * 259;
/** A block's own bits may look like a mark. It then fails its checksum, and is tried as far as the next one. */
const MAX_FALSE_MARKS = 2;
const STEP_BYTES = 256 * KiB;
const STRAY_ERRORS = ['uncaughtException', 'unhandledRejection'];

type Handler = () => void;

/** For the second and third byte that a mark touches: a bit for each place in the first byte where it could start. */
const MARK_STARTS = new Uint8Array(2 ** 16);
for (const mark of [BLOCK_MARK, END_MARK]) {
  for (let bit = 0; bit < 8; bit++) MARK_STARTS[Math.floor(mark / 2 ** (24 + bit)) % 2 ** 16] |= 1 << bit;
}

const libbz2 = await loadLibbz2();

/** The contents of all streams. */
export async function* bunzip2(input: ChunkReader): AsyncGenerator<Buffer> {
  do {
    const header = await input.exactly(4);
    if (!/^BZh[1-9]$/.test(header.toString('latin1'))) throw damaged('something else follows a stream');
    const bits = new Bits(input);
    let checksum = 0;
    for (let mark; (mark = await bits.read(0, MARK_BITS)) !== END_MARK;) {
      if (mark !== BLOCK_MARK) throw damaged('a block lacks its mark');
      checksum = (((checksum << 1) | (checksum >>> 31)) ^ (await bits.read(MARK_BITS, CHECKSUM_BITS))) >>> 0;
      yield await takeBlock(header, bits);
    }
    if (checksum !== (await bits.read(MARK_BITS, CHECKSUM_BITS))) throw damaged('wrong checksum');
    bits.endAt(MARK_BITS + CHECKSUM_BITS);
  } while (await input.hasMoreThanZeros());
}

/** Its loader adds handlers that end the process on any stray error, before a task could report that error. */
function loadLibbz2(): Promise<Bzip2> {
  const emitter: EventEmitter = process;
  const handlers = (event: string): Handler[] => emitter.listeners(event) as Handler[];
  const before = new Set(STRAY_ERRORS.flatMap(handlers));
  const loading = Bzip2.init();
  for (const event of STRAY_ERRORS) {
    for (const handler of handlers(event)) if (!before.has(handler)) emitter.off(event, handler);
  }
  return loading;
}

async function takeBlock(header: Buffer, bits: Bits): Promise<Buffer> {
  const checksum = await bits.read(MARK_BITS, CHECKSUM_BITS);
  let end: number | undefined = await bits.markAfter(MARK_BITS);
  if (end === undefined) throw cutShort();
  for (let falseMarks = 0; end !== undefined && falseMarks <= MAX_FALSE_MARKS; falseMarks++) {
    const block = decode(Buffer.concat([header, asLastBlock(bits.copy(end), end, checksum)]));
    if (block) {
      bits.drop(end);
      return block;
    }
    end = await bits.markAfter(end);
  }
  throw damaged('a block does not decode to its checksum');
}

/** Puts the end of a stream after the first `length` bits. The checksum of a stream of one block is that block's. */
function asLastBlock(bytes: Buffer, length: number, checksum: number): Buffer {
  const [whole, spare] = [length >> 3, 8 - (length & 7)];
  const last = (BigInt(bytes[whole] >> spare) << BigInt(MARK_BITS)) | BigInt(END_MARK);
  const ending = ((last << BigInt(CHECKSUM_BITS)) | BigInt(checksum)) << BigInt(spare);
  const hex = ending.toString(16).padStart((8 + MARK_BITS + CHECKSUM_BITS) / 4, '0');
  return Buffer.concat([bytes.subarray(0, whole), Buffer.from(hex, 'hex')]);
}

function decode(stream: Buffer): Buffer | undefined {
  try {
    const { buffer, byteOffset, length } = libbz2.decompress(stream, MAX_BLOCK_BYTES);
    return Buffer.from(buffer, byteOffset, length);
  } catch (error) {
    if (error instanceof Error && /BZ_(DATA_ERROR|UNEXPECTED_EOF)/.test(error.message)) return undefined;
    throw error;
  }
}

/** The input from the current block on. Places are counted in bits from that block's start. */
class Bits {
  private bytes: Buffer = Buffer.alloc(0);
  /** How many bits of the first byte belong to the block before. */
  private skipped = 0;

  constructor(private readonly input: ChunkReader) {}

  async read(place: number, count: number): Promise<number> {
    if (!(await this.load(place + count))) throw cutShort();
    return this.numberAt(place, count);
  }

  /** Undefined if the input ends first. */
  async markAfter(place: number): Promise<number | undefined> {
    for (let at = (this.skipped + place) >> 3; await this.load(8 * at + MARK_BITS + 8);) {
      if (8 * at > MAX_PACKED_BITS) throw damaged('a block has no end');
      for (const { bytes } = this; at + MARK_BITS / 8 < bytes.length; at++) {
        const starts = MARK_STARTS[(bytes[at + 1] << 8) | bytes[at + 2]];
        for (let bit = 0; starts >> bit !== 0; bit++) {
          const found = 8 * at + bit - this.skipped;
          if (found > place && [BLOCK_MARK, END_MARK].includes(this.numberAt(found, MARK_BITS))) return found;
        }
      }
    }
    return undefined;
  }

  /** The bytes up to the one that holds this place, moved so that the block starts at a whole byte. */
  copy(place: number): Buffer {
    const { bytes, skipped } = this;
    const moved = Buffer.allocUnsafe((place >> 3) + 1);
    for (let at = 0; at < moved.length; at++) moved[at] = (bytes[at] << skipped) | (bytes[at + 1] >> (8 - skipped));
    return moved;
  }

  drop(count: number): void {
    this.bytes = this.bytes.subarray((this.skipped + count) >> 3);
    this.skipped = (this.skipped + count) & 7;
  }

  /** Gives back the whole bytes that follow this place. */
  endAt(place: number): void {
    this.input.unread(this.bytes.subarray(Math.ceil((this.skipped + place) / 8)));
  }

  private async load(count: number): Promise<boolean> {
    while (8 * this.bytes.length < this.skipped + count) {
      const chunk = await this.input.some(STEP_BYTES);
      if (chunk === undefined) return false;
      this.bytes = this.bytes.length === 0 ? chunk : Buffer.concat([this.bytes, chunk]);
    }
    return true;
  }

  private numberAt(place: number, count: number): number {
    let number = 0;
    for (let bit = this.skipped + place, end = bit + count; bit < end; bit++) {
      number = 2 * number + ((this.bytes[bit >> 3] >> (7 - (bit & 7))) & 1);
    }
    return number;
  }
}
