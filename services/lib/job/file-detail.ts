// What `InputFile.detail` says of a file that was found among the inputs.
import type { InputFile } from './spec.js';

/** In a name such as `a.parquet.snappy`, the codec is that of the pages. */
const COMPRESSED_NAME = /\.(gz|gzip)$|(?<!\.parquet)\.(zst|zstd|bz2|xz|deflate|snappy|sz|lz4)$/i;

export interface FileDetail {
  /** The file lies in the archive at its `location`, and its `bytes` are its size once unpacked. */
  member?: ArchiveMember;
  /** The file belongs to a Delta table. */
  table?: TableDetail;
}

export interface ArchiveMember {
  archiveBytes: number;
  /** Where it starts: in the archive or, if that is compressed as a whole, in what the archive unpacks to. */
  offset: number;
  /** Of a zip's member that is compressed: how, and its size in the archive. */
  packed?: { codec: string; bytes: number };
  /** Of a tar that is compressed as a whole. */
  archiveCodec?: string;
  crc32?: number;
}

export interface TableDetail {
  /** Each partition column's name, its value as text, and its type in the vocabulary of `types`. */
  partitions: [name: string, text: string | null, type: string][];
}

export function detailOf({ detail }: Pick<InputFile, 'detail'>): FileDetail {
  return detail === undefined ? {} : (JSON.parse(detail) as FileDetail);
}

/**
 * Whether tasks can share a file. One that is compressed under a plain name is cut all the same, and its first split
 * then reads all of it.
 */
export function canSplit(file: InputFile): boolean {
  const { member } = detailOf(file);
  if (member === undefined) return !COMPRESSED_NAME.test(file.location);
  // A checksum can be checked only by a task that reads the whole member.
  return member.crc32 === undefined && member.archiveCodec === undefined && !COMPRESSED_NAME.test(file.path);
}
