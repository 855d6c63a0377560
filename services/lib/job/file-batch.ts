// A long run of files, or of a task's splits, can stand in a list as one entry that holds them all compressed. That
// takes a tenth of the memory, in the spec, the plan and the journal alike. It changes no task.
import { deflateRawSync, inflateRawSync } from 'node:zlib';
import type { InputFile } from './spec.js';

const PREFIX = '{"batch":';

interface BatchDetail {
  /** How many it holds. */
  batch: number;
  /** Their JSON, deflated, in base64. */
  packed: string;
}

/** The entry is the first file's, with the size of them all. */
function batchOf<File extends InputFile>(files: readonly File[]): File {
  if (files.length === 1) return files[0];
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  const packed = deflateRawSync(JSON.stringify(files), { level: 1 }).toString('base64');
  return { ...files[0], bytes, detail: JSON.stringify({ batch: files.length, packed } satisfies BatchDetail) };
}

export function isBatch({ detail }: InputFile): boolean {
  return detail?.startsWith(PREFIX) ?? false;
}

export function fileCount(entry: InputFile): number {
  return isBatch(entry) ? (JSON.parse(entry.detail!) as BatchDetail).batch : 1;
}

/** One batch is unpacked at a time. */
export function* unbatched<File extends InputFile>(entries: Iterable<File>): Generator<File> {
  for (const entry of entries) {
    if (!isBatch(entry)) yield entry;
    else
      yield* JSON.parse(
        String(inflateRawSync(Buffer.from((JSON.parse(entry.detail!) as BatchDetail).packed, 'base64'))),
      ) as File[];
  }
}

/** Builds a list in which the entries after the first `plainCount` are batched. */
export class BatchedList<File extends InputFile> {
  private static readonly BATCH_FILES = 250;
  count = 0;
  private readonly entries: File[] = [];
  private pending: File[] = [];

  constructor(private readonly plainCount: number) {}

  push(file: File): void {
    if (this.count++ < this.plainCount) this.entries.push(file);
    else if (this.pending.push(file) === BatchedList.BATCH_FILES) this.flush();
  }

  /** Ends the current batch, and gives the list so far. */
  flush(): File[] {
    if (this.pending.length > 0) this.entries.push(batchOf(this.pending));
    this.pending = [];
    return this.entries;
  }
}
