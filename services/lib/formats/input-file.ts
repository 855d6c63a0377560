// Opens an input file's own bytes, wherever they lie, and checks them against a checksum that is known for them.
import { extendChecksum } from '../job/checksum.js';
import { MillraceError } from '../job/failure.js';
import { detailOf } from '../job/file-detail.js';
import type { InputFile } from '../job/spec.js';
import { MiB } from '../job/units.js';
import type { ReadableFile, Storage } from '../storage/storage.js';
import { ByteRanges, READ_BYTES, unreadable } from './byte-ranges.js';

const CHECK_STEP_BYTES = 4 * MiB;

export async function openInput(
  file: InputFile,
  storage: Pick<Storage, 'open'>,
  scratch?: string,
): Promise<ReadableFile> {
  const { member, published } = detailOf(file);
  const handle = member
    ? await (await import('./archives/open-member.js')).openMember(file, member, storage, scratch)
    : await storage.open(file);
  if (published !== undefined) {
    return new CheckedFile(handle, file.bytes, published, () => notAsPublished(file.path, 'its checksum differs'));
  }
  if (member?.kind !== 'zip') return handle;
  return new CheckedFile(handle, file.bytes, member.crc32, () =>
    unreadable(file, 'the zip file is damaged (wrong checksum)'),
  );
}

export async function withRanges<Result>(
  file: InputFile,
  storage: Pick<Storage, 'open'>,
  use: (ranges: ByteRanges) => Promise<Result>,
): Promise<Result> {
  const handle = await openInput(file, storage);
  try {
    return await use(await ByteRanges.open(file, handle, READ_BYTES));
  } finally {
    await handle.close();
  }
}

export function notAsPublished(path: string, how: string): MillraceError {
  return new MillraceError('input-changed', `${path} is not the file that its _SUCCESS lists: ${how}`, {
    hint: "Run the job that wrote it again. To read the files as they are, name them with a glob, such as 'out/*'.",
  });
}

/** Takes the checksum from the reads that are made anyway, for as long as they follow one another. */
export class CheckedFile implements ReadableFile {
  private checkedBytes = 0;
  private checksum = 0;

  constructor(
    private readonly handle: ReadableFile,
    private readonly bytes: number,
    private readonly expected: number,
    private readonly mismatch: () => Error,
  ) {}

  async read(target: Buffer, position: number): Promise<number> {
    const count = await this.handle.read(target, position);
    if (position <= this.checkedBytes && this.checkedBytes < position + count) {
      this.checksum = extendChecksum(this.checksum, target.subarray(this.checkedBytes - position, count));
      this.checkedBytes = position + count;
    }
    if (this.checkedBytes === this.bytes && this.checksum !== this.expected) throw this.mismatch();
    return count;
  }

  /** Reads some of what is still unchecked. False if nothing was. */
  async checkMore(): Promise<boolean> {
    const left = Math.min(CHECK_STEP_BYTES, this.bytes - this.checkedBytes);
    return (await this.read(Buffer.allocUnsafe(left), this.checkedBytes)) > 0;
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}
