// Rows between stages. A block's columns are the parts of a join's key, the layout's fields, and then whole rows.
import { DRAINED } from '../../lib/formats/format.js';
import { openSplit } from '../../lib/formats/read.js';
import type { NodeId } from '../../lib/job/graph.js';
import type { Split } from '../../lib/job/spec.js';
import { TaskOutput } from '../../task/output/task-output.js';
import type { Layout, LeafStep, RootStep } from '../steps.js';
import { type Block, BlockWriter, Column } from './blocks.js';
import { type Code, fieldOf, IS_RECORD } from './code.js';
import { hashText } from './keys.js';
import { firstOfEachKey } from './join-keys.js';
import type { Push, StepContext } from './step-context.js';

/** Opens the file of a node that writes `rows`. It is committed after whatever `flush` adds. */
export async function openStore(task: StepContext, flush: () => void | Promise<void>): Promise<TaskOutput> {
  const { attempt, id, leavings } = task;
  const { maps, reducers } = attempt.task.plan;
  const output = await TaskOutput.to(attempt, { format: 'step', tasks: maps || reducers, node: id });
  task.onEnd(async () => {
    await flush();
    leavings.outputs.push(...(await output.commit()).outputs);
  });
  return output;
}

export async function store(
  { layout, width = 0, keysOnly }: LeafStep & { kind: 'store' },
  task: StepContext,
): Promise<Push> {
  const output = await openStore(task, () => writer.flush());
  const writer = new BlockWriter(columnCount(layout, width), output.write);
  const code = task.code();
  const set = (place: number, value: string): string => `${code.bind(writer.columns[place])}.set(at, ${value});`;
  const keys = Array.from({ length: width }, (_, part) =>
    set(part, width === 1 ? 'key' : `key === null ? null : key[${part}]`),
  );
  const whole = set(writer.columns.length - 1, '[row]');
  const fields =
    layout === 'all'
      ? whole
      : `if (${IS_RECORD}) { ${layout.map((name, place) => set(width + place, fieldOf('row', name))).join('\n')} } else ${whole}`;
  const push = code.compile<Push>(
    `(row, key) => {
      meter.rows++;
      const at = writer.rows;
      try { ${keys.join('\n')} ${keysOnly ? '' : fields} } catch (thrown) { writer.dropRow(); return flow.bad(operator, thrown, row); }
      meter.sent++;
      writer.endRow();
    }`,
    { writer },
  );
  return keysOnly ? firstOfEachKey(width, task, push) : push;
}

export function columnCount(layout: Layout, width: number): number {
  return width + (layout === 'all' ? 0 : layout.length) + 1;
}

/** Statements that make `made`, the row numbered `at`. With `isFinal`, no column will show another block. */
export function storedRow(code: Code, layout: Layout, columns: readonly Column[], isFinal = false): string {
  const whole = code.bind(columns.at(-1));
  if (layout === 'all') return `const made = ${whole}.get(at)?.[0];`;
  const first = columns.length - 1 - layout.length;
  const fields = layout.flatMap((name, place) => {
    const column = columns[first + place];
    return isFinal && column.isEmpty ? [] : [[name, `${code.bind(column)}.get(at)`] as const];
  });
  return `${code.rowOf(fields)} if (!${whole}.isEmpty) made = (${whole}.get(at) ?? [made])[0];`;
}

export async function load(
  { layout, width = 0 }: RootStep & { kind: 'load' },
  task: StepContext,
  next: Push,
): Promise<void> {
  const { exchange, flow, meter, leavings, attempt } = task;
  const { board } = attempt.task;
  const columns = Array.from({ length: columnCount(layout, width) }, () => new Column());
  const totalBytes = exchange.splits.reduce((sum, { start, end }) => sum + end - start, 0);
  for (const split of exchange.splits) {
    let wanted = exchange.quota?.(split) ?? Infinity;
    board.beginSplit(split);
    for await (const { block, number } of blocksOf(split, task)) {
      const pump = pumpFor(
        columns.map((column, place) => column.show(block, place)),
        { layout, width },
        task,
        next,
      );
      const rows = Math.min(block[0], wanted);
      flow.offset = hashText(`${split.bytes} ${number}`) * 2 ** 16;
      for (let at = 0; at < rows;) {
        const from = at;
        at = pump(from, rows);
        meter.rows += at - from;
        if (flow.needsAttention && !(await flow.attend())) return;
      }
      board.tick();
      if ((wanted -= rows) <= 0) break;
    }
    leavings.bytesIn += split.end - split.start;
    board.fraction = leavings.bytesIn / totalBytes;
  }
}

/** Compiled for each block, as one side of a join is asked for the other's fields too, and has none of them. */
function pumpFor(
  columns: Column[],
  { layout, width }: { layout: Layout; width: number },
  task: StepContext,
  next: Push,
): (at: number, end: number) => number {
  const code = task.code();
  const parts = columns.slice(0, width).map((column) => `${code.bind(column)}.get(at)`);
  const key = width <= 1 ? (parts.at(0) ?? '0') : `${parts[0]} === null ? null : [${parts.join()}]`;
  return code.compile(
    `(at, end) => {
      for (; at < end && !flow.needsAttention; at++) { flow.offset++; ${storedRow(code, layout, columns, true)} next(made, ${key}); }
      return at;
    }`,
    { next },
  );
}

export async function* recordsOf(
  split: Split,
  { attempt }: StepContext,
): AsyncGenerator<{ record: unknown; number: number }> {
  const cursor = await openSplit({ ...split, fromStep: true }, { format: 'lines' }, attempt.task.storage);
  try {
    while (await cursor.refill()) {
      attempt.check();
      attempt.task.board.tick();
      for (let record; (record = cursor.next()) !== DRAINED;) yield { record, number: cursor.mark };
    }
  } finally {
    await cursor.close();
  }
}

async function* blocksOf(split: Split, task: StepContext): AsyncGenerator<{ block: Block; number: number }> {
  for await (const { record, number } of recordsOf(split, task)) yield { block: record as Block, number };
}

/** All that these nodes stored, in order. */
export async function broadcastRecords<Stored>(from: readonly NodeId[], task: StepContext): Promise<Stored[]> {
  const records: Stored[] = [];
  for (const split of from.flatMap((node) => task.exchange.broadcast(node))) {
    for await (const { record } of recordsOf(split, task)) records.push(record as Stored);
  }
  return records;
}
