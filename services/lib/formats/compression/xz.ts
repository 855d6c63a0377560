// The package's own stream makes a second reader in the process wait until the first is done, which may be never. So
// this drives the XZ Embedded that it ships.
import xz from 'xz-decompress';
import { type ChunkReader, CodecFault, cutShort, damaged } from './chunk-reader.js';

interface XzEmbedded {
  memory: { buffer: ArrayBuffer };
  create_context(): number;
  supply_input(context: number, bytes: number): void;
  get_next_output(context: number): number;
}

/** The words of a context. */
const [BUFFER_BYTES, IN_ADDRESS, IN_POSITION, IN_SIZE, OUT_ADDRESS, OUT_POSITION] = [0, 1, 2, 3, 4, 5];
/** What `get_next_output` returns. */
const [OK, STREAM_END, UNCHECKED, NO_MEMORY, MEMORY_LIMIT, UNKNOWN_OPTIONS, NO_PROGRESS] = [0, 1, 2, 3, 4, 6, 8];

const loader = xz.XzReadableStream as unknown as {
  _getModuleInstance(): Promise<void>;
  _moduleInstance: { exports: XzEmbedded };
};

/** The contents of all streams. */
export async function* unxz(input: ChunkReader): AsyncGenerator<Buffer> {
  // An instance for each file, so that its dictionary's memory is given back with it.
  await loader._getModuleInstance();
  const library = loader._moduleInstance.exports;
  const context = library.create_context();
  // A view does not outlive the memory's growing, which any call may cause.
  const words = (): Uint32Array => new Uint32Array(library.memory.buffer, context, OUT_POSITION + 1);
  for (;;) {
    if (words()[IN_POSITION] === words()[IN_SIZE]) {
      // No bytes tell it that the file has ended.
      const chunk = (await input.some(words()[BUFFER_BYTES])) ?? Buffer.alloc(0);
      new Uint8Array(library.memory.buffer).set(chunk, words()[IN_ADDRESS]);
      library.supply_input(context, chunk.length);
    }
    const status = library.get_next_output(context);
    if (status !== OK && status !== STREAM_END && status !== UNCHECKED) throw faultOf(status);
    const made = Buffer.from(new Uint8Array(library.memory.buffer, words()[OUT_ADDRESS], words()[OUT_POSITION]));
    words()[OUT_POSITION] = 0;
    if (made.length > 0) yield made;
    if (status === STREAM_END) return;
  }
}

function faultOf(status: number): CodecFault {
  if (status === NO_PROGRESS) return cutShort();
  const hint = 'Compress it again with the default options, or pipe it in: xz -dc FILE | mr run PLUGIN -';
  if (status === NO_MEMORY || status === MEMORY_LIMIT)
    return new CodecFault('made with a dictionary over 64 MiB', hint);
  if (status === UNKNOWN_OPTIONS) return new CodecFault('made with a filter or check that is not supported', hint);
  return damaged(`xz error ${status}`);
}
