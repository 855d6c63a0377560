import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import { unpackBlock } from '../compression/blocks.js';
import type { Allocate } from './buffers.js';

/** `size` is what the page's header promises. Undefined if the page is damaged. */
type Decompress = (input: Buffer, size: number, allocate: (bytes: number) => ArrayBuffer) => Uint8Array | undefined;

const inOnePiece = (size: number): object => ({ maxOutputLength: size, chunkSize: size + 64 });

/** By the value of the format's enum CompressionCodec. */
const CODECS: Record<number, Decompress | undefined> = {
  0: (input) => input,
  1: (input, size, allocate) => unpackBlock('snappy', input, size, allocate),
  2: (input, size) => gunzipSync(input, inOnePiece(size)),
  4: (input, size) => brotliDecompressSync(input, inOnePiece(size)),
  // Writers disagreed on whether this one has Hadoop's framing.
  5: (input, size) => unframeLz4(input, size) ?? unpackBlock('lz4', input, size),
  7: (input, size, allocate) => unpackBlock('lz4', input, size, allocate),
};
const LZO = 3;
const ZSTD = 6;

export async function decompress(codec: number, input: Buffer, size: number, allocate: Allocate): Promise<Buffer> {
  if (size === 0) return input.subarray(0, 0);
  const unpack = codec === ZSTD ? (CODECS[ZSTD] ??= await loadZstd()) : CODECS[codec];
  if (unpack === undefined)
    throw new Error(`a page is compressed with ${codec === LZO ? 'LZO' : `the codec ${codec}`}`);
  const output = unpack(input, size, (bytes) => allocate('page', bytes));
  if (output?.length !== size) throw new Error('a page does not unpack to the size that its header gives');
  return Buffer.from(output.buffer, output.byteOffset, size);
}

async function loadZstd(): Promise<Decompress> {
  const decoder = new (await import('zstddec')).ZSTDDecoder();
  await decoder.init();
  return (input, size) => decoder.decode(input, size);
}

/** Each block has its unpacked size, and then pieces, each after its packed size. */
function unframeLz4(input: Buffer, size: number): Buffer | undefined {
  const pieces: Buffer[] = [];
  for (let at = 0, left = size, leftInBlock = 0; left > 0;) {
    if (at + (leftInBlock === 0 ? 8 : 4) > input.length) return undefined;
    if (leftInBlock === 0) [leftInBlock, at] = [input.readUInt32BE(at), at + 4];
    const end = at + 4 + input.readUInt32BE(at);
    const fits = leftInBlock <= left && end <= input.length;
    const piece = fits ? unpackBlock('lz4', input.subarray(at + 4, end), leftInBlock) : undefined;
    if (piece === undefined) return undefined;
    pieces.push(piece);
    [at, left, leftInBlock] = [end, left - piece.length, leftInBlock - piece.length];
  }
  return Buffer.concat(pieces);
}
