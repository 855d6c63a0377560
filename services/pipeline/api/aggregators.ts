import type { Aggregate, AggregateKind, LiveCode } from '../operators.js';
import { code, fraction, optionsOf, refuse, selector, valueCode } from './arguments.js';
import type { Field, NumericField, ValueOf } from './row-types.js';

const AGGREGATE = Symbol.for('millrace.aggregate');
type NumericKind = 'sum' | 'mean' | 'quantile';
type Numeric = number | bigint | null | undefined;

/** Folds the rows of a group into one value. `Spec` tells the compiler what it reads, and so what it gives. */
export interface Aggregator<Row, Spec> {
  /** For the compiler alone. */
  readonly types?: { spec: Spec; takes: (row: Row) => void };
  /** Keeps only the rows for which `keep` is true. */
  readonly where: <Kept extends Row>(keep: (row: Kept) => unknown) => Aggregator<Kept, Spec & { filtered: true }>;
}

/** The aggregators that fit rows of this type. */
export type AggregatorFor<Row> = Pick<
  Aggregator<
    Row,
    | { kind: AggregateKind; value: unknown }
    | { kind: NumericKind; field: NumericField<Row> }
    | { kind: Exclude<AggregateKind, NumericKind>; field: Field<Row> }
  >,
  'types'
> & { readonly where: unknown };

/** What an aggregator gives. `Empty` is `null` if it may see no row, and otherwise `never`. */
export type Aggregated<Row, Given, Empty> = Given extends { types?: { spec: infer Spec } }
  ? Spec extends { kind: infer Kind }
    ? Result<
        Kind,
        Spec extends { field: infer Name } ? ValueOf<Row, Name> : Spec extends { value: infer Value } ? Value : never,
        Spec extends { filtered: true } ? null : Empty
      >
    : never
  : never;

type Result<Kind, Value, Empty> = Kind extends 'count' | 'countDistinct'
  ? number
  : Kind extends 'fold'
    ? Value
    : Kind extends 'list'
      ? NonNullable<Value>[]
      : Present<Kind, Value> | Empty | (null extends Value ? null : undefined extends Value ? null : never);

type Present<Kind, Value> = Kind extends 'mean' | 'quantile'
  ? number
  : Kind extends 'sum'
    ? unknown extends Value
      ? number
      : Value extends number
        ? number
        : Value extends bigint
          ? bigint
          : never
    : NonNullable<Value>;

/** An aggregator that reads a field, or the value of a function. It passes over null and missing values. */
export interface OfSelector<Kind, Allowed = unknown, More extends unknown[] = []> {
  <const Name extends string>(field: Name, ...more: More): Aggregator<unknown, { kind: Kind; field: Name }>;
  <Row, Value extends Allowed>(
    value: (row: Row) => Value,
    ...more: More
  ): Aggregator<Row, { kind: Kind; value: Value }>;
}

/** An aggregate of your own. Its state goes between tasks, so it must be plain data. */
export interface Fold<Row, State, Finished> {
  start: () => State;
  /** Returns the new state. It may change the old one. */
  add: (state: State, row: Row) => State;
  /** Joins the states of two runs of rows, the earlier first. */
  merge: (earlier: State, later: State) => State;
  finish?: (state: State) => Finished;
}

function aggregator(aggregate: Aggregate<LiveCode>): never {
  const where = (keep: unknown): never =>
    aggregator({ ...aggregate, where: [...aggregate.where, valueCode('where', keep)] });
  return { [AGGREGATE]: aggregate, where } as never;
}

function ofSelector(kind: AggregateKind): (by: unknown) => never {
  return (by) => aggregator({ kind, of: selector(kind, by), where: [] });
}

export function aggregateIn(given: unknown): Aggregate<LiveCode> {
  const aggregate = (given as { [AGGREGATE]?: Aggregate<LiveCode> } | undefined)?.[AGGREGATE];
  return aggregate ?? refuse('aggregate', "aggregators such as count() and sum('field')", given);
}

/** The number of rows or, with a selector, of those that have a value. */
export const count: (() => Aggregator<unknown, { kind: 'count'; value: unknown }>) & OfSelector<'count'> = (
  ...by: unknown[]
) => (by.length === 0 ? aggregator({ kind: 'count', where: [] }) : ofSelector('count')(by[0]));

/** The total. That of bigints is exact. */
export const sum: OfSelector<'sum', Numeric> = /* @__PURE__ */ ofSelector('sum');
/** The total over the number of values. */
export const mean: OfSelector<'mean', Numeric> = /* @__PURE__ */ ofSelector('mean');
/** The value that sorts first. */
export const min: OfSelector<'min'> = /* @__PURE__ */ ofSelector('min');
/** The value that sorts last. */
export const max: OfSelector<'max'> = /* @__PURE__ */ ofSelector('max');
/** The first value, in input order. */
export const first: OfSelector<'first'> = /* @__PURE__ */ ofSelector('first');
/** The last value, in input order. */
export const last: OfSelector<'last'> = /* @__PURE__ */ ofSelector('last');
/** All values, in input order. */
export const list: OfSelector<'list'> = /* @__PURE__ */ ofSelector('list');
/** The exact number of different values. */
export const countDistinct: OfSelector<'countDistinct'> = /* @__PURE__ */ ofSelector('countDistinct');

/** The exact quantile `q`, from 0 to 1, interpolated between the two nearest values. */
export const quantile: OfSelector<'quantile', Numeric, [q: number]> = (by: unknown, q: number) =>
  aggregator({ kind: 'quantile', of: selector('quantile', by), fraction: fraction('quantile', q), where: [] });

/** An aggregate of your own. */
export function fold<Row, State, Finished = State>(
  steps: Fold<Row, State, Finished>,
): Aggregator<Row, { kind: 'fold'; value: NoInfer<Finished> }> {
  const { start, add, merge, finish } = optionsOf('fold', steps, ['start', 'add', 'merge', 'finish']);
  const parts = {
    start: code("fold's start", start),
    add: code("fold's add", add, { row: 1 }),
    merge: code("fold's merge", merge),
    ...(finish !== undefined && { finish: code("fold's finish", finish) }),
  };
  return aggregator({ kind: 'fold', fold: parts, where: [] });
}
