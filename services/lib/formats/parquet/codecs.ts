import { brotliDecompressSync, gunzipSync } from 'node:zlib';

/** `size` is what the page's header promises. */
export type Decompress = (input: Buffer, size: number) => Uint8Array;

const library = async (name: 'SNAPPY' | 'ZSTD' | 'LZ4' | 'LZ4_RAW'): Promise<Decompress> =>
  (await import('hyparquet-compressors')).compressors[name]!;
const inOnePiece = (size: number): object => ({ maxOutputLength: size, chunkSize: size + 64 });

/** By the value of the format's enum CompressionCodec. */
const LOADERS: Record<number, (() => Decompress | Promise<Decompress>) | undefined> = {
  0: () => (input) => input,
  1: () => library('SNAPPY'),
  2: () => (input, size) => gunzipSync(input, inOnePiece(size)),
  4: () => (input, size) => brotliDecompressSync(input, inOnePiece(size)),
  5: () => library('LZ4'),
  6: () => library('ZSTD'),
  7: () => library('LZ4_RAW'),
};
const LZO = 3;

const loaded: Decompress[] = [];

export async function decompress(codec: number, input: Buffer, size: number): Promise<Buffer> {
  if (size === 0) return input.subarray(0, 0);
  const load = LOADERS[codec];
  if (load === undefined) throw new Error(`a page is compressed with ${codec === LZO ? 'LZO' : `the codec ${codec}`}`);
  const output = (loaded[codec] ??= await load())(input, size);
  if (output.length !== size) throw new Error('a page has not the size that its header gives');
  return Buffer.from(output.buffer, output.byteOffset, size);
}
