// The compressions that are read. To add one, give it a row here, and its extension to `canSplit`.
import type { InputFile } from '../../job/spec.js';
import { unreadable } from '../byte-ranges.js';
import { ChunkReader, CodecFault } from './chunk-reader.js';
import { gunzip, inflate, inflateRaw } from './zlib.js';

/** The buffers that it gives are never reused. */
type Decoder = (input: ChunkReader, packedBytes: number) => AsyncGenerator<Buffer>;

interface Codec {
  /** For messages. */
  label: string;
  /** What its files start with, in hex. */
  start?: RegExp;
  /** Of a codec whose start is too plain to be trusted alone. */
  extension?: RegExp;
  load(): Promise<Decoder>;
}

/** These names are stored in `InputFile.detail`. */
const CODECS = {
  gzip: { label: 'gzip', start: /^1f8b/, load: async () => gunzip },
  // pzstd starts with a skippable frame.
  zstd: { label: 'zstd', start: /^(28b52ffd|5.2a4d18)/, load: async () => (await import('./zstd.js')).unzstd },
  bzip2: {
    label: 'bzip2',
    start: /^425a683[1-9](314159265359|177245385090)/,
    load: async () => (await import('./bzip2.js')).bunzip2,
  },
  xz: { label: 'xz', start: /^fd377a585a00/, load: async () => (await import('./xz.js')).unxz },
  lz4: { label: 'LZ4', start: /^04224d18/, load: async () => (await import('./lz4.js')).unlz4Frames },
  snappy: {
    label: 'Snappy',
    start: /^ff060000734e61507059/,
    load: async () => (await import('./snappy.js')).unsnappyFramed,
  },
  zlib: { label: 'deflate', start: /^78(01|5e|9c|da)/, extension: /\.deflate$/i, load: async () => inflate },
  'hadoop-lz4': {
    label: 'LZ4',
    start: /^0[0-4]/,
    extension: /\.lz4$/i,
    load: async () => (await import('./lz4.js')).unlz4Hadoop,
  },
  'hadoop-snappy': {
    label: 'Snappy',
    start: /^0[0-4]/,
    extension: /\.snappy$/i,
    load: async () => (await import('./snappy.js')).unsnappyHadoop,
  },
  // Only a zip's directory can say that bytes are this.
  deflate: { label: 'zip', load: async () => inflateRaw },
} satisfies Record<string, Codec>;

export type CodecName = keyof typeof CODECS;

const ROWS = Object.entries(CODECS) as [CodecName, Codec][];

/** How a file is compressed, from its first bytes and, for Hadoop's codecs, its name. */
export function codecOf(path: string, head: Buffer): CodecName | undefined {
  const hex = head.toString('hex', 0, 10);
  return ROWS.find(([, { start, extension }]) => start?.test(hex) && (extension?.test(path) ?? true))?.[0];
}

export function labelOf(codec: CodecName): string {
  return CODECS[codec].label;
}

/** What `chunks` unpack to. `file` is named if they are damaged, and its size chooses that of the buffers. */
export async function* unpacked(
  codec: CodecName,
  chunks: AsyncIterable<Buffer>,
  file: InputFile,
): AsyncGenerator<Buffer> {
  const decode: Decoder = await CODECS[codec].load();
  const input = new ChunkReader(chunks);
  try {
    yield* decode(input, file.bytes);
  } catch (error) {
    if (!(error instanceof CodecFault)) throw error;
    throw unreadable(file, `the ${labelOf(codec)} file is ${error.message}`, error.hint);
  } finally {
    await input.close();
  }
}
