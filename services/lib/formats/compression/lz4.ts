// The package reads frames only whole, and passes over their checksums. So it is given one block at a time.
import lz4 from 'lz4js';
import xxhash from 'xxhash-wasm';
import { KiB } from '../../job/units.js';
import { type ChunkReader, CodecFault, damaged } from './chunk-reader.js';
import { hadoopBlocks } from './hadoop-blocks.js';

const FRAME_MAGIC = 0x184d2204;
const SKIPPABLE_MAGIC = 0x184d2a50;
/** Bits of a frame's flags. */
const [HAS_DICTIONARY, HAS_CHECKSUM, HAS_SIZE, HAS_BLOCK_CHECKSUMS, INDEPENDENT_BLOCKS] = [1, 4, 8, 16, 32];
const PLAIN_BLOCK = 2 ** 31;
/** How far back a block may refer. */
const HISTORY_BYTES = 64 * KiB;
const MAX_RATIO = 255;
const NOTHING: Buffer = Buffer.alloc(0);

const hashes = await xxhash();

export function unlz4Hadoop(input: ChunkReader): AsyncGenerator<Buffer> {
  return hadoopBlocks(input, (packed, mostBytes) => decodeBlock(packed, mostBytes, NOTHING));
}

/** The frames that the `lz4` command writes. */
export async function* unlz4Frames(input: ChunkReader): AsyncGenerator<Buffer> {
  while (await input.hasMore()) {
    const magic = await word(input);
    if (magic === FRAME_MAGIC) yield* frame(input);
    else if (magic >>> 4 === SKIPPABLE_MAGIC >>> 4) await input.exactly(await word(input));
    else throw damaged('something else follows a frame');
  }
}

async function* frame(input: ChunkReader): AsyncGenerator<Buffer> {
  const [flags, sizeCode] = await input.exactly(2);
  if (flags & HAS_DICTIONARY) throw new CodecFault('made with a dictionary', 'Unpack it first with lz4 -d -D.');
  await input.exactly(flags & HAS_SIZE ? 9 : 1);
  const blockBytes = 256 * 4 ** ((sizeCode >> 4) & 7);
  const checksum = hashes.create32();
  let history = NOTHING;
  for (let header; (header = await word(input)) !== 0;) {
    if (header % PLAIN_BLOCK > blockBytes) throw damaged('a block has an impossible size');
    const packed = await input.exactly(header % PLAIN_BLOCK);
    if (flags & HAS_BLOCK_CHECKSUMS && hashes.h32Raw(packed) !== (await word(input))) throw damaged('wrong checksum');
    const piece = header >= PLAIN_BLOCK ? packed : decodeBlock(packed, blockBytes, history);
    if (flags & HAS_CHECKSUM) checksum.update(piece);
    if (!(flags & INDEPENDENT_BLOCKS)) {
      history = Buffer.concat([history, piece.subarray(-HISTORY_BYTES)]).subarray(-HISTORY_BYTES);
    }
    yield piece;
  }
  if (flags & HAS_CHECKSUM && checksum.digest() !== (await word(input))) throw damaged('wrong checksum');
}

function decodeBlock(packed: Buffer, mostBytes: number, history: Buffer): Buffer {
  const output = Buffer.alloc(history.length + Math.min(mostBytes, packed.length * MAX_RATIO));
  const end = lz4.decompressBlock(packed, output, 0, packed.length, history.copy(output));
  if (end > output.length) throw damaged('a block does not decode');
  return output.subarray(history.length, end);
}

async function word(input: ChunkReader): Promise<number> {
  return (await input.exactly(4)).readUInt32LE();
}
