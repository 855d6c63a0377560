import { types } from 'node:util';
import { DRAINED } from '../../lib/formats/format.js';
import type { Attempt, OpenContext } from '../attempt.js';
import { recordFailure } from './bad-records.js';
import { RECORD } from '../progress-board.js';
import type { RecordMapper, SplitReading } from './split-reading.js';

/** For a task that maps one record at a time and may skip none: effects apply as they are made. */
export class DirectMapper implements RecordMapper {
  constructor(
    private readonly attempt: Attempt,
    private readonly context: OpenContext,
  ) {}

  async mapSplit(reading: SplitReading): Promise<void> {
    const { attempt, context } = this;
    const { board } = attempt.task;
    board.beginSplit(reading.split);
    context.file = reading.split.path;
    while (await reading.refill()) {
      try {
        for (let call; (call = mapUntilPromise(reading, context, board.cells)) !== undefined; attempt.check()) {
          await call;
        }
      } catch (error) {
        throw await recordFailure(attempt, { reading, mark: reading.cursor.mark }, error);
      }
      reading.records = board.cells[RECORD];
    }
    await reading.close();
  }

  async finish(): Promise<void> {}
}

/** The hot loop. It stands outside the async function, whose locals would have to live on the heap. */
function mapUntilPromise(
  { cursor, map, limit }: SplitReading,
  context: OpenContext,
  cells: Float64Array,
): Promise<unknown> | undefined {
  for (let number = cells[RECORD]; number < limit;) {
    const record = cursor.next();
    if (record === DRAINED) break;
    cells[RECORD] = ++number;
    const returned = map(record, context);
    if (typeof returned === 'object' && types.isPromise(returned)) return returned;
  }
  return undefined;
}
