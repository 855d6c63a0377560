// Reads a stage's files, and pushes their rows.
import { dirname } from 'node:path';
import { toDemand, toFieldTests } from '../../lib/analysis/to-demand.js';
import { DRAINED, type ReadOptions, type RecordCursor } from '../../lib/formats/format.js';
import { openSplit } from '../../lib/formats/read.js';
import { decodeReading, withReadFlags } from '../../lib/formats/reading.js';
import type { Split } from '../../lib/job/spec.js';
import { RECORD } from '../../task/progress-board.js';
import type { RootStep } from '../steps.js';
import { hashText } from './keys.js';
import type { Push, StepContext } from './step-context.js';

type Scan = RootStep & { kind: 'scan' };
/** True once the cursor's block is used up. */
type Pump = (cursor: RecordCursor, limit: number) => boolean;

/** A split stays open while a valve may hold its rows, as naming a failed one's line takes the file. */
const MAX_OPEN_SPLITS = 256;

/** With `numbersRows`, a later step needs each record's place in its whole file. */
export async function scan(step: Scan, task: StepContext, next: Push, numbersRows: boolean): Promise<void> {
  const { exchange, flow, meter, leavings, attempt, context } = task;
  const { board, plan, storage } = attempt.task;
  const { sampleRecords = Infinity } = plan.settings;
  const options = withReadFlags(decodeReading(step.reading), plan.settings.read);
  const pump = pumpFor(options, task, next);
  const totalBytes = Math.max(
    1,
    exchange.splits.reduce((sum, { start, end }) => sum + end - start, 0),
  );
  const open: RecordCursor[] = [];
  const closeAll = async (): Promise<void> => {
    await flow.attend(true);
    for (const cursor of open.splice(0)) await cursor.close();
  };

  const readSplit = async (split: Split, limit: number): Promise<void> => {
    const cursor = await openSplit(
      split,
      readOptions(step, options, task, limit < Infinity ? undefined : next),
      storage,
    );
    open.push(cursor);
    flow.reading = { split, cursor };
    context.file = split.path;
    board.beginSplit(split);
    while (!flow.isSatisfied && board.cells[RECORD] < limit && (await cursor.refill())) {
      if (numbersRows) flow.offset = hashText(split.path) * 2 ** 20 + (await cursor.locate(0));
      attempt.check();
      board.tick();
      while (!pump(cursor, limit) && (await flow.attend()));
      board.fraction = (leavings.bytesIn + cursor.bytesRead) / totalBytes;
    }
    const isWhole = !flow.isSatisfied && board.cells[RECORD] < limit;
    meter.dropped += cursor.rowsDropped ?? 0;
    meter.rows += board.cells[RECORD] + (cursor.rowsDropped ?? 0);
    leavings.bytesIn += isWhole ? split.end - split.start : cursor.bytesRead;
  };

  try {
    for (const split of exchange.splits) {
      const limit = Math.min(exchange.quota?.(split) ?? Infinity, sampleRecords - meter.rows);
      if (limit > 0 && !flow.isSatisfied) await readSplit(split, limit);
      if (flow.valves.length === 0 || open.length === MAX_OPEN_SPLITS) await closeAll();
    }
    await closeAll();
  } catch (thrown) {
    throw await flow.worded(thrown);
  } finally {
    await Promise.allSettled(open.map((cursor) => cursor.close()));
  }
}

function pumpFor({ format }: ReadOptions, task: StepContext, next: Push): Pump {
  const row = format === 'file' ? '{ path: context.file, contents: record }' : 'record';
  return task.code().compile(
    `(cursor, limit) => {
      for (let number = cells[${RECORD}]; !flow.needsAttention; ) {
        if (number >= limit) return true;
        let record;
        try { record = cursor.next(); } catch (thrown) { cells[${RECORD}] = ++number; flow.bad(undefined, thrown, undefined); continue; }
        if (record === DRAINED) return true;
        cells[${RECORD}] = ++number;
        next(${row});
      }
      return false;
    }`,
    { cells: task.attempt.task.board.cells, DRAINED, next },
  );
}

/** With no `next`, only the first records are wanted, which a reader's own filtering would change. */
function readOptions(
  { need, filter, folderFilters }: Scan,
  options: ReadOptions,
  task: StepContext,
  next: Push | undefined,
): ReadOptions {
  const { attempt, exchange, context } = task;
  const { scratch } = attempt.task;
  const hasFields = options.format !== 'file' && options.format !== 'lines';
  const tests =
    filter && next ? toFieldTests(filter.use!, task.functionOf(filter), { params: context.params }) : next?.tests;
  return {
    ...options,
    scratch,
    // Every engine keeps its attempts' folders in a private one, which it removes in the end.
    sharedScratch: dirname(scratch),
    isSample: exchange.kind === 'sample',
    count: attempt.count,
    ...(hasFields && {
      demand: toDemand(need, tests),
      folderFilters: folderFilters.map((code) => ({
        fields: Object.keys(code.use!.fields),
        passes: task.functionOf(code),
      })),
    }),
  };
}
