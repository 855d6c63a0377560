import { MillraceError } from '../../job/failure.js';
import { LIMITS } from '../../job/limits.js';
import type { Split } from '../../job/spec.js';
import { counted, formatBytes } from '../../job/units.js';
import { unreadable } from '../byte-ranges.js';
import { BadRecord, DRAINED, type ReadOptions, type RecordCursor } from '../format.js';
import type { RowPlan } from '../scan/row-code.js';
import { type NO_RECORD, PIECE_BYTES, ScanCursor } from '../scan/scan-cursor.js';
import { countLines } from '../scan/scanner.js';
import * as tape from '../scan/tape.js';
import { LineBlocks } from '../text/line-blocks.js';
import { LF, type TextFile } from '../text/text-file.js';
import { csvPlan } from './csv-plan.js';
import { lineWidths, QUOTE_HINT, setDialect } from './dialect.js';
import { type CsvLayout, LAYOUT_HINT, readLayout } from './layout.js';
import { misleadsLaterSplit, startsInQuotes } from './quote-state.js';

const STRAY_HINT = `Look for a stray quote at the start of a field there. ${QUOTE_HINT}`;
const HEADER_COUNTER = 'CSV headers repeated and passed over';
const MERGE_COUNTER = 'CSV rows whose quotes hold lines that look like rows';

export async function openCsv(text: TextFile, split: Split, options: ReadOptions): Promise<RecordCursor> {
  const layout = await readLayout(text, options);
  const plan = csvPlan(layout, options, split);
  const blocks = await LineBlocks.open(text, await text.linesIn(split.start, split.end), layout.lines);
  const inEarlierRow = await startsInQuotes(blocks, split, layout, options.isSample);
  return new CsvCursor(blocks, split, plan, layout, options, inEarlierRow);
}

/** Reads the rows whose first line starts in the split. The last of them may reach far beyond it. */
class CsvCursor extends ScanCursor {
  private readonly namedFields: number;
  /** The lines after the split, for its last row. */
  private overflow?: AsyncGenerator<Buffer>;
  /** The file's last line, if a quote on it is never closed. */
  private unclosed?: { text: string; isGiven: boolean };

  constructor(
    blocks: LineBlocks,
    split: Split,
    plan: RowPlan,
    private readonly layout: CsvLayout,
    private readonly options: ReadOptions,
    private inEarlierRow: boolean,
  ) {
    super(blocks, split, plan);
    const { scanner } = this;
    const { dialect, names, width, header = Buffer.alloc(0) } = layout;
    const mark = (options.decimalMark ?? '.').charCodeAt(0);
    this.namedFields = names.findLastIndex((name) => name !== '') + 1;
    setDialect(scanner, dialect, width);
    scanner.kernel.setTable(this.namedFields, width, scanner.put(header), header.length, mark < 0x80 ? mark : -1);
    scanner.setPlan(plan.nodes);
  }

  override get mark(): number {
    return this.unclosed ? this.lines : super.mark;
  }

  override text(): string {
    return this.unclosed?.text ?? super.text();
  }

  override async close(): Promise<void> {
    await this.overflow?.return(undefined);
    await super.close();
  }

  protected override async loadMore(): Promise<boolean> {
    const open = this.pending.subarray(this.offset);
    if (open.length > LIMITS.multilineRowBytes && open.indexOf(LF) < open.length - 1) {
      throw this.rowTooLong(await this.locate(this.lines));
    }
    if (this.overflow === undefined) {
      if (await super.loadMore()) return true;
      if (open.length === 0) return false;
      this.overflow = this.blocks.text.blocks({ from: this.blocks.range.to, to: this.split.bytes });
    }
    if (open.length === 0) return false;
    const { done, value } = await this.overflow.next();
    if (!done) {
      this.load(value);
    } else if (open.indexOf(LF) === open.length - 1) {
      this.unclosed = { text: open.toString().replace(/\r?\n$/, ''), isGiven: false };
      this.offset = this.pending.length;
    } else {
      // Skipping this as one bad record would drop every row after the quote.
      throw unreadable(this.split, `a quote on line ${await this.locate(this.lines)} is never closed`, STRAY_HINT);
    }
    return true;
  }

  protected override linesLoaded(): number {
    return this.lines + countLines(this.pending.subarray(this.offset));
  }

  protected scan(): boolean {
    const { scanner } = this;
    if (this.unclosed?.isGiven === false) {
      this.unclosed.isGiven = true;
      throw new BadRecord('a quote that opens a field is never closed', QUOTE_HINT);
    }
    if (this.inEarlierRow) this.passEarlierRow();
    for (let bytes = PIECE_BYTES; this.offset < this.pending.length; bytes *= 4) {
      const piece = this.wholeLines(bytes);
      if (this.accept(scanner.kernel.scanCsv(scanner.load(piece), this.overflow ? 1 : piece.length))) {
        if (this.overflow) this.offset = this.pending.length;
        const headers = scanner.kernel.headersScanned();
        if (headers > 0) this.options.count?.(HEADER_COUNTER, headers);
        return true;
      }
      if (this.offset + piece.length === this.pending.length) break;
    }
    return false;
  }

  protected irregular(record: number, status: number): unknown {
    const refused = status & tape.HAS_LINE_BREAKS ? this.checkLineBreaks(record, status) : DRAINED;
    if (refused !== DRAINED) return refused;
    if (status === tape.HAS_LINE_BREAKS) return this.checkedRow(record);
    this.checkUtf8(record);
    const field = status >>> tape.FIELD_SHIFT;
    if (status & tape.TEXT_AFTER_QUOTE) {
      const hint = `${QUOTE_HINT} If the fields are separated otherwise, pass --delimiter.`;
      throw new BadRecord(`field ${field} goes on after its closing quote`, hint);
    }
    if (status & tape.NAMELESS_VALUE) {
      throw new BadRecord(`field ${field} has a value, but no name in the header`, LAYOUT_HINT);
    }
    const hasQuotes = /\\["']|(^|[,;\t|])'/.test(this.text());
    throw new BadRecord(
      `the row has ${counted(field, 'field')}, but the header has ${this.layout.names.length}`,
      hasQuotes ? `${LAYOUT_HINT} If they are quoted otherwise, set the input option quote or escape.` : LAYOUT_HINT,
    );
  }

  private passEarlierRow(): void {
    const { scanner, pending } = this;
    const bytes = scanner.kernel.passOpenRow(scanner.load(pending));
    this.inEarlierRow = bytes === 0;
    this.offset = bytes || pending.length;
    this.lines += countLines(pending.subarray(0, this.offset));
  }

  /** Fails the job where a stray quote may have made one row of several. Gives `DRAINED` for a row that may stand. */
  private checkLineBreaks(record: number, status: number): typeof NO_RECORD | typeof DRAINED {
    const { layout, split, options, namedFields } = this;
    const row = this.scanner.sourceOf(record);
    const refuse = (cause: string, hint: string): typeof NO_RECORD =>
      this.abandon(this.mark, (line) => unreadable(split, `a quote on line ${line} ${cause}`, hint));
    if (row.length > LIMITS.multilineRowBytes && row.lastIndexOf(LF) >= LIMITS.multilineRowBytes) {
      return this.abandon(this.mark, (line) => this.rowTooLong(line));
    }
    if (status & tape.STRAY_QUOTE) return refuse('is closed on a later line, in the middle of a field', STRAY_HINT);
    if (this.overflow && !options.isSample && misleadsLaterSplit(row, split, layout)) {
      return refuse('holds more lines that look like rows than a split does', 'Pass --split-size 16MiB, or more.');
    }
    const isWhole = (fields: number): boolean => fields >= namedFields && fields <= layout.width;
    // Most rows are told from a merger by their first line, which spares them the rest.
    const [firstWidth] = lineWidths(row.toString('utf8', 0, row.indexOf(LF)), layout.dialect);
    if (status === tape.HAS_LINE_BREAKS && !isWhole(firstWidth)) return DRAINED;
    const [, ...later] = lineWidths(row.toString(), layout.dialect);
    if (status !== tape.HAS_LINE_BREAKS) {
      const swallows = later.some((fields) => fields >= namedFields);
      return swallows ? refuse('takes in later rows, and what results is no row', STRAY_HINT) : DRAINED;
    }
    if (later.length === 0 || !later.every(isWhole)) return DRAINED;
    // Many programs write TSV with no quoting at all.
    if (layout.dialect.delimiter === '\t' && options.quote === undefined && namedFields > 1) {
      const hint = `If quotes are plain text in this file, set the input option quote: false; if not, quote: '"'.`;
      return refuse('takes in lines that each look like a whole row', hint);
    }
    if (options.quote === undefined) options.count?.(MERGE_COUNTER, 1);
    return DRAINED;
  }

  private rowTooLong(line: number): MillraceError {
    const limit = `${formatBytes(LIMITS.multilineRowBytes)}, the limit for a row with line breaks`;
    const message = `the row at ${this.split.path}, line ${line} goes on for more than ${limit}`;
    return new MillraceError('limit-exceeded', message, { hint: STRAY_HINT });
  }
}
