// Calls run side by side, and their results go on in the order of the rows. A result goes on only when the window is
// full or the input has ended, and never just because it is ready, so no later step can tell how the calls were timed.
import { rowsToFillBatches } from '../../lib/calls/host.js';
import type { RowContext } from '../api/contexts.js';
import type { RowStep } from '../steps.js';
import type { Call } from './code.js';
import type { Origin, Valve } from './flow.js';
import type { Push, StepContext } from './step-context.js';

const DEFAULT_CONCURRENCY = 16;
/** Finished calls wait for those before them. This many may, per call in flight, so that one slow call stops little. */
const WINDOW_PER_CALL = { most: 32, least: 2 };
const ROOMY_WINDOW = 4096;
/** A full window passes on this share of its rows, so that the stage does not stop to wait after every row. */
const PASSED_SHARE = 1 / 32;

interface Pending {
  row: unknown;
  origin: Origin;
  outcome?: { value: unknown } | { thrown: unknown };
  /** What the call counted, which stands only if its row is not skipped. */
  counts?: [name: string, by?: number][];
}

export function mapAsync(step: RowStep & { kind: 'mapAsync' }, task: StepContext, next: Push): Push {
  const valve = new OrderedCalls(
    task.functionOf(step.code),
    step.concurrency ?? rowsToFillBatches() ?? DEFAULT_CONCURRENCY,
    task,
    next,
  );
  // Steps are built from the last to the first.
  task.flow.valves.unshift(valve);
  return valve.push;
}

class OrderedCalls implements Valve {
  /** By their numbers, from `passed` up to `taken`. */
  private readonly pending = new Map<number, Pending>();
  private taken = 0;
  private started = 0;
  private passed = 0;
  private running = 0;
  /** A call has failed, and will end the attempt in its turn, so no row after it is worth a call. */
  private isDoomed = false;
  private readonly window: number;
  private onSettled = (): void => {};

  constructor(
    private readonly call: Call,
    private readonly concurrency: number,
    private readonly task: StepContext,
    private readonly next: Push,
  ) {
    this.window = Math.max(
      concurrency * WINDOW_PER_CALL.least,
      Math.min(concurrency * WINDOW_PER_CALL.most, ROOMY_WINDOW),
    );
  }

  readonly push: Push = (row) => {
    const { flow, meter } = this.task;
    meter.rows++;
    this.pending.set(this.taken++, { row, origin: flow.origin() });
    this.startCalls();
    if (this.running === this.concurrency || this.pending.size >= this.window) flow.needsAttention = true;
  };

  async release(all: boolean): Promise<void> {
    const { flow, attempt } = this.task;
    const isFull = this.pending.size >= this.window;
    const mostLeft = all ? 0 : isFull ? Math.floor(this.window * (1 - PASSED_SHARE)) : Infinity;
    while (this.task.isWanted()) {
      const mustPass = this.pending.size > mostLeft;
      if (!mustPass && this.running < this.concurrency) return;
      if (mustPass && this.pending.get(this.passed)!.outcome) {
        this.passOn();
        if (flow.needsAttention) await flow.attendAfter(this);
      } else await new Promise<void>((resolve) => (this.onSettled = resolve));
      attempt.check();
    }
  }

  private passOn(): void {
    const { flow, operator, attempt } = this.task;
    const { row, origin, outcome, counts = [] } = this.pending.get(this.passed)!;
    this.pending.delete(this.passed++);
    flow.replayed = origin;
    if ('thrown' in outcome!) flow.bad(operator, outcome.thrown, row);
    else {
      for (const [name, by] of counts) attempt.count(name, by);
      this.next(outcome!.value);
    }
    flow.replayed = undefined;
  }

  private startCalls(): void {
    const { isWanted, context } = this.task;
    while (this.running < this.concurrency && this.started < this.taken) {
      if (this.isDoomed || !isWanted() || context.signal.aborted) return;
      this.start(this.pending.get(this.started++)!);
    }
  }

  private start(pending: Pending): void {
    const { context } = this.task;
    const { signal, progress, params, files } = context;
    const count = (name: string, by?: number): void => void (pending.counts ??= []).push([name, by]);
    const file = pending.origin.reading?.split.path ?? context.file;
    let result: Promise<unknown>;
    this.running++;
    try {
      // Spelt out, since a spread of the task's context costs more than all the rest of a remembered call.
      result = Promise.resolve(
        this.call(pending.row, { count, file, signal, progress, params, files } satisfies RowContext),
      );
    } catch (thrown) {
      result = Promise.reject(thrown as Error);
    }
    result.then(
      (value) => this.settle(pending, { value }),
      (thrown: unknown) => this.settle(pending, { thrown }),
    );
  }

  private settle(pending: Pending, outcome: NonNullable<Pending['outcome']>): void {
    const { attempt, flow } = this.task;
    pending.outcome = outcome;
    this.running--;
    this.isDoomed ||= 'thrown' in outcome && !flow.skipsBadRows;
    attempt.task.board.tick();
    this.startCalls();
    this.onSettled();
  }
}
