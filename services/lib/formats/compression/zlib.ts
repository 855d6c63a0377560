import type { Transform } from 'node:stream';
import { createGunzip, createInflate, createInflateRaw, type Zlib, type ZlibOptions } from 'node:zlib';
import { errorCode, errorMessage } from '../../job/failure.js';
import { KiB, MiB } from '../../job/units.js';
import { type ChunkReader, cutShort, damaged } from './chunk-reader.js';

type Inflater = Transform & Zlib;
type Decoder = (input: ChunkReader, packedBytes: number) => AsyncGenerator<Buffer>;

/** zlib fills one piece on another thread while the last is parsed, and then waits for this one. */
const PIECE_BYTES = MiB;

export const gunzip = members(createGunzip);
export const inflate = members(createInflate);
export const inflateRaw = members(createInflateRaw);

/** zlib takes zero padding for the end of the file, so it is started again after any. */
function members(create: (options: ZlibOptions) => Inflater): Decoder {
  return async function* (input, packedBytes) {
    const chunkSize = Math.min(PIECE_BYTES, 4 * KiB + 8 * packedBytes);
    do {
      const inflater = create({ chunkSize });
      const feeding = feed(inflater, input).catch((error: Error) => inflater.destroy(error));
      try {
        yield* inflater;
      } catch (error) {
        const code = errorCode(error);
        if (code === 'Z_BUF_ERROR') throw cutShort();
        throw code === 'Z_DATA_ERROR' || code === 'Z_NEED_DICT' ? damaged(errorMessage(error)) : error;
      }
      await feeding;
    } while (await input.hasMoreThanZeros());
  };
}

async function feed(inflater: Inflater, input: ChunkReader): Promise<void> {
  for (let chunk: Buffer | undefined; !inflater.destroyed && (chunk = await input.some());) {
    const before = inflater.bytesWritten;
    await new Promise((resolve) => inflater.write(chunk, resolve));
    const used = inflater.bytesWritten - before;
    if (used < chunk.length) return input.unread(chunk.subarray(used));
  }
  inflater.end();
}
