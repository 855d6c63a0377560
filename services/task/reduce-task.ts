import { types } from 'node:util';
import type { StepDefinition, TaskContext } from '../lib/job/definition.js';
import { MillraceError } from '../lib/job/failure.js';
import { preview } from '../lib/job/field-checks.js';
import type { TaskResult } from '../lib/job/spec.js';
import { Attempt, type Task } from './attempt.js';
import type { Exchange } from './exchange.js';
import type { Groups } from './groups.js';
import { pluginError } from './plugin-errors.js';
import type { ProgressBoard } from './progress-board.js';
import { groupingOf } from './step-grouping.js';
import { TaskOutput } from './output/task-output.js';

export function runReduceTask(task: Task, exchange: Exchange): Promise<TaskResult> {
  return Attempt.run(task, async (attempt) => {
    const { reduce } = attempt.step;
    const output = await TaskOutput.open(attempt, task.plan.reducers);
    const context = attempt.createContext('reduce', { emit: output.emit, write: output.write, count: attempt.count });
    task.board.begin('merging the map outputs');
    const groups = exchange.openGroups(groupingOf(attempt));
    try {
      await attempt.around(context, async () => {
        task.board.begin('merging the map outputs');
        if (reduce === undefined) copyPairs(groups, output);
        else await new ReduceLoop(attempt, groups, reduce, context, output).run();
      });
    } finally {
      // If a segment was damaged, this throws in place of whatever the plugin made of that.
      groups.close();
    }
    const written = await output.commit({ recordsIn: groups.pairsRead, bytesIn: groups.bytesRead });
    return { ...written, hotKeys: groups.hotKeys() };
  });
}

function copyPairs(groups: Groups, output: TaskOutput): void {
  const { lines, records } = output;
  if (lines === undefined || groups.copyTextLines === undefined) return groups.eachPair(output.pair);
  groups.copyTextLines(lines, output.pair);
  output.records = records + groups.pairsRead;
}

class ReduceLoop {
  private key: unknown;

  constructor(
    private readonly attempt: Attempt,
    private readonly groups: Groups,
    private readonly reduce: NonNullable<StepDefinition['reduce']>,
    private readonly context: TaskContext,
    private readonly output: TaskOutput,
  ) {}

  async run(): Promise<void> {
    try {
      for (let call; (call = this.reduceUntilPromise()) !== undefined;) {
        const value = await call;
        this.attempt.check();
        if (value !== undefined) this.output.pair(this.key, value);
      }
    } catch (thrown) {
      const error = this.attempt.fault ?? thrown;
      if (this.key === undefined) throw error;
      const place = `on key ${preview(this.key)}`;
      if (!(error instanceof MillraceError)) throw pluginError(`reduce failed ${place}`, error);
      if (error.failure.code !== 'plugin-error') throw error;
      throw MillraceError.from({ ...error.failure, message: `${error.message} (in reduce ${place})` });
    }
  }

  private reduceUntilPromise(): Promise<unknown> | undefined {
    const { attempt, groups, reduce, context, output } = this;
    const { board } = attempt.task;
    while (groups.nextGroup()) {
      const key = groups.key();
      if (this.key === undefined) board.begin('reduce');
      this.key = key;
      board.beginKey(key);
      const returned = reduce(key, new TickingValues(groups.values(), board), context);
      if (typeof returned === 'object' && types.isPromise(returned)) return returned;
      attempt.check();
      if (returned !== undefined) output.pair(key, returned);
    }
    return undefined;
  }
}

/** Makes each value a sign of life, as a `reduce` that awaits something for each may take hours over one key. */
class TickingValues implements Iterable<unknown> {
  constructor(
    private readonly values: Iterable<unknown>,
    private readonly board: ProgressBoard,
  ) {}

  [Symbol.iterator](): IterableIterator<unknown> {
    return new TickingIterator(this.values[Symbol.iterator](), this.board);
  }

  /** Passes on the error that says why there is none. */
  get length(): unknown {
    return Reflect.get(this.values, 'length');
  }
}

class TickingIterator implements IterableIterator<unknown> {
  constructor(
    private readonly values: Iterator<unknown>,
    private readonly board: ProgressBoard,
  ) {}

  next(): IteratorResult<unknown> {
    this.board.tick();
    return this.values.next();
  }

  [Symbol.iterator](): this {
    return this;
  }
}
