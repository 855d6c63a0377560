import { isUtf8 } from 'node:buffer';
import type { MillraceError } from '../../job/failure.js';
import type { Split } from '../../job/spec.js';
import { KiB } from '../../job/units.js';
import { DRAINED } from '../format.js';
import { notUtf8 } from '../text/encoding.js';
import type { LineBlocks } from '../text/line-blocks.js';
import { TextCursor } from '../text/text-cursor.js';
import { LF } from '../text/text-file.js';
import type { RowPlan, TapeReader } from './row-code.js';
import { Scanner } from './scanner.js';
import { HEAD_LINE, HEAD_STATUS } from './tape.js';

/** Small enough for the young heap and the processor's cache. A string that is kept holds its whole piece alive. */
export const PIECE_BYTES = 32 * KiB;

/** What `irregular` gives for text that turns out to be no record. */
export const NO_RECORD: unique symbol = Symbol('no record');

/** Gives a scanner the text piece by piece, and makes the records that it finds. */
export abstract class ScanCursor extends TextCursor {
  protected readonly scanner = Scanner.take();
  /** The text that is loaded, and how much of it has been scanned. */
  protected pending: Buffer = Buffer.alloc(0);
  protected offset = 0;
  private readonly makeRow: TapeReader;
  private record = 0;
  private nextRecord = 0;
  private tapeEnd = 0;
  private linesBeforeTape = 0;
  private tapeIsUtf8 = true;
  private fault?: () => Promise<MillraceError>;
  private isReleased = false;

  constructor(blocks: LineBlocks, split: Split, plan: RowPlan) {
    super(blocks, split);
    this.makeRow = plan.makeRow;
  }

  /** Fills the tape by `accept`. False if it needs more text. */
  protected abstract scan(): boolean;
  /** For a record whose status is not 0. */
  protected abstract irregular(record: number, status: number): unknown;

  get mark(): number {
    return this.linesBeforeTape + this.scanner.words[this.record + HEAD_LINE];
  }

  next(): unknown {
    const { scanner } = this;
    while (this.nextRecord < this.tapeEnd || (this.fault === undefined && this.scan())) {
      if (this.nextRecord === this.tapeEnd) continue;
      const record = (this.record = this.nextRecord);
      this.nextRecord += scanner.recordWords;
      const status = scanner.words[record + HEAD_STATUS];
      if (status === 0 && this.tapeIsUtf8) return this.makeRow(scanner, record);
      const value = status === 0 ? this.checkedRow(record) : this.irregular(record, status);
      if (value !== NO_RECORD) return value;
    }
    return DRAINED;
  }

  text(): string {
    return this.scanner.sourceOf(this.record).toString();
  }

  override async refill(): Promise<boolean> {
    if (this.fault) throw await this.fault();
    if (await this.loadMore()) return true;
    this.release();
    return false;
  }

  override async close(): Promise<void> {
    this.release();
    await super.close();
  }

  protected loadMore(): Promise<boolean> {
    return super.refill();
  }

  protected load(block: Buffer): void {
    this.pending =
      this.offset === this.pending.length ? block : Buffer.concat([this.pending.subarray(this.offset), block]);
    this.offset = 0;
  }

  /** At least `bytes` of the text that is not yet scanned, up to a line's end; or all of it. */
  protected wholeLines(bytes: number): Buffer {
    const { pending, offset } = this;
    return pending.subarray(
      offset,
      offset + bytes < pending.length ? pending.indexOf(LF, offset + bytes) + 1 : undefined,
    );
  }

  /** Takes over the result of a scan. False if that came nowhere. */
  protected accept(records: number): boolean {
    const { scanner } = this;
    const scanned = this.pending.subarray(this.offset, this.offset + scanner.kernel.bytesScanned());
    this.offset += scanned.length;
    this.linesBeforeTape = this.lines;
    this.lines += scanner.kernel.linesScanned();
    this.nextRecord = scanner.tapeStart;
    this.tapeEnd = scanner.tapeStart + records * scanner.recordWords;
    this.tapeIsUtf8 = isUtf8(scanned);
    scanner.latin1 = scanned.toString('latin1');
    return scanned.length > 0;
  }

  protected checkUtf8(record: number): void {
    if (!this.tapeIsUtf8 && !isUtf8(this.scanner.sourceOf(record))) throw notUtf8();
  }

  protected checkedRow(record: number): unknown {
    this.checkUtf8(record);
    return this.makeRow(this.scanner, record);
  }

  /** Gives no more records. The next `refill`, which can wait for the marked line's number, fails. */
  protected abandon(mark: number, fault: (line: number) => MillraceError): typeof NO_RECORD {
    this.fault = async () => fault(await this.locate(mark));
    this.tapeEnd = this.nextRecord;
    return NO_RECORD;
  }

  private release(): void {
    if (!this.isReleased) this.scanner.release();
    this.isReleased = true;
  }
}
