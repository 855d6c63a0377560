import { MillraceError } from '../../job/failure.js';
import type { InputFile } from '../../job/spec.js';
import { formatBytes, KiB, MiB } from '../../job/units.js';

const DEFAULT_TASK_BYTES = 256 * MiB;
/** A task with less memory than this may still hold what any usual file needs. */
const MIN_LIMIT_BYTES = 256 * MiB;
const MIN_READ_BYTES = 64 * KiB;
const MAX_READ_BYTES = 4 * MiB;

/** Counts the pages and dictionaries that are held at once: one of each for every column, however large its group. */
export class PageMemory {
  /** How much of a column to fetch at a time. */
  readonly readBytes: number;
  private readonly limitBytes: number;
  private heldBytes = 0;

  constructor(
    private readonly file: InputFile,
    columnCount: number,
    private readonly taskBytes = DEFAULT_TASK_BYTES,
  ) {
    this.limitBytes = Math.max(MIN_LIMIT_BYTES, 2 * taskBytes);
    this.readBytes = Math.max(MIN_READ_BYTES, Math.min(MAX_READ_BYTES, Math.floor(taskBytes / 8 / columnCount)));
  }

  /** Call it before making a buffer. Negative bytes are given back. */
  hold(bytes: number): void {
    if ((this.heldBytes += bytes) <= this.limitBytes) return;
    const message = `${this.file.path} has a row group whose pages take more than ${formatBytes(this.limitBytes)} at once`;
    const hint =
      "Read fewer columns with the input's option columns, write the file with smaller row groups, " +
      `or raise --memory (now ${formatBytes(this.taskBytes)}).`;
    throw new MillraceError('limit-exceeded', message, { hint });
  }
}
