import { BadRecord } from '../../lib/formats/format.js';
import { MillraceError } from '../../lib/job/failure.js';
import type { StagedFile } from '../../lib/job/spec.js';
import { formatCount } from '../../lib/job/units.js';
import type { Attempt } from '../attempt.js';
import { paddedIndex } from '../output/output-names.js';
import { headline, pluginError, wordedError } from '../plugin-errors.js';
import type { SplitReading } from './split-reading.js';
import type { StagedWriter } from '../output/staged-writer.js';

const FOLDER = '_bad-records';
const SKIP_HINT = 'To skip such records, pass --max-bad-records.';

export interface Place {
  /** Absent after a pipeline's shuffle, where `subject` shows the row. */
  reading?: Pick<SplitReading, 'split' | 'cursor'>;
  mark: number;
  subject?: string;
  /** What failed, if not a job's `map`. */
  operator?: string;
}

/** The failure of an attempt that could not read or map the record at `place`. */
export async function recordFailure(attempt: Attempt, place: Place, thrown: unknown): Promise<MillraceError> {
  const error = attempt.fault ?? thrown;
  const { operator = 'map', reading } = place;
  if (error instanceof MillraceError) {
    const { code, message } = error.failure;
    const fromRecord = code === 'plugin-error' || code === 'limit-exceeded';
    if (!fromRecord || (reading && message.includes(reading.split.path))) return error;
    return MillraceError.from({ ...error.failure, message: `${message} (in ${operator} on ${await describe(place)})` });
  }
  const skipHint = attempt.task.plan.settings.maxBadRecords === 0 ? SKIP_HINT : '';
  if (error instanceof BadRecord) {
    const hint = `${error.hint} ${skipHint}`.trim();
    return new MillraceError('bad-record', `cannot read ${await describe(place)}: ${error.message}`, { hint });
  }
  return pluginError(`${operator} failed on ${await describe(place)}`, error, { hint: skipHint });
}

async function describe({ reading, mark, subject }: Place): Promise<string> {
  if (reading === undefined) return subject!;
  const { split, cursor } = reading;
  const file = split.fromStep ? `the output of "${split.path}"` : split.path;
  return cursor.unit === 'file' ? file : `${file}, ${cursor.unit} ${await cursor.locate(mark)}`;
}

/** The records that one attempt skips. The coordinator holds the job's total to the same allowance. */
export class BadRecords {
  count = 0;
  private file?: StagedWriter;

  constructor(
    private readonly attempt: Attempt,
    /** A sample task saves none, as the map tasks will meet the same ones. */
    private readonly saves: boolean,
  ) {}

  get allowed(): boolean {
    return this.attempt.task.plan.settings.maxBadRecords > 0;
  }

  /** Counts and saves a record, or throws if it may not be skipped. */
  async skip(place: Place, text: string, error: unknown): Promise<void> {
    const { attempt } = this;
    if (!this.allowed || attempt.fault !== undefined || wordedError(error) !== undefined) {
      throw await recordFailure(attempt, place, error);
    }
    const { maxBadRecords } = attempt.task.plan.settings;
    if (++this.count > maxBadRecords) {
      const { message, detail, hint } = (await recordFailure(attempt, place, error)).failure;
      const allowance = `--max-bad-records allows (${formatCount(maxBadRecords)})`;
      throw new MillraceError('bad-record', `there are more bad records than ${allowance}; ${message}`, {
        detail,
        hint,
      });
    }
    if (this.saves) await this.save(place, text, error instanceof BadRecord ? error.message : headline(error));
  }

  async commit(): Promise<StagedFile | undefined> {
    return this.file?.commit();
  }

  private async save({ reading, mark, operator }: Place, text: string, error: string): Promise<void> {
    const { plan, index, job } = this.attempt.task;
    const { split, cursor } = reading ?? {};
    const position = cursor && cursor.unit !== 'file' && { [cursor.unit]: await cursor.locate(mark) };
    const pass = `step-${plan.step}${job && this.attempt.step.repeat ? `-round-${plan.round}` : ''}`;
    this.file ??= this.attempt.stage(`${FOLDER}/${pass}-map-${paddedIndex(index, plan.maps || plan.reducers)}.jsonl`);
    this.file.write(Buffer.from(`${JSON.stringify({ file: split?.path, ...position, operator, error, text })}\n`));
  }
}
