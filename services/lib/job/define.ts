import type { Context, Key } from './context.js';
import type { InputFormat, InputOptions, OutputFormat, OutputOptions } from './format-options.js';

export { defineService } from '../calls/define-service.js';
export type { Context, Emit, Key, TaskInfo } from './context.js';

/** A format, alone or with its options. */
export type Input = InputFormat | InputOptions;
/** A format, alone or with its options. */
export type Output = OutputFormat | OutputOptions;

/** What `map` gets for each pair of an earlier step, and what a classic `map` returns an array of. */
export interface Pair<K = Key, V = unknown> {
  key: K;
  value: V;
}

/** A type that the job's author has not stated, and that only the data can tell. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Unchecked = any;

type MapFunction<R, K, V, State> = (record: R, context: Context<K, V, State>) => unknown;

interface Reducing<Group, V, State> {
  /**
   * Called once per key, in key order. `values` comes in input order, can be read once, and need not fit in memory.
   * A returned value is emitted under `key`. Without `reduce`, every pair is written.
   */
  reduce?(key: Group, values: Iterable<V>, context: Context<Key, unknown, State>): unknown;
}

interface GroupedBy<Fields> {
  /** Keys are tuples: this many of their fields partition and group, and the rest order the values. */
  groupBy: Fields;
}

type Field<K, Index extends number> = K extends readonly unknown[] ? K[Index] : Key;

type Grouping<K, V, State> =
  | ({ groupBy?: undefined } & Reducing<K, V, State>)
  | (GroupedBy<1> & Reducing<[Field<K, 0>], V, State>)
  | (GroupedBy<2> & Reducing<[Field<K, 0>, Field<K, 1>], V, State>)
  | (GroupedBy<3> & Reducing<[Field<K, 0>, Field<K, 1>, Field<K, 2>], V, State>)
  | (GroupedBy<4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12> & Reducing<Field<K, number>[], V, State>);

/** The fields that a job with `steps` may also set, for each step that does not. */
interface SharedFields<State> {
  /** The number of reduce tasks. With 0, what `map` emits is written directly. */
  reducers?: number;
  /** Called before each attempt of either stage. What it returns is `context.state`. */
  setup?(context: Context<Key, unknown, undefined>): State | Promise<State>;
  /** Called after each attempt whose `setup` returned, even if the attempt failed. */
  teardown?(context: Context<Key, unknown, State>): unknown;
  /** How many async `map` calls each task has in flight: 1, or enough for its services. Effects apply in input order. */
  concurrency?: number;
  /** With false, no second attempt is ever started beside a live one. */
  backups?: boolean;
}

interface StepFields<R, K, V, State> extends SharedFields<State> {
  /** For messages, and for a later step's `map` to read this one by. */
  name?: string;
  /** Called once per record. As an object it is a join, with one function per named input or earlier step. */
  map: MapFunction<R, K, V, State> | Record<string, MapFunction<Unchecked, K, V, State>>;
  /** Merges two values of one key. It must be associative and synchronous, and may run any number of times. */
  combine?: (a: V, b: V) => V;
  /** The direction of each key field; ascending by default. */
  order?: readonly ('asc' | 'desc')[];
  /** Which reduce task gets a key. With `range`, the output files in name order are sorted overall. */
  partition?: 'hash' | 'range' | ((key: NoInfer<K>, reducers: number) => number);
  /** Runs the step again on its own output while the round's counter `while` is above 0, and fails past `max` rounds. */
  repeat?: { while: string; max: number };
  /** Never puts two files in one map task. */
  filePerTask?: boolean;
}

interface JobFields<Format> {
  /** How the input is read; `lines` by default. */
  input?: Format;
  /** The formats of named inputs, which are bound with `--input NAME=PATH`. */
  inputs?: Record<string, Input>;
  /** How the result is written; `text` by default. */
  output?: Output;
}

/** A map stage that turns records `R` into pairs of `K` and `V`, and a reduce stage that reads those. */
export type Step<R = Unchecked, K = Key, V = unknown, State = unknown> = StepFields<R, K, V, State> &
  Grouping<K, V, State>;

/** A job of one step. */
export type Job<R = string, K = Key, V = unknown, State = unknown, Format = Input> = Step<R, K, V, State> &
  JobFields<Format> & { steps?: undefined };

/** A job of several steps. */
export interface SteppedJob extends JobFields<Input>, SharedFields<Unchecked> {
  /** Run in order. Unless it is a join, each step's `map` reads the step before it. */
  steps: readonly Step<Unchecked, Unchecked, Unchecked, Unchecked>[];
}

/** The record type of a job that states none. */
interface FromFormat {
  readonly 'the record type follows from the input format': true;
}

interface RecordByFormat {
  lines: string;
  file: string;
  blocks: Buffer;
  csv: Record<string, string>;
  tsv: Record<string, string>;
  jsonl: Unchecked;
  json: Unchecked;
  parquet: Record<string, Unchecked>;
}

type RecordOf<Format> = Input extends Format
  ? string
  : RecordByFormat[Format extends { format: infer Name extends InputFormat } ? Name : Format & InputFormat];

/**
 * Gives a job its types, and returns it unchanged. The record's type follows from `input`, and the others from any
 * annotations. Where that is not enough, pass `<Record, Key, Value>`, and then the type of `context.state`.
 *
 * @example
 * export default defineJob<string, string, number>({
 *   map(line, { emit }) {
 *     for (const word of line.split(' ')) emit(word, 1);
 *   },
 *   combine: (a, b) => a + b,
 * });
 */
export function defineJob<
  R = FromFormat,
  K extends Key = Key,
  V = unknown,
  State = unknown,
  Format extends Input = Input,
>(job: Job<[R] extends [FromFormat] ? RecordOf<Format> : R, K, V, State, Format>): typeof job;
/** Gives a job of several steps its types, and returns it unchanged. `defineStep` types each step. */
export function defineJob(job: SteppedJob): SteppedJob;
export function defineJob(job: unknown): unknown {
  return job;
}

/** Gives one of a job's `steps` its types, as `defineJob` does, and returns it unchanged. */
export function defineStep<R = Unchecked, K extends Key = Key, V = unknown, State = unknown>(
  step: Step<R, K, V, State>,
): Step<R, K, V, State> {
  return step;
}
