import { MillraceError } from '../../job/failure.js';
import { LIMITS } from '../../job/limits.js';
import type { Split } from '../../job/spec.js';
import { suggest } from '../../job/suggest.js';
import { formatBytes } from '../../job/units.js';
import { unreadable } from '../byte-ranges.js';
import type { ReadOptions } from '../format.js';
import { PIECE_BYTES, ScanCursor } from '../scan/scan-cursor.js';
import { countLines } from '../scan/scanner.js';
import type { LineBlocks } from '../text/line-blocks.js';
import { CR, LF } from '../text/text-file.js';
import { jsonPlan } from './json-plan.js';

const FIRST_PIECE_BYTES = 512;
/** A fault this near the end of a piece may be a word or an escape that is cut off. */
const LONGEST_TOKEN_BYTES = 10;
const MAX_NAMES = 30;

/** An array or object that is open, because it leads to the records or is too large to pass over at once. */
interface Container {
  closer: ']' | '}';
  holdsRecords?: boolean;
  /** Of an object on the way to the records: the rest of the path, and the names that it has had. */
  search?: { path: string; names: string[]; isFound: boolean };
  expects: 'first' | 'name' | 'colon' | 'value' | 'comma';
  name?: string;
}

/** How a step ended: it went on, it put records on the tape, or it needs more text or has failed. */
type Progress = 'moved' | 'records' | 'stopped';

/**
 * Reads any JSON values in a row, and the items of those that are arrays, with only one record in memory. The scanner
 * takes whole values; the commas and brackets around the records are followed here.
 */
export class JsonDocumentCursor extends ScanCursor {
  private readonly open: Container[] = [];
  private readonly path?: string;
  private isAllLoaded = false;

  constructor(blocks: LineBlocks, split: Split, options: ReadOptions) {
    const plan = jsonPlan(options);
    super(blocks, split, plan);
    this.path = options.path;
    this.scanner.setPlan(plan.nodes);
  }

  protected override async loadMore(): Promise<boolean> {
    const unscanned = this.pending.length - this.offset;
    if (this.isAllLoaded) {
      if (unscanned === 0 && this.open.length === 0) return false;
      throw unreadable(
        this.split,
        `its JSON is cut short, at or after line ${await this.locate(this.lines - 1 + Math.sign(unscanned))}`,
      );
    }
    if (unscanned > LIMITS.recordBytes) {
      const place = `${this.split.path}, line ${await this.locate(this.lines)}`;
      const message = `the value at ${place} has more than ${formatBytes(LIMITS.recordBytes)}, the limit for a record`;
      throw new MillraceError('limit-exceeded', message, {
        hint: 'Name the array of records with the input option path.',
      });
    }
    // A value that was cut off is scanned again, which stays linear if the text doubles each time.
    const wanted = Math.min(2 * unscanned, LIMITS.recordBytes);
    do this.isAllLoaded = !(await super.loadMore());
    while (!this.isAllLoaded && this.pending.length - this.offset <= wanted);
    if (this.isAllLoaded) this.load(Buffer.of(LF));
    return true;
  }

  protected scan(): boolean {
    let progress: Progress = 'moved';
    while (progress === 'moved' && this.passSpace())
      progress = this.step(String.fromCharCode(this.pending[this.offset]));
    return progress === 'records';
  }

  protected irregular(record: number): unknown {
    return this.checkedRow(record);
  }

  /** False if nothing follows it. */
  private passSpace(): boolean {
    for (const { pending } = this; this.offset < pending.length; this.offset++) {
      const byte = pending[this.offset];
      if (byte === LF) this.lines++;
      else if (byte === 0xef && this.open.length === 0) {
        // Files that were joined by cat have byte order marks in the middle.
        if (this.offset + 3 > pending.length && !this.isAllLoaded) return false;
        if (pending.toString('utf8', this.offset, this.offset + 3) !== '\ufeff') return true;
        this.offset += 2;
      } else if (byte !== 0x20 && byte !== 0x09 && byte !== CR) return true;
    }
    return false;
  }

  private step(next: string): Progress {
    const container = this.open.at(-1);
    if (container === undefined) {
      if (this.path === undefined)
        return next === '[' ? this.enter(next, { holdsRecords: true }) : this.scanRecords(false);
      return next === '{' ? this.enterSearch(this.path) : this.refuse(`is not an object, so it has no "${this.path}"`);
    }
    const { expects, closer } = container;
    const member = closer === '}' ? 'name' : 'value';
    if (next === closer && (expects === 'first' || expects === 'comma')) return this.leave(container);
    if (expects === 'name') return next === '"' ? this.readName(container) : this.refuseSyntax(this.offset);
    if (expects === 'value') {
      const progress = container.holdsRecords ? this.scanRecords(true) : this.passMember(container, next);
      if (progress !== 'stopped') container.expects = 'comma';
      return progress;
    }
    if (expects !== 'first') {
      if (next !== (expects === 'colon' ? ':' : ',')) return this.refuseSyntax(this.offset);
      this.offset++;
    }
    container.expects = expects === 'colon' ? 'value' : member;
    return 'moved';
  }

  private enter(opener: string, role: Partial<Container> = {}): Progress {
    this.open.push({ closer: opener === '[' ? ']' : '}', expects: 'first', ...role });
    this.offset++;
    return 'moved';
  }

  private enterSearch(path: string): Progress {
    return this.enter('{', { search: { path, names: [], isFound: false } });
  }

  private leave({ search }: Container): Progress {
    if (search && !search.isFound) {
      return this.refuse(
        `has no "${search.path}", which the input option path names`,
        suggest(search.path, search.names),
      );
    }
    this.open.pop();
    this.offset++;
    return 'moved';
  }

  private readName(container: Container): Progress {
    const start = this.offset;
    if (this.passValue('"') === 'stopped') return 'stopped';
    container.expects = 'colon';
    if (container.search === undefined) return 'moved';
    container.name = JSON.parse(this.pending.toString('utf8', start, this.offset)) as string;
    if (container.search.names.length < MAX_NAMES) container.search.names.push(container.name);
    return 'moved';
  }

  private passMember({ search, name }: Container, next: string): Progress {
    const isTarget = search !== undefined && search.path === name;
    if (search === undefined || !(isTarget || (next === '{' && search.path.startsWith(`${name}.`))))
      return this.passValue(next);
    search.isFound = true;
    if (!isTarget) return this.enterSearch(search.path.slice(name!.length + 1));
    if (next === '[') return this.enter(next, { holdsRecords: true });
    return next === 'n'
      ? this.passValue(next)
      : this.refuse(`has no array at "${this.path}", which the input option path names`);
  }

  private passValue(first: string): Progress {
    const { kernel } = this.scanner;
    const isContainer = first === '[' || first === '{';
    const progress = this.scanGrowing(FIRST_PIECE_BYTES, isContainer ? PIECE_BYTES : Infinity, (bytes) => {
      const passed = kernel.passJsonValue(bytes);
      this.offset += passed;
      this.lines += kernel.linesScanned();
      return passed > 0;
    });
    return progress === 'done' ? 'moved' : progress === 'short' && isContainer ? this.enter(first) : 'stopped';
  }

  private scanRecords(areItems: boolean): Progress {
    const scan = (bytes: number): boolean => this.accept(this.scanner.kernel.scanJsonValues(bytes, areItems));
    return this.scanGrowing(PIECE_BYTES, Infinity, scan) === 'done' ? 'records' : 'stopped';
  }

  /** Tries ever larger pieces, until `scan` has a whole value. */
  private scanGrowing(fewest: number, most: number, scan: (bytes: number) => boolean): 'done' | 'short' | 'failed' {
    const { scanner, pending, offset } = this;
    for (let size = fewest; size <= most; size *= 8) {
      const bytes = scanner.load(pending.subarray(offset, offset + size));
      if (scan(bytes)) return 'done';
      const isAll = offset + bytes === pending.length;
      const fault = scanner.kernel.jsonFault();
      if (fault >= 0 && fault < bytes - (isAll && this.isAllLoaded ? 1 : LONGEST_TOKEN_BYTES)) {
        this.refuseSyntax(offset + fault);
        return 'failed';
      }
      if (isAll) break;
    }
    return 'short';
  }

  /** Nothing tells where the next record starts, so the fault is the file's. */
  private refuseSyntax(at: number): Progress {
    const found = JSON.stringify(this.pending.toString('utf8', at, at + 1));
    const mark = this.lines + countLines(this.pending.subarray(this.offset, at));
    const hint = "If each line is a value of its own, the input format 'jsonl' can skip those that are bad.";
    this.abandon(mark, (line) =>
      unreadable(this.split, `line ${line} is not valid JSON: ${found} is unexpected`, hint),
    );
    return 'stopped';
  }

  private refuse(cause: string, hint = ''): Progress {
    this.abandon(this.lines, (line) => unreadable(this.split, `the JSON value at line ${line} ${cause}`, hint));
    return 'stopped';
  }
}
