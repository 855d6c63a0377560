import { MillraceError } from '../../job/failure.js';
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

/** Gathers the files of one input, one name after another. */
export class FileFinder {
  readonly files: InputFile[] = [];
  readonly warnings = new Set<string>();
  /** Each file's place, and the number of the last name that stood for it. */
  private readonly places = new Map<string, number>();
  private readonly checkedFolders = new Set<string>();
  private readonly repeated: string[] = [];
  private readonly isRuledOut: (file: Pick<InputFile, 'path' | 'detail'>) => boolean;
  private nameNumber = 0;
  private gathered: InputFile[] = [];
  private mayBeEmpty = false;

  constructor(
    private readonly tree: Tree,
    /** Unknown if the workers bring the plugin. */
    private readonly options: InputOptions | undefined,
  ) {
    this.isRuledOut = options ? whereRulesOut(options) : () => false;
  }

  /** Adds what one name stands for, each file once. False if that is nothing, and neither `where` nor a log says so. */
  async addAll(found: Found[]): Promise<boolean> {
    this.nameNumber++;
    this.gathered = [];
    this.mayBeEmpty = false;
    for (const item of found) await this.gather(item, []);
    const warning = found.length > 0 && (await logAbove(found[0], this.tree, this.checkedFolders));
    if (warning) this.warnings.add(warning);
    for (const file of this.gathered.sort(byPath)) this.files.push(file);
    return this.gathered.length > 0 || this.mayBeEmpty;
  }

  /** Call it after the last name. */
  allWarnings(): string[] {
    if (this.repeated.length === 0) return [...this.warnings];
    const others = this.repeated.length - 1;
    const subject = others === 0 ? 'is' : `and ${formatCount(others)} more are`;
    return [...this.warnings, `${this.repeated[0]} ${subject} named more than once, and will be read each time`];
  }

  private async gather(found: Found, ancestors: string[]): Promise<void> {
    if (!found.entry.isFolder && !this.tree.mayOpen(found)) return this.keep(found);
    if (this.skips({ path: found.entry.isFolder ? `${found.path}/` : found.path })) return;
    const folder = await this.tree.opened(found);
    if (!folder.entry.isFolder) return this.keep(folder);
    const lineage = await this.tree.enter(folder, ancestors);
    if (!lineage) return;
    const below: Found[] = [];
    for (const child of await this.contentsOf(folder)) {
      if (child.entry.isFolder || this.tree.mayOpen(child)) below.push(child);
      else this.keep(child);
    }
    const atOnce = isS3(folder.entry.location) ? PARALLEL_S3_LISTINGS : 1;
    await mapInParallel(below, atOnce, (child) => this.gather(child, lineage));
  }

  /** What counts of all that lies in a folder. */
  private async contentsOf(folder: Found): Promise<Found[]> {
    const children = await this.tree.children(folder);
    let visible = children.filter(({ entry }) => !isHidden(entry));
    const log = await logIn(folder, children, this.tree);
    const readsTable = (this.options?.format ?? 'parquet') === 'parquet';
    if (log?.found.entry.name === DELTA_LOG && readsTable) {
      this.mayBeEmpty = true;
      const { deltaFiles } = await import('../delta/delta-files.js');
      return deltaFiles(folder, log.found, this.tree, (file) => !this.isRuledOut(file));
    }
    if (log) this.warnings.add(log.warning);
    if (log?.found.entry.name === ICEBERG_METADATA && readsTable)
      visible = visible.filter((child) => child !== log.found);

    // A job that replaces the result in its own input folder means to read what lies beside that result.
    const isOwnOutput = placeOf(folder) === this.tree.exclude;
    const published = await publishedIn(folder, children, this.tree, isOwnOutput);
    if (published && !isOwnOutput) return this.resultFiles(folder, published, visible);
    const oldResult = new Set(published?.map(({ name }) => name));
    const others = oldResult.size === 0 ? visible : visible.filter(({ entry }) => !oldResult.has(entry.name));
    // With nothing beside it, the result itself is meant, and claiming the output refuses to overwrite it.
    return others.length > 0 ? others : visible;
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
    const namedBy = this.places.get(place);
    if (namedBy === this.nameNumber || this.skips(found)) return;
    const [file, contents] = [inputFileOf(found), found.inArchive?.contents];
    if (contents && 'fault' in contents) throw unreadable(file, contents.fault, 'Unpack the archive first.');
    if (namedBy !== undefined) this.repeated.push(found.path);
    this.places.set(place, this.nameNumber);
    if (this.files.length + this.gathered.push(file) > LIMITS.inputFiles) {
      throw new MillraceError('refused', `the input has more than ${formatCount(LIMITS.inputFiles)} files`, {
        hint: 'Join small files into larger ones, or run the job on a part of them.',
      });
    }
  }
}

/** Code units, not the locale, so that every machine finds the same order. */
function byPath(a: InputFile, b: InputFile): number {
  return a.path < b.path ? -1 : Number(a.path > b.path);
}
