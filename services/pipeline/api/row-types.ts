// How a row's type follows from a source's `types`, and through the operators.
import type { TypeSpec } from '../../lib/job/column-types.js';

/** Shows an intersection as the one object that it is. */
export type Flat<Row> = { [Name in keyof Row]: Row[Name] } & {};

/** The name of one of a row's fields. */
export type Field<Row> = Row extends object ? keyof Row & string : never;

/** The fields that can be added up. Of a field with no known type, that shows only when the job runs. */
export type NumericField<Row> = {
  [Name in Field<Row>]-?: unknown extends ValueOf<Row, Name>
    ? Name
    : NonNullable<ValueOf<Row, Name>> extends number | bigint
      ? Name
      : never;
}[Field<Row>];

export type ValueOf<Row, Name> = Row extends unknown ? (Name extends keyof Row ? Row[Name] : undefined) : never;

/** A field's name, or a function of the row. */
export type Selector<Row> = Field<Row> | ((row: Row) => unknown);

export type Selected<Row, By> = By extends (row: never) => infer Value ? Value : ValueOf<Row, By>;

/** Null and a missing field are one key. */
export type AsKey<Value> = Exclude<Value, undefined> | (undefined extends Value ? null : never);

export type Extended<Row, More> = Row extends unknown ? Flat<Omit<Row, keyof More> & More> : never;

export type Renamed<Row, Names> = Row extends unknown
  ? { [Name in keyof Row as Name extends keyof Names ? Names[Name] & string : Name]: Row[Name] }
  : never;

export type Picked<Row, Name> = Row extends unknown ? Flat<Pick<Row, Name & keyof Row>> : never;

/** Makes each key of `Given` that is not among `Known` a compile error. */
export type NoOthers<Given, Known> = Record<Exclude<keyof Given, Known>, never>;

/** The row that a `types` option gives. */
export type RowOf<Types> = { -readonly [Name in keyof Types]: TypeOf<Types[Name]> };

type TypeOf<Spec> = TypeSpec extends Spec
  ? unknown
  : Spec extends `${infer Name}!`
    ? Scalar<Name>
    : (Spec extends string ? Scalar<Spec> : Spec extends readonly [infer Item] ? TypeOf<Item>[] : RowOf<Spec>) | null;

type Scalar<Name> = Name extends keyof Scalars
  ? Scalars[Name]
  : Name extends `decimal(${NumericPrecision},${string})`
    ? number
    : string;

type NumericPrecision = 1 | 2 | 3 | 4 | 5 | 6 | 7 | 8 | 9 | 10 | 11 | 12 | 13 | 14 | 15;

interface Scalars {
  string: string;
  boolean: boolean;
  int32: number;
  int64: number;
  bigint: bigint;
  float32: number;
  number: number;
  date: Date;
  timestamp: Date;
  bytes: Uint8Array;
  json: unknown;
}
