import { MiB } from '../../job/units.js';
import { type ChunkReader, damaged } from './chunk-reader.js';

/** Hadoop cuts what is written at the size of its codec's buffer, which is 256 KiB by default. */
const MAX_PIECE_BYTES = 64 * MiB;

/** Unpacks one piece, which gives at most `mostBytes`. */
export type PieceDecoder = (packed: Buffer, mostBytes: number) => Buffer;

/** Hadoop's framing: each block has its unpacked size, and then pieces, each after its packed size. */
export async function* hadoopBlocks(input: ChunkReader, decode: PieceDecoder): AsyncGenerator<Buffer> {
  const size = async (): Promise<number> => (await input.exactly(4)).readUInt32BE();
  while (await input.hasMore()) {
    for (let left = await size(); left > 0;) {
      const packedBytes = await size();
      if (packedBytes === 0 || packedBytes > MAX_PIECE_BYTES) throw damaged('a block has an impossible size');
      const piece = decode(await input.exactly(packedBytes), Math.min(left, MAX_PIECE_BYTES));
      left -= piece.length;
      yield piece;
    }
  }
}
