import { isUtf8 } from 'node:buffer';
import yauzl, { type Entry } from 'yauzl';
import { LIMITS } from '../../job/limits.js';
import { MiB } from '../../job/units.js';
import type { ByteRanges } from '../byte-ranges.js';
import type { CodecName } from '../compression/codecs.js';
import { type ListedMember, tooManyMembers } from './listed-member.js';

const STORED = 0;
const METHODS: Record<number, CodecName | undefined> = { 8: 'deflate', 12: 'bzip2', 93: 'zstd', 95: 'xz' };
const OTHER_METHODS: Record<number, string | undefined> = { 9: 'Deflate64', 14: 'LZMA', 98: 'PPMd' };
const UTF8_FLAG = 0x800;
const UNIX_SYMLINK = 0xa;

export async function listZip(ranges: ByteRanges): Promise<ListedMember[]> {
  const archiveBytes = ranges.file.bytes;
  const options = { decodeStrings: false, autoClose: false };
  const zip = await yauzl.fromRandomAccessReaderPromise(new DirectoryReader(ranges), archiveBytes, options);
  if (zip.entryCount > LIMITS.inputFiles) throw tooManyMembers(LIMITS.inputFiles);
  const listed: ListedMember[] = [];
  for await (const entry of zip.eachEntry()) {
    const { compressionMethod: method, fileNameRaw, crc32, compressedSize: packedBytes } = entry;
    // macOS and Linux write UTF-8 without saying so.
    const flags = isUtf8(fileNameRaw) ? UTF8_FLAG : entry.generalPurposeBitFlag;
    const name = yauzl.getFileNameLowLevel(flags, fileNameRaw, entry.extraFields, false);
    if (name.endsWith('/')) continue;
    const [fault, codec, headerOffset] = [faultOf(entry), METHODS[method], entry.relativeOffsetOfLocalHeader];
    const member = { kind: 'zip', archiveBytes, codec, headerOffset, packedBytes, crc32 } as const;
    listed.push(fault ? { name, fault } : { name, bytes: entry.uncompressedSize, member });
  }
  return listed;
}

function faultOf(entry: Entry): string | undefined {
  const { compressionMethod: method } = entry;
  if (entry.isEncrypted()) return 'it is encrypted';
  if (entry.externalFileAttributes >>> 28 === UNIX_SYMLINK) return 'it is a link in a zip';
  if (method === STORED || METHODS[method]) return undefined;
  return `it is compressed with ${OTHER_METHODS[method] ?? `method ${method}`}, which is not supported`;
}

/** yauzl reads twice for each member, which on S3 would be two requests. */
class DirectoryReader extends yauzl.RandomAccessReader {
  private held: Buffer = Buffer.alloc(0);
  private heldAt = 0;

  constructor(private readonly ranges: ByteRanges) {
    super();
  }

  override read(target: Buffer, offset: number, length: number, at: number, done: (error: Error | null) => void): void {
    this.hold(at, length).then(() => {
      this.held.copy(target, offset, at - this.heldAt, at - this.heldAt + length);
      done(null);
    }, done);
  }

  private async hold(at: number, length: number): Promise<void> {
    const { bytes } = this.ranges.file;
    if (at + length > bytes) throw new Error('it is cut short');
    if (at >= this.heldAt && at + length <= this.heldAt + this.held.length) return;
    this.held = await this.ranges.read(at, Math.min(bytes, at + Math.max(length, MiB)));
    this.heldAt = at;
  }
}
