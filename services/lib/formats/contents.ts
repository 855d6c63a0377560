import type { InputOptions } from '../job/format-options.js';
import { type ByteRanges, HEAD_BYTES, unreadable } from './byte-ranges.js';
import { ChunkReader } from './compression/chunk-reader.js';
import { type CodecName, codecOf, labelOf, unpacked } from './compression/codecs.js';
import { checkSignature } from './signatures.js';
import { RAW_BYTES } from './text/encoding.js';

/** What a file holds, with any compression undone. */
export interface Contents {
  /** The first 64 KiB. */
  head: Buffer;
  /** Only of a compressed file, which can be read only from its start: all of it, in buffers that are never reused. */
  unpacked?: () => AsyncGenerator<Buffer>;
}

export type ContentOptions = Pick<InputOptions, 'format' | 'encoding' | 'compression'>;

/** Refuses a file that is evidently not in the format. */
export async function openContents(ranges: ByteRanges, options: ContentOptions): Promise<Contents> {
  const { file } = ranges;
  const codec = codecToUndo(file.path, ranges.head, options);
  const contents = codec ? await openPacked(ranges, codec) : { head: ranges.head };
  if (options.encoding === RAW_BYTES || options.compression === 'none') return contents;
  const inner = codec && codecOf('', contents.head);
  if (codec && inner) {
    const twice = inner === 'gzip' ? 'gzipped twice' : `compressed twice with ${labelOf(codec)}`;
    const cause = inner === codec ? twice : `compressed twice, with ${labelOf(inner)} and then ${labelOf(codec)}`;
    throw unreadable(file, `it is ${cause}`, 'Unpack it once, and read what that gives.');
  }
  checkSignature(file, contents.head, options.format);
  return contents;
}

/** Parquet is read from its end, so only its pages may be compressed. */
export function checkParquet({ file, head }: ByteRanges): void {
  const codec = codecOf(file.path, head);
  if (codec) throw unreadable(file, `it is compressed with ${labelOf(codec)} as a whole`, 'Unpack it first.');
  checkSignature(file, head, 'parquet');
}

export function codecToUndo(path: string, head: Buffer, options: ContentOptions): CodecName | undefined {
  if (options.compression === 'none') return undefined;
  const codec = codecOf(path, head);
  // A job on raw bytes, such as one that takes checksums, has always had gzip undone and nothing else.
  const isKept = options.encoding === RAW_BYTES && options.compression !== 'auto' && codec !== 'gzip';
  return isKept ? undefined : codec;
}

export async function openPacked(ranges: ByteRanges, codec: CodecName): Promise<Required<Contents>> {
  const fromStart = (): AsyncGenerator<Buffer> => unpacked(codec, ranges.chunks(0), ranges.file);
  const reader = new ChunkReader(fromStart());
  const head = await reader.upTo(HEAD_BYTES).finally(() => reader.close());
  // A small file is unpacked only once.
  const fromHead = async function* (): AsyncGenerator<Buffer> {
    if (head.length > 0) yield head;
  };
  return { head, unpacked: head.length < HEAD_BYTES ? fromHead : fromStart };
}
