// The logical plan: what a pipeline asks for, with nothing yet said of how. A plugin's bundle builds it with its own
// copy of the API, so its form is versioned.
import type { RowUse } from '../lib/analysis/needs.js';
import type { InputOptions, OutputOptions } from '../lib/job/format-options.js';

export const PIPELINE_VERSION = 1;

/** Under this key, each dataset, write and set of outputs holds its `Definition`. */
export const DEFINITION: unique symbol = Symbol.for('millrace.pipeline');

export type UserFunction = (...values: never[]) => unknown;

/** A function in the process that loaded the plugin. */
export interface LiveCode {
  call: UserFunction;
  /** Which parameter is a row, if any is. */
  row?: number;
  /** Which parameter is the context, if any is. */
  context?: number;
  role?: 'filter';
}

/** A function as the planner sees it: its place in the table that every process builds, and what it does with a row. */
export interface CodeRef {
  index: number;
  use?: RowUse;
  /** It may count, so no call of it can be left out unseen. */
  takesContext?: true;
}

/** A field's name, or a function of the row. */
export type Selector<Code = CodeRef> = string | Code;
export type Named<Value> = readonly (readonly [name: string, value: Value])[];

export interface Ordering<Code = CodeRef> {
  by: Selector<Code>;
  descending: boolean;
}

export type AggregateKind =
  'count' | 'sum' | 'mean' | 'min' | 'max' | 'first' | 'last' | 'list' | 'countDistinct' | 'quantile' | 'fold';

export interface Aggregate<Code = CodeRef> {
  kind: AggregateKind;
  of?: Selector<Code>;
  /** Of a quantile. */
  fraction?: number;
  fold?: { start: Code; add: Code; merge: Code; finish?: Code };
  where: readonly Code[];
}

export type JoinKind = 'inner' | 'left' | 'full' | 'semi' | 'anti' | 'cross';

export interface Join<Code = CodeRef> {
  how: JoinKind;
  left: readonly Selector<Code>[];
  right: readonly Selector<Code>[];
  /** The key fields that both sides have, and that a joined row has once. */
  shared: readonly string[];
  prefix: string;
}

export type Paths = { paths: readonly string[] } | { input: string };

export interface Sink<Code = CodeRef> {
  write: Code;
  commit: Code;
  abort?: Code;
}

export interface TableWrite {
  options: OutputOptions;
  partitionBy: readonly string[];
  oneFile: boolean;
}

/** `Reading` is an input's options: as given, or encoded for the way to the planner. */
export type Operation<Code = CodeRef, Reading = string> =
  | { kind: 'read'; from: Paths; reading: Reading }
  | { kind: 'from'; values: Code; digest?: string }
  | { kind: 'source'; splits: Code; read: Code }
  | { kind: 'map' | 'flatMap' | 'filter'; code: Code }
  | { kind: 'mapAsync'; code: Code; concurrency?: number }
  | { kind: 'extend'; fields: Named<Code> }
  | { kind: 'rename'; names: Named<string> }
  | { kind: 'select'; fields: readonly string[] }
  | { kind: 'union' }
  | { kind: 'limit'; count: number }
  | { kind: 'sample'; fraction: number; seed: number }
  | { kind: 'distinct'; keys: readonly Selector<Code>[] }
  | { kind: 'sortBy'; orders: readonly Ordering<Code>[] }
  | { kind: 'aggregate'; keys: Named<Selector<Code>>; aggregates: Named<Aggregate<Code>> }
  | { kind: 'top'; keys: Named<Selector<Code>>; count: number; orders: readonly Ordering<Code>[] }
  | { kind: 'mapGroups'; keys: Named<Selector<Code>>; code: Code; orders: readonly Ordering<Code>[] }
  | ({ kind: 'join' } & Join<Code>)
  | { kind: 'checkpoint'; name: string }
  | ({ kind: 'write' } & TableWrite)
  | ({ kind: 'write.to' } & Sink<Code>);

export type LiveOperation = Operation<LiveCode, InputOptions>;

export interface LiveOperator {
  operation: LiveOperation;
  inputs: readonly LiveOperator[];
  /** Has the stack of the call that made it. */
  site: object;
}

export interface Definition {
  version: number;
  /** The last operator of a dataset or a write. */
  operator?: LiveOperator;
  outputs?: Named<Definition>;
}

/** A pipeline as JSON, on its way from the process that loaded it to the planner. */
export interface Description {
  /** Each after its inputs. Its place is its id. */
  operators: { operation: Operation; inputs: number[]; at: string; splits?: unknown[] }[];
  outputs: { folder: string; operator: number }[];
  /** Of all that the plugin built. Each task compares its own with it. */
  fingerprint: string;
  now: number;
  /** The plugin read `now` while it built the pipeline. */
  usesNow?: true;
}

export function definitionIn(value: unknown): Definition | undefined {
  return (value as { [DEFINITION]?: Definition } | null | undefined)?.[DEFINITION];
}

/** Whether a call of it can be left out unseen. */
export function hasNoEffect({ use, takesContext }: CodeRef): boolean {
  return use!.pure && !takesContext;
}
