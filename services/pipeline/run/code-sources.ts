// The roots whose rows come from the plugin's own code: `from` and `source`.
import { preview } from '../../lib/job/field-checks.js';
import { pluginError } from '../../task/plugin-errors.js';
import type { RootStep } from '../steps.js';
import { titleOf } from './flow.js';
import { isolator } from './isolate.js';
import { hashText } from './keys.js';
import type { Push, StepContext } from './step-context.js';

export async function values(step: RootStep & { kind: 'values' }, task: StepContext, next: Push): Promise<void> {
  await pushAll(task.functionOf(step.values)() as unknown[], step, task, next, (thrown) => thrown);
}

export async function source(step: RootStep & { kind: 'source' }, task: StepContext, next: Push): Promise<void> {
  const { exchange, flow, context, operator, attempt, meter } = task;
  const { board, plan } = attempt.task;
  for (const file of exchange.splits) {
    if (flow.isSatisfied || meter.rows >= (plan.settings.sampleRecords ?? Infinity)) return;
    const { split } = JSON.parse(file.detail!) as { split: unknown };
    const failed = (thrown: unknown): unknown =>
      pluginError(`the ${titleOf(operator)} failed on the split ${preview(split)}`, thrown);
    context.file = file.path;
    flow.offset = hashText(file.detail!) * 2 ** 20;
    board.beginSplit(file);
    let rows: unknown;
    try {
      rows = await task.functionOf(step.read)(split, context);
    } catch (thrown) {
      throw failed(thrown);
    }
    await pushAll(rows, step, task, next, failed);
  }
}

/** The rows belong to the plugin, which may give them again, so a branch that changes them gets copies. */
async function pushAll(
  rows: unknown,
  { need }: RootStep & { kind: 'values' | 'source' },
  { flow, meter, attempt }: StepContext,
  next: Push,
  failed: (thrown: unknown) => unknown,
): Promise<void> {
  const { board, plan } = attempt.task;
  const { sampleRecords = Infinity } = plan.settings;
  const copy = isolator(need);
  const isAsync = Symbol.asyncIterator in Object(rows);
  if (!isAsync && (typeof rows !== 'object' || !(Symbol.iterator in Object(rows)))) {
    throw failed(
      new TypeError(`read must return an array or another iterable, which may be async, not ${preview(rows)}`),
    );
  }
  const items = isAsync
    ? (rows as AsyncIterable<unknown>)[Symbol.asyncIterator]()
    : (rows as Iterable<unknown>)[Symbol.iterator]();
  try {
    while (!flow.isSatisfied && meter.rows < sampleRecords) {
      let item: IteratorResult<unknown>;
      try {
        item = isAsync ? await items.next() : (items.next() as IteratorResult<unknown>);
      } catch (thrown) {
        throw failed(thrown);
      }
      if (item.done) return;
      meter.rows++;
      flow.offset++;
      board.tick();
      next(copy(item.value));
      if (flow.needsAttention) await flow.attend();
    }
  } finally {
    await items.return?.();
  }
}
