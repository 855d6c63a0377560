import type { ArchiveMember } from '../../job/file-detail.js';
import type { InputFile } from '../../job/spec.js';
import type { ReadableFile, Storage } from '../../storage/storage.js';
import { ByteRanges, READ_BYTES, unreadable } from '../byte-ranges.js';
import { type CodecName, unpacked } from '../compression/codecs.js';
import { UnpackedFile } from './unpacked-file.js';

const ZIP_HEADER_BYTES = 30;
/** Longer than a process waits between two tasks. */
const KEEP_UNUSED_MS = 10_000;

type Opener = Pick<Storage, 'open'>;

/** A member of an archive, as if it were a file of its own. */
export async function openMember(
  file: InputFile,
  member: ArchiveMember,
  storage: Opener,
  scratch?: string,
): Promise<ReadableFile> {
  const archive = { path: file.path, location: file.location, version: file.version, bytes: member.archiveBytes };
  const codec = member.codec as CodecName | undefined;
  const handle = await storage.open(archive);
  const view = (read: ReadableFile['read'], start: number, release?: () => unknown): ReadableFile => ({
    async read(target, position) {
      const wanted = target.subarray(0, Math.max(0, file.bytes - position));
      if ((await read(wanted, start + position)) < wanted.length) throw unreadable(file, 'its archive is cut short');
      return wanted.length;
    },
    async close() {
      await release?.();
      release = undefined;
      await handle.close();
    },
  });
  const direct: ReadableFile['read'] = (target, at) => handle.read(target, at);

  if (member.kind === 'tar') {
    if (!codec) return view(direct, member.offset);
    const shared = SharedArchive.take(archive, codec, storage);
    return view(
      (target, at) => shared.read(target, at, scratch),
      member.offset,
      () => shared.release(),
    );
  }
  try {
    const header = Buffer.alloc(ZIP_HEADER_BYTES);
    await handle.read(header, member.headerOffset);
    const start = member.headerOffset + ZIP_HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28);
    if (!codec) return view(direct, start);
    const packed = { ...file, bytes: member.packedBytes };
    const inArchive = { read: (target: Buffer, at: number) => direct(target, start + at), close: async () => {} };
    const ranges = await ByteRanges.open(packed, inArchive, READ_BYTES);
    const contents = new UnpackedFile(() => unpacked(codec, ranges.chunks(0), packed));
    return view(
      (target, at) => contents.read(target, at, scratch),
      0,
      () => contents.close(),
    );
  } catch (error) {
    await handle.close();
    throw error;
  }
}

/** A compressed tar. It outlives its readers for a while, so that the next member is not unpacked from the start. */
class SharedArchive {
  private static readonly open = new Map<string, SharedArchive>();
  private readers = 0;
  private expiry?: NodeJS.Timeout;

  private constructor(
    private readonly key: string,
    private readonly contents: UnpackedFile,
  ) {}

  static take(archive: InputFile, codec: CodecName, storage: Opener): SharedArchive {
    const key = JSON.stringify([archive.location, archive.bytes, archive.version]);
    for (const other of this.open.values()) if (other.key !== key && other.readers === 0) other.close();
    const fromStart = async function* (): AsyncGenerator<Buffer> {
      const handle = await storage.open(archive);
      try {
        yield* unpacked(codec, (await ByteRanges.open(archive, handle, READ_BYTES)).chunks(0), archive);
      } finally {
        await handle.close();
      }
    };
    const shared = this.open.get(key) ?? new SharedArchive(key, new UnpackedFile(fromStart));
    this.open.set(key, shared);
    clearTimeout(shared.expiry);
    shared.readers++;
    return shared;
  }

  async read(target: Buffer, position: number, scratch?: string): Promise<number> {
    try {
      return await this.contents.read(target, position, scratch);
    } catch (error) {
      // A later attempt must start afresh.
      this.forget();
      throw error;
    }
  }

  release(): void {
    if (--this.readers > 0) return;
    if (SharedArchive.open.get(this.key) === this) this.expiry = setTimeout(() => this.close(), KEEP_UNUSED_MS).unref();
    else this.close();
  }

  private forget(): void {
    if (SharedArchive.open.get(this.key) === this) SharedArchive.open.delete(this.key);
  }

  private close(): void {
    clearTimeout(this.expiry);
    this.forget();
    // Closing can report only that the archive has changed, which each reader checked when it was done.
    this.contents.close().catch(() => {});
  }
}
