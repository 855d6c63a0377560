import { MillraceError } from '../job/failure.js';
import type { InputFile } from '../job/spec.js';
import { KiB, MiB } from '../job/units.js';
import type { ReadableFile } from '../storage/storage.js';

/** How much of a file is looked at to tell what it is. */
export const HEAD_BYTES = 64 * KiB;
export const READ_BYTES = MiB;
const FIRST_READ_BYTES = 16 * KiB;

/** A file's later splits need its head too, and a process mostly reads several in a row. */
let lastHead: { identity: string; bytes: Buffer } | undefined;

/** An open input file. It keeps its first bytes, so that a small file costs one read. */
export class ByteRanges {
  /** Bytes read so far, for progress. */
  loaded = 0;

  private constructor(
    readonly file: InputFile,
    private readonly handle: ReadableFile,
    readonly head: Buffer,
    private readonly readBytes: number,
  ) {}

  static async open(
    file: InputFile & { start?: number },
    handle: ReadableFile,
    readBytes: number,
  ): Promise<ByteRanges> {
    const { location, version, bytes, detail, start } = file;
    const identity = `${location}\0${version}\0${bytes}\0${detail}`;
    const known = start && version !== '' && lastHead?.identity === identity ? lastHead.bytes : undefined;
    const head = known ?? (await readExactly(file, handle, 0, Math.min(bytes, HEAD_BYTES)));
    lastHead = { identity, bytes: head };
    return new ByteRanges(file, handle, head, readBytes);
  }

  /** The buffer is never reused, so its reader may keep it. */
  async read(from: number, to: number): Promise<Buffer> {
    return to <= this.head.length ? this.head.subarray(from, to) : readExactly(this.file, this.handle, from, to);
  }

  /** Reads start small, as many callers want only the first bytes. At their full size, one is made ahead. */
  async *chunks(from: number, to = this.file.bytes, firstBytes = FIRST_READ_BYTES): AsyncGenerator<Buffer> {
    let ahead: Promise<Buffer> | undefined;
    for (let at = from, size = firstBytes; at < to; size *= 2) {
      size = Math.min(size, this.readBytes);
      const end = at < this.head.length ? Math.min(this.head.length, at + this.readBytes) : at + size;
      const chunk = await (ahead ?? this.read(at, Math.min(to, end)));
      at += chunk.length;
      this.loaded += chunk.length;
      ahead = chunk.length === READ_BYTES && at < to ? this.read(at, Math.min(to, at + size)) : undefined;
      // Its failure is reported when its bytes are wanted.
      ahead?.catch(() => {});
      yield chunk;
    }
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}

async function readExactly(file: InputFile, handle: ReadableFile, from: number, to: number): Promise<Buffer> {
  const bytes = Buffer.allocUnsafe(to - from);
  if (bytes.length > 0 && (await handle.read(bytes, from)) < bytes.length) {
    throw new MillraceError('input-changed', `${file.path} became shorter while the job was reading it`);
  }
  return bytes;
}

/** A fault that spoils a whole file, so that skipping records cannot get past it. */
export function unreadable(file: InputFile, cause: string, hint = ''): MillraceError {
  return new MillraceError('bad-record', `cannot read ${file.path}: ${cause}`, { hint });
}
