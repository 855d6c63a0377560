// What a step is given when its task builds it.
import type { FieldTest } from '../../lib/job/demand.js';
import type { NodeId } from '../../lib/job/graph.js';
import type { TaskResult } from '../../lib/job/spec.js';
import type { Attempt } from '../../task/attempt.js';
import type { Exchange } from '../../task/exchange.js';
import type { TaskContext } from '../api/contexts.js';
import type { CodeRef } from '../operators.js';
import type { TaskNode } from '../steps.js';
import type { Call, Code } from './code.js';
import type { Flow } from './flow.js';

/** Takes a row. Between a `key` step and its join, the key comes beside it. */
export interface Push {
  (row: unknown, key?: unknown): void;
  /** Of a join, for each part of its key: false for a number with which a row would be dropped. */
  mayMatch?: ((part: number) => boolean)[];
  /** Rows that fail one of these would be dropped at once, so a reader need not make them. */
  tests?: FieldTest[];
}

export interface Meter {
  /** Given to the step, or read by a root. */
  rows: number;
  /** Of a leaf: the rows or pairs that it sent on. */
  sent: number;
  /** Of a root: the rows that its reader dropped for the filter after it. */
  dropped: number;
}

/** What the steps add to their task's result. */
export type Leavings = Pick<TaskResult, 'outputs' | 'hotKeys'> & {
  tallies: Record<string, number>;
  bytesIn: number;
};

export interface StepContext {
  id: NodeId;
  operator: TaskNode['operator'];
  meter: Meter;
  attempt: Attempt;
  exchange: Exchange;
  flow: Flow;
  leavings: Leavings;
  /** What the plugin's functions get. */
  context: { -readonly [Member in keyof TaskContext]: TaskContext[Member] };
  /** How much a step may hold that gathers rows for a shuffle. */
  memoryBytes: number;
  functionOf(code: CodeRef): Call;
  /** Starts a compiled function, in which `meter`, `flow`, `operator` and `context` are known. */
  code(): Code;
  /** Tells the stage that this step wants no more rows. */
  satisfied(): void;
  /** False once the stage stops early, and no step after this one wants another row. */
  isWanted(): boolean;
  /** Runs once the last row has been pushed, in the order of the steps. */
  onEnd(finish: () => void | Promise<void>): void;
  /** Something made from broadcast rows, which later tasks of this stage in this process get too. */
  shared<Value>(make: () => Promise<Value>): Promise<Value>;
}
