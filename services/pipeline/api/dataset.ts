import type { JoinKind, LiveCode, LiveOperation, Named, Selector as KeySelector } from '../operators.js';
import { type Aggregated, aggregateIn, type AggregatorFor } from './aggregators.js';
import * as take from './arguments.js';
import type { Descending } from './arguments.js';
import type { RowContext } from './contexts.js';
import { Defined, operatorOf } from './definition.js';
import { pipelineHost } from './host.js';
import { joinOf } from './join-options.js';
import type { JoinCheck, Joined, JoinOn, JoinOptions, KeysOf } from './join-types.js';
import type { AsKey, Extended, Field, Flat, NoOthers, Picked, Renamed, Selected, Selector } from './row-types.js';
import { Writer } from './writes.js';
import { LIMITS } from '../../lib/job/limits.js';

/** A selector, for rising order, or `desc` of one. */
export type Order<Row> = Selector<Row> | Descending<Selector<Row>>;

type RowFunction<Row, Result> = (row: Row, context: RowContext) => Result;
type Aggregators<Row> = Record<string, AggregatorFor<Row>>;
type NoPromise<Result> = [Result] extends [never]
  ? unknown
  : 0 extends 1 & Result
    ? unknown
    : [Result] extends [PromiseLike<unknown>]
      ? { 'the function returns a promise, so use mapAsync': true }
      : unknown;

/** Sorts from the highest value down. */
export function desc<const Name extends string>(field: Name): Descending<Name>;
export function desc<Row>(value: (row: Row) => unknown): Descending<(row: Row) => unknown>;
export function desc(by: unknown): Descending<unknown> {
  take.selector('desc', by);
  return { descending: by };
}

/** Rows that a job will compute. Each method gives a new dataset, and nothing runs until the job does. */
export class Dataset<Row> extends Defined {
  /** Where the rows go: `.write.parquet()`, `.write.csv()` and so on. */
  get write(): Writer<Row> {
    return new Writer(this);
  }

  map<Result>(convert: RowFunction<Row, Result> & NoInfer<NoPromise<Result>>): Dataset<Result> {
    return this.with({ kind: 'map', code: take.rowCode('map', convert) });
  }

  /** Gives every item of the iterable that `expand` returns. */
  flatMap<Result>(expand: RowFunction<Row, Iterable<Result>>): Dataset<Result> {
    return this.with({ kind: 'flatMap', code: take.rowCode('flatMap', expand) });
  }

  filter<Kept extends Row>(keep: (row: Row, context: RowContext) => row is Kept): Dataset<Kept>;
  filter<Result>(keep: RowFunction<Row, Result> & NoInfer<NoPromise<Result>>): Dataset<Row>;
  filter(keep: unknown): Dataset<Row> {
    return this.with({ kind: 'filter', code: { ...take.rowCode('filter', keep), role: 'filter' } });
  }

  /** Keeps the rows' order. Each task has 16 calls in flight by default or, with services, enough to fill their batches. */
  mapAsync<Result>(
    convert: RowFunction<Row, Result>,
    options: { concurrency?: number } = {},
  ): Dataset<Awaited<Result>> {
    const { concurrency: given } = take.optionsOf('mapAsync', options, ['concurrency']);
    const concurrency = given === undefined ? undefined : take.wholeNumber("mapAsync's concurrency", given, 1);
    if (concurrency! > LIMITS.concurrency)
      take.refuse("mapAsync's concurrency", `at most ${LIMITS.concurrency}`, given);
    return this.with({ kind: 'mapAsync', code: take.rowCode('mapAsync', convert), concurrency });
  }

  /** Adds or replaces fields. Each function gets the row as it came. */
  extend<Fields extends Record<string, RowFunction<Row, unknown>>>(
    fields: Fields,
  ): Dataset<Extended<Row, { [Name in keyof Fields]: ReturnType<Fields[Name]> }>> {
    return this.with({ kind: 'extend', fields: take.named('extend', fields, (call) => take.rowCode('extend', call)) });
  }

  /** Takes `{ old: 'new' }`. The fields keep their places. */
  rename<const Names extends Partial<Record<Field<Row>, string>>>(
    names: Names & NoOthers<Names, Field<Row>>,
  ): Dataset<Renamed<Row, Names>> {
    const pairs = take.named('rename', names, (name) => take.fieldName('rename', name));
    take.refuseRepeats(
      'rename',
      pairs.map(([, name]) => name),
    );
    return this.with({ kind: 'rename', names: pairs });
  }

  /** Keeps these fields, in this order. */
  select<Name extends Field<Row>>(...fields: Name[]): Dataset<Picked<Row, Name>> {
    const names = fields.map((name) => take.fieldName('select', name));
    take.refuseRepeats('select', names);
    return this.with({ kind: 'select', fields: names });
  }

  /** These rows, and then those of the others. */
  union<Others extends unknown[]>(
    ...others: { [Place in keyof Others]: Dataset<Others[Place]> }
  ): Dataset<Row | Others[number]> {
    return this.with({ kind: 'union' }, ...others);
  }

  /** The first `count` rows. */
  limit(count: number): Dataset<Row> {
    return this.with({ kind: 'limit', count: take.wholeNumber('limit', count) });
  }

  /** Keeps each row with this chance, and the same rows on every run. */
  sample(fraction: number, seed = 0): Dataset<Row> {
    if (!Number.isFinite(seed)) take.refuse("sample's seed", 'a number', seed);
    return this.with({ kind: 'sample', fraction: take.fraction('sample', fraction), seed });
  }

  /** The first row of each key or, with no selectors, of each whole value. */
  distinct(...keys: Selector<Row>[]): Dataset<Row> {
    return this.with({ kind: 'distinct', keys: keys.map((key) => take.selector('distinct', key)) });
  }

  /** A total and stable sort. With no order, rows sort by their whole value. */
  sortBy(...orders: Order<Row>[]): Dataset<Row> {
    const given = orders.length > 0 ? orders : [(row: Row) => row];
    return this.with({ kind: 'sortBy', orders: take.orderings('sortBy', given) });
  }

  /** Groups by `{ name: selector }`. Null and a missing field are one group. */
  groupBy<const Keys extends Record<string, Selector<Row>>>(
    keys: Keys,
  ): Groups<Row, { -readonly [Key in keyof Keys]: AsKey<Selected<Row, Keys[Key]>> }>;
  /** Groups by these fields. Null and a missing field are one group. */
  // Last, since the compiler words its error by the last form, and a misspelt field is the likely one.
  groupBy<Name extends Field<Row>>(...fields: Name[]): Groups<Row, { [Key in Name]: AsKey<Selected<Row, Key>> }>;
  groupBy(...given: unknown[]): Groups<Row, unknown> {
    const keys: Named<KeySelector<LiveCode>> =
      given.length === 1 && take.isObject(given[0])
        ? take.named('groupBy', given[0], (by) => take.selector('groupBy', by))
        : given.map((name) => take.fieldName('groupBy', name)).map((name) => [name, name]);
    if (keys.length === 0) throw new TypeError('groupBy needs a key. To fold all rows, call aggregate on the dataset');
    take.refuseRepeats(
      'groupBy',
      keys.map(([name]) => name),
    );
    return new Groups(this, keys);
  }

  /** Exactly one row, even of no rows. */
  aggregate<Given extends Aggregators<Row>>(
    aggregators: Given,
  ): Dataset<{ [Name in keyof Given]: Aggregated<Row, Given[Name], null> }> {
    return this.with(aggregation([], aggregators));
  }

  /** Pairs these rows with those of `other` that have the same key. */
  join<Other, const On extends JoinOn<Row, Other>, How extends JoinKind = 'inner', Prefix extends string = ''>(
    other: Dataset<Other>,
    options: JoinOptions<On, How, Prefix> & NoInfer<JoinCheck<Row, Other, KeysOf<On, How>, How, Prefix>>,
  ): Dataset<Joined<Row, Other, KeysOf<On, How>, How, Prefix>> {
    return this.with({ kind: 'join', ...joinOf(options) }, other);
  }

  /** Keeps these rows in the cache. Later runs use them while the name, inputs and parameters stay the same. */
  checkpoint(name: string): Dataset<Row> {
    if (typeof name !== 'string' || name === '') take.refuse('checkpoint', 'a name', name);
    return this.with({ kind: 'checkpoint', name });
  }

  /** Runs the pipeline in this process, on one core. It is for tests and small data. */
  async collect(options: { maxBadRecords?: number } = {}): Promise<Row[]> {
    take.optionsOf('collect', options, ['maxBadRecords']);
    const host = pipelineHost();
    if (host.collect === undefined) await host.loadLibrary?.();
    return (await host.collect!(this, options)) as Row[];
  }

  private with<Result>(operation: LiveOperation, ...others: unknown[]): Dataset<Result> {
    return new Dataset(operatorOf(operation, this, ...others));
  }
}

/** A dataset's rows, by key. */
export class Groups<Row, Key> {
  /** @internal */
  constructor(
    private readonly rows: Defined,
    private readonly keys: Named<KeySelector<LiveCode>>,
  ) {}

  /** A row for each group: the key's fields, and then the aggregates. */
  aggregate<Given extends Aggregators<Row>>(
    aggregators: Given,
  ): Dataset<Flat<Key & { [Name in keyof Given]: Aggregated<Row, Given[Name], never> }>> {
    return new Dataset(operatorOf(aggregation(this.keys, aggregators), this.rows));
  }

  /** Each group's first `count` rows in this order. */
  top(count: number, ...orders: Order<Row>[]): Dataset<Row> {
    const top = { keys: this.keys, count: take.wholeNumber('top', count), orders: take.orderings('top', orders) };
    return new Dataset(operatorOf({ kind: 'top', ...top }, this.rows));
  }

  /** Calls `convert` for each group. `rows` streams from disk, once: in the order of `sortBy`, or else of the input. */
  mapGroups<Result>(
    convert: (key: Key, rows: Iterable<Row>, context: RowContext) => Iterable<Result>,
    options: { sortBy?: readonly Order<Row>[] } = {},
  ): Dataset<Result> {
    const { sortBy = [] } = take.optionsOf('mapGroups', options, ['sortBy']);
    const groups = { keys: this.keys, code: take.code('mapGroups', convert), orders: take.orderings('sortBy', sortBy) };
    return new Dataset(operatorOf({ kind: 'mapGroups', ...groups }, this.rows));
  }
}

function aggregation(keys: Named<KeySelector<LiveCode>>, aggregators: unknown): LiveOperation {
  const aggregates = take.named('aggregate', aggregators, aggregateIn);
  take.refuseRepeats(
    'aggregate',
    [...keys, ...aggregates].map(([name]) => name),
  );
  return { kind: 'aggregate', keys, aggregates };
}
