import { withDetail } from '../../job/file-detail.js';
import type { InputFile } from '../../job/spec.js';
import { isS3, joinLocation, resolveLocation } from '../../storage/locations.js';
import type { Entry, Storage } from '../../storage/storage.js';
import type { ArchiveFolder, Member } from '../archives/list-archive.js';
import type { ByteRanges } from '../byte-ranges.js';
import { withRanges } from '../input-file.js';

const ARCHIVE_ENDING = String.raw`\.(?:zip|tar(?:\.\w+)?|tgz|tzst|tbz2?|txz)`;
const ARCHIVE_NAME = new RegExp(`${ARCHIVE_ENDING}$`, 'i');
const PATH_IN_ARCHIVE = new RegExp(`^(.*?${ARCHIVE_ENDING})/(.*)$`, 'is');

/** A file or folder, under a path that starts as the user typed it. */
export interface Found {
  path: string;
  /** In an archive, the location and version are the archive's. */
  entry: Entry;
  /** Of what a folder listed: the path less the entry's name. */
  prefix?: string;
  detail?: string;
  inArchive?: { name: string; contents: ArchiveFolder | Member };
}

/** A folder such as `_region=north` holds data, as it does for Spark. */
export function isHidden({ name, isFolder }: Pick<Entry, 'name' | 'isFolder'>): boolean {
  return name.startsWith('.') || (name.startsWith('_') && !(isFolder && name.includes('=')));
}

export function inputFileOf({ path, entry: { location, bytes, version }, detail }: Found): InputFile {
  return detail === undefined ? { path, location, bytes, version } : { path, location, bytes, version, detail };
}

/** The same for all spellings of one path. */
export function placeOf({ entry, inArchive }: Found): string {
  return inArchive ? entry.location + inArchive.name : entry.location;
}

/** Folders on disk, on S3 and in archives, as one tree. */
export class Tree {
  constructor(
    readonly storage: Storage,
    /** A location that no folder lists. */
    readonly exclude: string | undefined,
    private readonly opensArchives: boolean,
  ) {}

  /** What a name stands for, which may lie in an archive: `logs.zip/2026/a.csv`. */
  async find(path: string, cwd: string): Promise<Found | undefined> {
    const entry = await this.storage.stat(resolveLocation(path, cwd));
    if (entry) return { path, entry };
    const [, outer, inner] = PATH_IN_ARCHIVE.exec(path) ?? [];
    const archive = outer === undefined ? undefined : await this.find(outer, cwd);
    const found = archive && (await this.child(await this.opened(archive), inner));
    return found && { ...found, path };
  }

  async children(folder: Found): Promise<Found[]> {
    const contents = folder.inArchive?.contents;
    if (contents instanceof Map) return [...contents].map(([name, inner]) => memberOf(folder, name, inner));
    const entries = await this.storage.list(folder.entry.location);
    const prefix = prefixOf(folder);
    return entries
      .filter(({ location }) => location !== this.exclude)
      .map((entry) => ({ path: prefix + entry.name, entry, prefix }));
  }

  /** `name` may have several parts. */
  async child(folder: Found, name: string): Promise<Found | undefined> {
    if (!folder.inArchive) {
      const entry = await this.storage.stat(joinLocation(folder.entry.location, name));
      return entry && { path: prefixOf(folder) + name, entry };
    }
    let found = folder;
    for (const part of name.split('/').filter((part) => part !== '' && part !== '.')) {
      const { contents } = found.inArchive!;
      const inner = contents instanceof Map ? contents.get(part) : undefined;
      if (!inner) return undefined;
      found = memberOf(found, part, inner);
    }
    return found;
  }

  mayOpen({ entry, inArchive }: Found, whateverItsName = false): boolean {
    return this.opensArchives && !entry.isFolder && !inArchive && (whateverItsName || ARCHIVE_NAME.test(entry.name));
  }

  /** An archive as the folder that it holds, and anything else as it is. */
  async opened(item: Found, whateverItsName = false): Promise<Found> {
    if (!this.mayOpen(item, whateverItsName)) return item;
    const contents = await this.reading(item, (await import('../archives/list-archive.js')).listArchive);
    return contents ? { ...item, entry: { ...item.entry, isFolder: true }, inArchive: { name: '', contents } } : item;
  }

  reading<Result>(file: Found, use: (ranges: ByteRanges) => Promise<Result>): Promise<Result> {
    return withRanges(inputFileOf(file), this.storage, use);
  }

  /** The ancestors of what lies in the folder; undefined if a link has led back to one of its own. */
  async enter(folder: Found, ancestors: string[]): Promise<string[] | undefined> {
    if (folder.inArchive) return ancestors;
    const identity = (await this.storage.identify(folder.entry.location)) ?? folder.entry.location;
    return ancestors.includes(identity) ? undefined : [...ancestors, identity];
  }

  /** The folder, and all below it that are not hidden. */
  async foldersFrom(folder: Found, ancestors: string[] = []): Promise<Found[]> {
    const lineage = await this.enter(folder, ancestors);
    if (!lineage) return [];
    const below: Found[][] = [];
    for (const child of await this.children(folder)) {
      if (child.entry.isFolder && !isHidden(child.entry)) below.push(await this.foldersFrom(child, lineage));
    }
    return [folder, ...below.flat()];
  }
}

function prefixOf({ path, entry }: Found): string {
  // Between two slashes of an S3 key lies a folder with no name.
  const isNameless = entry.name === '' && isS3(entry.location) && entry.location.endsWith('/');
  return path === '' || (path.endsWith('/') && !isNameless) ? path : `${path}/`;
}

function memberOf(folder: Found, name: string, contents: ArchiveFolder | Member): Found {
  const found = {
    path: prefixOf(folder) + name,
    entry: {
      ...folder.entry,
      name,
      isFolder: contents instanceof Map,
      bytes: 'bytes' in contents ? contents.bytes : 0,
    },
    inArchive: { name: `${folder.inArchive!.name}/${name}`, contents },
  };
  return 'member' in contents ? withDetail<Found>(found, { member: contents.member }) : found;
}
