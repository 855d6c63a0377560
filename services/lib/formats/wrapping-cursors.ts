// What is done to the records of any format, around that format's own cursor.
import { types } from 'node:util';
import type { FolderField } from './folder-fields.js';
import { BadRecord, DRAINED, type RecordCursor } from './format.js';
import type { CheckedFile } from './input-file.js';
import type { Condition } from './where.js';

type Row = Record<string, unknown>;

/** Of a split that need not be read. */
export const NO_RECORDS: RecordCursor = {
  refill: async () => false,
  next: () => DRAINED,
  mark: 0,
  text: () => '',
  locate: async () => 1,
  unit: 'record',
  bytesRead: 0,
  close: async () => {},
};

abstract class WrappingCursor implements RecordCursor {
  constructor(protected readonly inner: RecordCursor) {}

  abstract refill(): Promise<boolean>;
  abstract next(): unknown;

  get mark(): number {
    return this.inner.mark;
  }

  get unit(): RecordCursor['unit'] {
    return this.inner.unit;
  }

  get bytesRead(): number {
    return this.inner.bytesRead;
  }

  get rowsDropped(): number | undefined {
    return this.inner.rowsDropped;
  }

  text(): string {
    return this.inner.text();
  }

  locate(mark: number): Promise<number> {
    return this.inner.locate(mark);
  }

  close(): Promise<void> {
    return this.inner.close();
  }
}

/** After the last record, checks the rest of the file. Each step is an empty block, so that the task shows progress. */
export class CheckingCursor extends WrappingCursor {
  private isChecking = false;

  constructor(
    inner: RecordCursor,
    private readonly file: CheckedFile,
  ) {
    super(inner);
  }

  async refill(): Promise<boolean> {
    this.isChecking ||= !(await this.inner.refill());
    return !this.isChecking || this.file.checkMore();
  }

  next(): unknown {
    return this.isChecking ? DRAINED : this.inner.next();
  }
}

/** Gives records at even steps, of a length that follows from the mean size of those that it has given. */
export class ThinningCursor extends WrappingCursor {
  private toPass = 0;
  private givenRecords = 0;
  private givenBytes = 0;

  constructor(
    inner: RecordCursor,
    private readonly recordsPerByte: number,
  ) {
    super(inner);
  }

  refill(): Promise<boolean> {
    return this.inner.refill();
  }

  next(): unknown {
    for (; this.toPass >= 1; this.toPass--) {
      try {
        if (this.inner.next() === DRAINED) return DRAINED;
      } catch (error) {
        // The task that maps this record will report it.
        if (!(error instanceof BadRecord)) throw error;
      }
    }
    const record = this.inner.next();
    if (record === DRAINED) return record;
    this.givenBytes += Buffer.byteLength(this.inner.text()) + 1;
    this.toPass += Math.max(0, ++this.givenRecords / (this.givenBytes * this.recordsPerByte) - 1);
    return record;
  }
}

export interface RowRules {
  /** Each with the value that counts for a row that lacks its field. */
  conditions: (Condition & { fallback: unknown })[];
  given: FolderField[];
  /** Fields that were read only for a condition. */
  unwanted: string[];
}

/** Applies `where`, and gives rows the fields of their folders. */
export class RowCursor extends WrappingCursor {
  constructor(
    inner: RecordCursor,
    private readonly rules: RowRules,
  ) {
    super(inner);
  }

  refill(): Promise<boolean> {
    return this.inner.refill();
  }

  next(): unknown {
    for (;;) {
      const record = this.inner.next();
      if (record === DRAINED) return record;
      const row = typeof record === 'object' && !Array.isArray(record) ? (record as Row | null) : null;
      if (!this.passes(row)) continue;
      if (row === null) return record;
      for (const name of this.rules.unwanted) delete row[name];
      for (const { name, value } of this.rules.given) {
        if (!Object.hasOwn(row, name)) row[name] = typeof value === 'object' && value !== null ? copyOf(value) : value;
      }
      return row;
    }
  }

  private passes(row: Row | null): boolean {
    for (const { field, passes, fallback } of this.rules.conditions) {
      if (!passes(row !== null && Object.hasOwn(row, field) ? row[field] : fallback)) return false;
    }
    return true;
  }
}

/** A change that the plugin makes to one row must not show in the next. */
function copyOf(value: object): unknown {
  return types.isDate(value) ? new Date(value.getTime()) : structuredClone(value);
}
