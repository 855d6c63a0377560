// The package's own streaming call wants all of its input at hand, and loops for ever on a damaged file. So this
// drives the libzstd that it ships.
import { KiB } from '../../job/units.js';
import { type ChunkReader, CodecFault, cutShort, damaged } from './chunk-reader.js';

interface Libzstd {
  memory: { buffer: ArrayBuffer };
  malloc(bytes: number): number;
  free(address: number): void;
  ZSTD_createDCtx(): number;
  ZSTD_freeDCtx(context: number): void;
  /** Negative for an error, and 0 at the end of a frame. */
  ZSTD_decompressStream(context: number, output: number, input: number): number;
}

const INPUT_BYTES = 128 * KiB;
const OUTPUT_BYTES = 512 * KiB;
/** libzstd's two buffer structs, each of three words: address, size and position. */
const STRUCT_BYTES = 12;
const WINDOW_TOO_LARGE = -16;
const WRONG_CHECKSUM = -22;
const WRONG_DICTIONARY = -32;

// The command line turns a plain import into `require`, which cannot load an ES module in early releases of Node 22.
const { ZSTDDecoder } = await import('zstddec/stream');
const libzstd = await new Promise<Libzstd>((resolve, reject) => {
  const decoder = new ZSTDDecoder();
  const initialise = decoder._init;
  decoder._init = (loaded: { instance: { exports: unknown } }) => {
    initialise(loaded);
    resolve(loaded.instance.exports as Libzstd);
  };
  decoder.init().catch(reject);
});

/** The contents of all frames. */
export async function* unzstd(input: ChunkReader): AsyncGenerator<Buffer> {
  const context = libzstd.ZSTD_createDCtx();
  const inStruct = libzstd.malloc(2 * STRUCT_BYTES + INPUT_BYTES + OUTPUT_BYTES);
  const outStruct = inStruct + STRUCT_BYTES;
  const inData = outStruct + STRUCT_BYTES;
  const outData = inData + INPUT_BYTES;
  // A view does not outlive the memory's growing, which any call may cause.
  const struct = (address: number): Uint32Array => new Uint32Array(libzstd.memory.buffer, address, 3);
  try {
    let status = 0;
    for (let chunk; (chunk = await input.some(INPUT_BYTES));) {
      new Uint8Array(libzstd.memory.buffer).set(chunk, inData);
      struct(inStruct).set([inData, chunk.length, 0]);
      for (let isFull = false; struct(inStruct)[2] < chunk.length || (isFull && status !== 0);) {
        struct(outStruct).set([outData, OUTPUT_BYTES, 0]);
        status = libzstd.ZSTD_decompressStream(context, outStruct, inStruct);
        if (status < 0) throw faultOf(status);
        const made = struct(outStruct)[2];
        isFull = made === OUTPUT_BYTES;
        if (made > 0) yield Buffer.from(new Uint8Array(libzstd.memory.buffer, outData, made));
      }
    }
    if (status !== 0) throw cutShort();
  } finally {
    libzstd.free(inStruct);
    libzstd.ZSTD_freeDCtx(context);
  }
}

function faultOf(status: number): CodecFault {
  if (status === WINDOW_TOO_LARGE) {
    const hint = 'Compress it again without --long, or pipe it in: zstd -dc --long=31 FILE | mr run PLUGIN -';
    return new CodecFault('made with a window of more than 128 MiB', hint);
  }
  if (status === WRONG_DICTIONARY) return new CodecFault('made with a dictionary', 'Unpack it first with zstd -d -D.');
  return damaged(status === WRONG_CHECKSUM ? 'wrong checksum' : `zstd error ${-status}`);
}
