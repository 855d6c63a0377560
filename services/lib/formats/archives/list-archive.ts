import { posix } from 'node:path';
import { errorCode, errorMessage, MillraceError } from '../../job/failure.js';
import { type ByteRanges, unreadable } from '../byte-ranges.js';
import { type CodecName, codecOf } from '../compression/codecs.js';
import { openPacked } from '../contents.js';
import { startOf, TAR_START, ZIP_START } from '../signatures.js';
import type { ListedMember } from './listed-member.js';

/** Excel, OpenDocument and their like are zips too, but nobody means their XML. */
const OFFICE_PARTS = ['[Content_Types].xml', 'mimetype'];
const MAX_LINK_HOPS = 16;
const EMPTY_TAR = Buffer.alloc(1024);

export type Member = Exclude<ListedMember, { linkTo: string }>;
export type ArchiveFolder = Map<string, ArchiveFolder | Member>;

/** The folder that a file holds; undefined if it is no archive. */
export async function listArchive(ranges: ByteRanges): Promise<ArchiveFolder | undefined> {
  const { file } = ranges;
  const codec = codecOf(file.path, ranges.head);
  const head = codec ? await unpackedHead(ranges, codec) : ranges.head;
  if (/\.tar/i.test(file.path) && head.subarray(0, EMPTY_TAR.length).equals(EMPTY_TAR)) return new Map();
  const start = startOf(head);
  const kind = TAR_START.test(start) ? 'tar' : !codec && ZIP_START.test(start) ? 'zip' : undefined;
  try {
    if (kind === undefined) return undefined;
    if (kind === 'tar') return folderOf(await (await import('./list-tar.js')).listTar(ranges, codec));
    const folder = folderOf(await (await import('./list-zip.js')).listZip(ranges));
    return OFFICE_PARTS.some((name) => folder.has(name)) ? undefined : folder;
  } catch (error) {
    if (error instanceof MillraceError || errorCode(error) !== undefined) throw error;
    throw unreadable(file, `the ${kind} archive is damaged or too large (${errorMessage(error)})`);
  }
}

/** If even this much cannot be unpacked, the task that reads the file says why. */
async function unpackedHead(ranges: ByteRanges, codec: CodecName): Promise<Buffer> {
  try {
    return (await openPacked(ranges, codec)).head;
  } catch (error) {
    if (error instanceof MillraceError && error.failure.code === 'bad-record') return ranges.head;
    throw error;
  }
}

/** As unpacking would leave it: of two members with one name, the later stays. */
function folderOf(listed: ListedMember[]): ArchiveFolder {
  const byName = new Map(listed.map((member) => [posix.join('/', member.name), member]));
  const top: ArchiveFolder = new Map();
  for (const [path, member] of byName) {
    const parts = path.split('/').slice(1);
    let folder = top;
    for (const part of parts.slice(0, -1)) {
      if (!(folder.get(part) instanceof Map)) folder.set(part, new Map());
      folder = folder.get(part) as ArchiveFolder;
    }
    folder.set(parts.at(-1)!, followLinks(member, byName));
  }
  return top;
}

function followLinks(start: ListedMember, byName: Map<string, ListedMember>): Member {
  let member: ListedMember | undefined = start;
  for (let hops = 0; member && hops < MAX_LINK_HOPS; hops++) {
    if (!('linkTo' in member)) return member;
    member = member.linkTo.startsWith('..') ? undefined : byName.get(posix.join('/', member.linkTo));
  }
  return { name: start.name, fault: 'it is a link to no file in its archive' };
}
