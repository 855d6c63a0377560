// What `InputFile.detail` says of a file that was found among the inputs.
import { isBatch } from './file-batch.js';
import type { InputFile } from './spec.js';

/** In a name such as `a.parquet.snappy`, the codec is that of the pages. */
const COMPRESSED_NAME = /\.(gz|gzip)$|(?<!\.parquet)\.(zst|zstd|bz2|xz|deflate|snappy|sz|lz4)$/i;

export interface FileDetail {
  /** The file lies in the archive at its `location`, and its `bytes` are its size once unpacked. */
  member?: ArchiveMember;
  /** It was found to be compressed, though its name does not say so. */
  packed?: true;
  /** The CRC-32 that an earlier result's `_SUCCESS` has for it. */
  published?: number;
  /** The file belongs to a Delta table, which has these columns though the file may lack them. */
  tableFields?: TableField[];
}

export type ArchiveMember = { archiveBytes: number; codec?: string } & (
  | /** `codec` is that of the whole archive, and `offset` is in what it unpacks to. */
    { kind: 'tar'; offset: number }
    /** `codec` is that of the member. */
  | { kind: 'zip'; headerOffset: number; packedBytes: number; crc32: number }
);

/** A partition column, with its type in the vocabulary of `types`; or a column that is null if the file lacks it. */
export type TableField = [name: string, text: string | null, type: string] | [name: string];

export function withDetail<File extends { detail?: string }>(file: File, more: FileDetail): File {
  return { ...file, detail: JSON.stringify({ ...detailOf(file), ...more }) };
}

export function detailOf({ detail }: Pick<InputFile, 'detail'>): FileDetail {
  return detail === undefined ? {} : ((JSON.parse(detail) as FileDetail | null) ?? {});
}

/**
 * Whether tasks can share a file. One that is compressed under a plain name is cut all the same, and its first split
 * then reads all of it.
 */
export function canSplit(file: InputFile): boolean {
  // Each file of a batch is asked in its turn.
  if (isBatch(file)) return true;
  const { member } = detailOf(file);
  return member?.codec === undefined && !COMPRESSED_NAME.test(member ? file.path : file.location);
}
