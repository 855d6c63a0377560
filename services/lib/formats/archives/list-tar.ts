import { posix } from 'node:path';
import { extract, type Header } from 'tar-stream';
import { LIMITS } from '../../job/limits.js';
import { KiB } from '../../job/units.js';
import type { ByteRanges } from '../byte-ranges.js';
import { type CodecName, unpacked } from '../compression/codecs.js';
import { type ListedMember, tooManyMembers } from './listed-member.js';

const BLOCK_BYTES = 512;
const READ_BYTES = 64 * KiB;
const ZEROS = Buffer.alloc(16 * READ_BYTES);

/** A tar has no directory, so one that is compressed must be unpacked to its end. Of another, only headers are read. */
export async function listTar(ranges: ByteRanges, codec: CodecName | undefined): Promise<ListedMember[]> {
  const { file } = ranges;
  const listed: ListedMember[] = [];
  const parser = extract();
  let dataEnd = 0;
  let fedBytes = 0;
  parser.on('entry', (header, data, next) => {
    const offset = data.offset + BLOCK_BYTES;
    dataEnd = offset + header.size;
    const member = { kind: 'tar', archiveBytes: file.bytes, codec, offset } as const;
    listed.push(...describe(header, { name: header.name, bytes: header.size, member }));
    data.on('end', () => next()).resume();
  });
  const ended = new Promise<Error | undefined>((resolve) =>
    parser.on('error', resolve).on('finish', () => resolve(undefined)),
  );
  let wake = (): void => {};
  parser.on('drain', () => wake()).on('close', () => wake());

  async function* headersAlone(): AsyncGenerator<Buffer> {
    while (fedBytes < file.bytes) {
      const dataLeft = Math.min(dataEnd, file.bytes) - fedBytes;
      yield dataLeft > 0
        ? ZEROS.subarray(0, dataLeft)
        : await ranges.read(fedBytes, Math.min(file.bytes, fedBytes + READ_BYTES));
    }
  }

  for await (const chunk of codec ? unpacked(codec, ranges.chunks(0), file) : headersAlone()) {
    if (parser.destroyed) break;
    if (listed.length > LIMITS.inputFiles) throw tooManyMembers(LIMITS.inputFiles);
    fedBytes += chunk.length;
    if (!parser.write(chunk)) await new Promise<void>((resolve) => (wake = resolve));
  }
  parser.end(null);
  const fault = await ended;
  if (fault) throw fault;
  // Without the blocks of zeros that end it, whole members may be missing.
  if (fedBytes < dataEnd + BLOCK_BYTES) throw new Error('it is cut short');
  return listed;
}

function describe({ name, type, linkname, pax }: Header, asFile: ListedMember): ListedMember[] {
  const { 'GNU.sparse.name': sparseName, 'GNU.sparse.size': sparseSize } = (pax ?? {}) as Record<string, string>;
  if (type === null || sparseName || sparseSize) {
    return [{ name: sparseName ?? name, fault: 'it is stored as a sparse or special file' }];
  }
  if (type === 'link') return [{ name, linkTo: linkname }];
  if (type !== 'symlink') return type === 'file' || type === 'contiguous-file' ? [asFile] : [];
  return [{ name, linkTo: linkname.startsWith('/') ? `..${linkname}` : posix.join(posix.dirname(name), linkname) }];
}
