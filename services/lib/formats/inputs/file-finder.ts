import { accessSync, constants } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { MillraceError } from '../../job/failure.js';
import { BatchedList } from '../../job/file-batch.js';
import type { InputOptions } from '../../job/format-options.js';
import { LIMITS } from '../../job/limits.js';
import type { InputFile } from '../../job/spec.js';
import type { PublishedFile } from '../../job/summary.js';
import { formatCount } from '../../job/units.js';
import { isS3 } from '../../storage/locations.js';
import { mapInParallel } from '../../storage/parallel.js';
import { unreadable } from '../byte-ranges.js';
import { whereRulesOut } from '../folder-fields.js';
import { asPublished, publishedIn } from './earlier-result.js';
import { DELTA_LOG, ICEBERG_METADATA, logAbove, logIn } from './table-logs.js';
import { type Found, inputFileOf, isHidden, placeOf, type Tree } from './tree.js';

const PARALLEL_S3_LISTINGS = 8;
const FILES_PER_TURN = 4096;
/** Up to this many files cost little as they are, and workers of the first release can read them. */
const UNBATCHED_FILES = 16_384;

/** Gathers the files of one input, one name after another. */
export class FileFinder {
  private readonly list = new BatchedList<InputFile>(UNBATCHED_FILES);
  private readonly warnings = new Set<string>();
  /** Each file's place, and the number of the last name that stood for it. Absent while no two names can overlap. */
  private places?: Map<string, number>;
  private readonly checkedFolders = new Set<string>();
  private readonly repeated: string[] = [];
  private readonly isRuledOut: (file: Pick<InputFile, 'path' | 'detail'>) => boolean;
  private nameNumber = 0;
  private mayBeEmpty = false;

  constructor(
    private readonly tree: Tree,
    /** Unknown if the workers bring the plugin. */
    private readonly options: InputOptions | undefined,
    nameCount: number,
  ) {
    this.isRuledOut = options ? whereRulesOut(options) : () => false;
    if (nameCount > 1) this.places = new Map();
  }

  /** Adds what one name stands for, each file once. False if that is nothing, and neither `where` nor a log says so. */
  async addAll(found: Found[]): Promise<boolean> {
    const countBefore = this.list.count;
    this.nameNumber++;
    this.mayBeEmpty = false;
    if (mayOverlap(found.sort(byPath))) this.places ??= new Map();
    const warning = found.length > 0 && (await logAbove(found[0], this.tree, this.checkedFolders));
    if (warning) this.warnings.add(warning);
    await this.gather(found, []);
    this.list.flush();
    return this.list.count > countBefore || this.mayBeEmpty;
  }

  /** Call it after the last name. */
  finish(): { files: InputFile[]; warnings: string[] } {
    const others = this.repeated.length - 1;
    const subject = others === 0 ? 'is' : `and ${formatCount(others)} more are`;
    if (others >= 0)
      this.warnings.add(`${this.repeated[0]} ${subject} named more than once, and will be read each time`);
    return { files: this.list.flush(), warnings: [...this.warnings] };
  }

  /** Goes in the order of the paths, so that no list of all files need be held and sorted. It empties `items`. */
  private async gather(items: Found[], ancestors: string[]): Promise<void> {
    const mayHoldFiles = (item: Found): boolean => item.entry.isFolder || this.tree.mayOpen(item);
    const step = items.length > 0 && isS3(items[0].entry.location) ? PARALLEL_S3_LISTINGS : 1;
    for (items.reverse(); items.length > 0;) {
      if (!mayHoldFiles(items.at(-1)!)) {
        this.keep(items.pop()!);
        // Local calls never wait, and timers and Ctrl-C must get their turn.
        if (this.list.count % FILES_PER_TURN === FILES_PER_TURN - 1) await setImmediate();
        continue;
      }
      const group = items.splice(-step).reverse();
      const listings = await mapInParallel(group, step, (item) => this.listingOf(item, ancestors));
      for (const [index, listing] of listings.entries()) {
        if (listing) await this.gather(listing.contents, listing.lineage);
        else this.keep(group[index]);
      }
    }
  }

  /** Undefined for a file. */
  private async listingOf(
    item: Found,
    ancestors: string[],
  ): Promise<{ contents: Found[]; lineage: string[] } | undefined> {
    const nothing = { contents: [], lineage: ancestors };
    if (this.skips(item.entry.isFolder ? { path: `${item.path}/` } : item)) return nothing;
    const folder = await this.tree.opened(item);
    if (!folder.entry.isFolder) return undefined;
    const lineage = await this.tree.enter(folder, ancestors);
    return lineage ? { contents: await this.contentsOf(folder), lineage } : nothing;
  }

  /** What counts of all that lies in a folder, in order. */
  private async contentsOf(folder: Found): Promise<Found[]> {
    const children = await this.tree.children(folder);
    let visible = children.filter(({ entry }) => !isHidden(entry));
    const log = await logIn(folder, children, this.tree);
    const readsTable = (this.options?.format ?? 'parquet') === 'parquet';
    if (log?.found.entry.name === DELTA_LOG && readsTable) {
      this.mayBeEmpty = true;
      const { deltaFiles } = await import('../delta/delta-files.js');
      return (await deltaFiles(folder, log.found, this.tree, (file) => !this.isRuledOut(file))).sort(byPath);
    }
    if (log) this.warnings.add(log.warning);
    if (log?.found.entry.name === ICEBERG_METADATA && readsTable)
      visible = visible.filter((child) => child !== log.found);

    // A job that replaces the result in its own input folder means to read what lies beside that result.
    const isOwnOutput = placeOf(folder) === this.tree.exclude;
    const published = await publishedIn(folder, children, this.tree, isOwnOutput);
    if (published && !isOwnOutput) return (await this.resultFiles(folder, published, visible)).sort(byPath);
    const oldResult = new Set(published?.map(({ name }) => name));
    const others = oldResult.size === 0 ? visible : visible.filter(({ entry }) => !oldResult.has(entry.name));
    // With nothing beside it, the result itself is meant, and claiming the output refuses to overwrite it.
    return (others.length > 0 ? others : visible).sort(byName);
  }

  private async resultFiles(folder: Found, published: PublishedFile[], visible: Found[]): Promise<Found[]> {
    const tops = new Set(published.map(({ name }) => name.split('/')[0]));
    const stray = visible.find(({ entry }) => !tops.has(entry.name));
    if (stray) {
      this.warnings.add(
        `${folder.path} holds a job's result, so only the files that its _SUCCESS lists are read, and not ${stray.path}`,
      );
    }
    this.mayBeEmpty = true;
    const listed = new Map(visible.map((child) => [child.entry.name, child]));
    const wanted = published.filter(({ name }) => !this.isRuledOut({ path: `${folder.path}/${name}` }));
    return mapInParallel(wanted, PARALLEL_S3_LISTINGS, async (file) =>
      asPublished(folder, listed.get(file.name) ?? (await this.tree.child(folder, file.name)), file),
    );
  }

  private skips(file: Pick<InputFile, 'path' | 'detail'>): boolean {
    const isRuledOut = this.isRuledOut(file);
    this.mayBeEmpty ||= isRuledOut;
    return isRuledOut;
  }

  private keep(found: Found): void {
    // EMR leaves one of these beside each folder on S3.
    if (found.entry.bytes === 0 && found.entry.name.endsWith('_$folder$')) return;
    const place = placeOf(found);
    const namedBy = this.places?.get(place);
    if (namedBy === this.nameNumber || this.skips(found)) return;
    const [file, contents] = [inputFileOf(found), found.inArchive?.contents];
    if (contents && 'fault' in contents) throw unreadable(file, contents.fault, 'Unpack the archive first.');
    if (namedBy !== undefined) this.repeated.push(found.path);
    this.places?.set(place, this.nameNumber);
    if (!isS3(file.location)) accessSync(file.location, constants.R_OK);
    this.list.push(file);
    if (this.list.count > LIMITS.inputFiles) {
      throw new MillraceError('refused', `the input has more than ${formatCount(LIMITS.inputFiles)} files`, {
        hint: 'Join small files into larger ones, or run the job on a part of them.',
      });
    }
  }
}

/** Code units, not the locale, so that every machine finds the same order. A folder stands where its files do. */
function byPath(a: Found, b: Found): number {
  return areSiblings(a, b) ? byName(a, b) : compare(sortedPath(a), sortedPath(b));
}

/** The same order within one folder. Comparing whole paths would make a copy of each. */
function byName({ entry: a }: Found, { entry: b }: Found): number {
  return compare(a.isFolder ? `${a.name}/` : a.name, b.isFolder ? `${b.name}/` : b.name);
}

function areSiblings(a: Found, b: Found): boolean {
  return a.prefix !== undefined && a.prefix === b.prefix;
}

function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function sortedPath({ path, entry }: Found): string {
  return entry.isFolder ? `${path}/` : path;
}

/** A glob can match a folder and what is in it, or one file by two routes. */
function mayOverlap(sorted: Found[]): boolean {
  const follows = (item: Found, last: Found): boolean =>
    areSiblings(item, last)
      ? item.entry.name === last.entry.name
      : item.path.includes('/../') ||
        item.path === last.path ||
        (last.entry.isFolder && item.path.startsWith(sortedPath(last)));
  return sorted.some((item, index) => index > 0 && follows(item, sorted[index - 1]));
}
