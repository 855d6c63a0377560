// A plugin in the one form that the engines run, whichever form its author chose.
import type { Context } from './context.js';
import type { InputOptions, OutputOptions } from './format-options.js';
import type { JobShape, SourceShape, StepShape } from './spec.js';

export type MapFunction = (record: unknown, context: TaskContext) => unknown;

/** The context as the engine sees it: keys and values are not checked until they are encoded. */
export type TaskContext = Context<unknown, unknown, unknown>;

export interface JobDefinition {
  inputs: ReadonlyMap<string, InputOptions>;
  steps: readonly StepDefinition[];
  output: OutputOptions;
}

export interface StepDefinition extends Omit<StepShape, 'sources' | 'partition'> {
  sources: readonly SourceDefinition[];
  combine?: (a: unknown, b: unknown) => unknown;
  reduce?: (key: unknown, values: Iterable<unknown>, context: TaskContext) => unknown;
  groupBy?: number;
  order: readonly ('asc' | 'desc')[];
  partition: 'hash' | 'range' | ((key: unknown, reducers: number) => unknown);
  setup?: (context: TaskContext) => unknown;
  teardown?: (context: TaskContext) => unknown;
  concurrency: number;
  /**
   * Where its output goes. `deferred` is for a last step that repeats: no round knows that it is the final one, so
   * each stores its writes as `DeferredWrite`s, and one more step makes the result of them.
   */
  destination: 'result' | 'next-step' | 'deferred';
}

export interface SourceDefinition extends SourceShape {
  map: MapFunction;
  /** Of an input: `map` as its author wrote it, since a bound function has no source to analyse. */
  unboundMap?: MapFunction;
}

/** Stands among a deferred step's pairs, from which it differs by having no `key`. */
export interface DeferredWrite {
  record: unknown;
  folder?: string;
}

export function shapeOf({ inputs, steps }: JobDefinition): JobShape {
  return {
    inputs: [...inputs.keys()],
    steps: steps.map(({ name, sources, reducers, needsReducers, partition, backups, filePerTask, repeat }) => ({
      name,
      sources: sources.map(({ name, from, splittable, fedBack }) => ({ name, from, splittable, fedBack })),
      reducers,
      needsReducers,
      partition: typeof partition === 'function' ? 'custom' : partition,
      backups,
      filePerTask,
      repeat,
    })),
  };
}
