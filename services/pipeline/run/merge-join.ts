// A shuffled join. The rows of one side come first for each key, and are held while those of the other stream by.
import { join } from 'node:path';
import { addsRightFields } from '../planner/shapes.js';
import type { LeafStep, RootStep } from '../steps.js';
import { withGroups } from './grouped-input.js';
import { firstOfEachKey } from './join-keys.js';
import { packed, unpacker } from './packing.js';
import { pairer } from './pairing.js';
import { Spool } from './spool.js';
import type { Push, StepContext } from './step-context.js';

const GROUPING = { order: [] };
/** Rows with a null key match nothing, so they can go to any task. */
const KEYS_FOR_NULL = 1024;
/** So many rows of a key are held as they are, since most keys have no more. */
const ROWS_BEFORE_SPOOL = 16;
/** Decoding every key for the status page would cost more than joining most of them. */
const ROWS_BEFORE_NAMING = 64;

type Sided = [isLeft: boolean, fields: unknown, hasNullKey?: true];

export function shuffleSide(
  { side, width, layout, keysOnly }: LeafStep & { kind: 'shuffle-side' },
  task: StepContext,
): Push {
  const emit = task.exchange.openShuffle(task.id, GROUPING);
  const fields = `${side === 'left'}, ${keysOnly ? 'null' : packed(layout)}`;
  const push = task.code().compile<Push>(
    `(row, key) => {
      try {
        if (key === null) emit(meter.sent % ${KEYS_FOR_NULL}, [${fields}, true]); else emit(key, [${fields}]);
      } catch (thrown) { return flow.bad(operator, thrown, row); }
      meter.sent++;
    }`,
    { emit },
  );
  return keysOnly ? firstOfEachKey(width, task, push) : push;
}

export function mergeJoin(step: RootStep & { kind: 'merge-join' }, task: StepContext, next: Push): Promise<void> {
  const { flow, attempt } = task;
  const { board, scratch } = attempt.task;
  const { how, layouts } = step;
  const holdsLeft = step.held === 'left';
  const [left, right] = [unpacker(layouts.left, task), unpacker(layouts.right, task)];
  const pair = pairer(step, task);
  const spool = new Spool(join(scratch, 'held-rows'), task.memoryBytes);
  const give = (row: unknown): void => {
    flow.offset++;
    next(row);
  };
  const giveAlone = ([isLeft, fields]: Sided): void => {
    if (how === 'anti') give(left(fields));
    else if (how === 'left' || how === 'full')
      give(isLeft ? pair(left(fields), undefined) : pair(undefined, right(fields)));
  };

  return withGroups(GROUPING, task, async (groups) => {
    while (groups.nextGroup()) {
      const first: unknown[] = [];
      const allHeld = (): Iterable<unknown> => (spool.isEmpty ? first : chain(first, spool));
      let isMatched = false;
      let rows = 0;
      for (const sided of groups.values() as Iterable<Sided>) {
        const [isLeft, fields, hasNullKey] = sided;
        board.tick();
        if (++rows === ROWS_BEFORE_NAMING) {
          board.begin('reduce');
          board.beginKey(hasNullKey ? null : groups.key());
        }
        if (hasNullKey || (isLeft !== holdsLeft && first.length === 0)) giveAlone(sided);
        else if (isLeft === holdsLeft) {
          if (first.length < ROWS_BEFORE_SPOOL) first.push(fields);
          else if (addsRightFields(step)) {
            spool.add(fields);
            spool.makeRoom();
          }
        } else if (addsRightFields(step)) {
          isMatched = true;
          const row = isLeft ? left(fields) : right(fields);
          for (const other of allHeld()) {
            give(isLeft ? pair(row, right(other)) : pair(left(other), row));
            if (flow.needsAttention && !(await flow.attend())) return;
          }
        } else if (how === 'semi') give(left(fields));
        if (flow.needsAttention && !(await flow.attend())) return;
      }
      for (const fields of how === 'full' && !isMatched ? allHeld() : []) {
        giveAlone([holdsLeft, fields]);
        if (flow.needsAttention && !(await flow.attend())) return;
      }
      if (!spool.isEmpty) spool.clear();
      if (rows >= ROWS_BEFORE_NAMING) board.begin('merging the map outputs');
    }
  });
}

function* chain(first: Iterable<unknown>, second: Iterable<unknown>): Generator<unknown> {
  yield* first;
  yield* second;
}
