// The steps that give rows to the job's output, or to the plugin's own `write.to`.
import { join } from 'node:path';
import { pluginError } from '../../task/plugin-errors.js';
import { TaskOutput } from '../../task/output/task-output.js';
import type { CodeRef } from '../operators.js';
import type { LeafStep } from '../steps.js';
import { titleOf } from './flow.js';
import { Spool } from './spool.js';
import type { Push, StepContext } from './step-context.js';
import { openStore, recordsOf } from './stored-rows.js';

export async function write(
  { format, folder, partitionBy }: LeafStep & { kind: 'write' },
  task: StepContext,
): Promise<Push> {
  const { attempt, id, meter, leavings } = task;
  const { maps, reducers } = attempt.task.plan;
  const output = await TaskOutput.to(attempt, { format, tasks: maps || reducers, node: id, folder, partitionBy });
  task.onEnd(async () => {
    meter.rows = meter.sent = output.records;
    leavings.outputs.push(...(await output.commit()).outputs);
  });
  return (row) => output.write(row);
}

/** The rows are gathered first, so `write` gets a plain iterable, and holds no transaction open while they are made. */
export async function stage({ code }: { code: CodeRef }, task: StepContext): Promise<Push> {
  const { attempt, id, meter, flow, operator, context } = task;
  const { scratch, board } = attempt.task;
  const spool = new Spool(join(scratch, `rows-${id}`), task.memoryBytes);
  const rows = {
    *[Symbol.iterator](): Generator<unknown> {
      for (const row of spool) {
        board.tick();
        yield row;
      }
    },
  };
  const output = await openStore(task, async () => {
    board.begin('saving the output');
    const token = await callSink('write', task, async () =>
      JSON.stringify((await task.functionOf(code)(rows, context)) ?? null),
    );
    output.write(token);
  });
  return (row) => {
    meter.rows++;
    try {
      spool.add(row);
    } catch (thrown) {
      return flow.bad(operator, thrown, row);
    }
    meter.sent++;
    spool.makeRoom();
  };
}

export async function commit({ code }: { code: CodeRef }, task: StepContext): Promise<void> {
  const tokens: unknown[] = [];
  for (const split of task.exchange.splits) {
    for await (const { record } of recordsOf(split, task)) tokens.push(JSON.parse(record as string));
  }
  await callSink('commit', task, () => task.functionOf(code)(tokens, task.context));
}

export async function abort({ code }: { code: CodeRef }, task: StepContext): Promise<void> {
  await callSink('abort', task, () => task.functionOf(code)(task.context));
}

async function callSink(name: string, { operator, attempt }: StepContext, call: () => unknown): Promise<unknown> {
  try {
    return await call();
  } catch (thrown) {
    throw attempt.fault ?? pluginError(`${name} failed in ${titleOf({ ...operator, name: 'write.to' })}`, thrown);
  }
}
