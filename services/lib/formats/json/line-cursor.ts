import { errorMessage } from '../../job/failure.js';
import type { Split } from '../../job/spec.js';
import { BadRecord, type ReadOptions } from '../format.js';
import { NO_RECORD, PIECE_BYTES, ScanCursor } from '../scan/scan-cursor.js';
import type { LineBlocks } from '../text/line-blocks.js';
import { type JsonPlan, jsonPlan } from './json-plan.js';

/** A line that opens or goes on with a document, or has several values. */
const PART_OF_DOCUMENT = /[[{,]$|^[\]}]|[\]}]\s*,?\s*[[{]/;
const DOCUMENT_HINT =
  "JSONL has one whole value on each line. For a JSON document, or values in any layout, use the input format 'json'.";

export class JsonLineCursor extends ScanCursor {
  private readonly plan: JsonPlan;

  constructor(blocks: LineBlocks, split: Split, options: ReadOptions) {
    const plan = jsonPlan(options);
    super(blocks, split, plan);
    this.plan = plan;
    this.scanner.setPlan(plan.nodes);
  }

  protected scan(): boolean {
    const { scanner } = this;
    if (this.offset === this.pending.length) return false;
    return this.accept(scanner.kernel.scanJsonLines(scanner.load(this.wholeLines(PIECE_BYTES))));
  }

  /** `JSON.parse` has the last word on a line that the scanner refused, and words the fault. */
  protected irregular(record: number): unknown {
    this.checkUtf8(record);
    // Files that were joined by cat have byte order marks in the middle. trim() removes those too.
    const line = this.text().trim();
    try {
      return line === '' ? NO_RECORD : this.plan.parse(line);
    } catch (error) {
      if (error instanceof BadRecord) throw error;
      const hint = PART_OF_DOCUMENT.test(line) ? DOCUMENT_HINT : '';
      throw new BadRecord(`the line is not valid JSON: ${errorMessage(error)}`, hint);
    }
  }
}
