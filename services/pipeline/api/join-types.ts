// The type of a join's rows, and the mistakes that make it a compile error.
import type { JoinKind } from '../operators.js';
import type { Field, Flat, Selected, Selector } from './row-types.js';

type OneOrMore<Item> = Item | readonly Item[];

/** Fields that both sides have, or each side's own selectors. */
export type JoinOn<Left, Right> =
  | OneOrMore<Field<Left> & Field<Right>>
  | { readonly left: OneOrMore<Selector<Left>>; readonly right: OneOrMore<Selector<Right>> };

export interface JoinOptions<On, How, Prefix> {
  /** The keys, which every join but a `cross` needs. A null key matches nothing. */
  on?: On;
  /** `inner` by default. */
  how?: How;
  /** Goes before each field of the right side, but for the shared keys. */
  prefix?: Prefix;
}

/** A cross join gives the compiler nothing to infer `On` from, and it would take the widest. */
export type KeysOf<On, How> = How extends 'cross' ? never : On;

type Shared<On> = On extends string ? On : On extends readonly string[] ? On[number] : never;

type Prefixed<Right, Key, Prefix extends string> = {
  [Name in keyof Right as Name extends Key ? never : `${Prefix}${Name & string}`]: Right[Name];
};

export type Joined<Left, Right, On, How extends JoinKind, Prefix extends string> = How extends 'semi' | 'anti'
  ? Left
  : How extends 'left'
    ? Flat<Left & Partial<Prefixed<Right, Shared<On>, Prefix>>>
    : How extends 'full'
      ? Flat<
          { [Name in Shared<On>]: Selected<Left, Name> | Selected<Right, Name> } & Partial<
            Omit<Left, Shared<On>> & Prefixed<Right, Shared<On>, Prefix>
          >
        >
      : Flat<Left & Prefixed<Right, Shared<On>, Prefix>>;

/** `unknown` for a sound join. For any other, a field that no options have, whose name says what is wrong. */
export type JoinCheck<Left, Right, On, How, Prefix extends string> = KeyCheck<Left, Right, On, How> &
  (How extends 'semi' | 'anti' ? unknown : NameCheck<Known<Left> & Known<Prefixed<Right, Shared<On>, Prefix>>>);

type Known<Row> = string extends keyof Row ? never : keyof Row;

type NameCheck<Both> = [Both] extends [never]
  ? unknown
  : { 'both sides have these fields, so pass a prefix, or rename them': Both };

type KeyCheck<Left, Right, On, How> = How extends 'cross'
  ? { on?: undefined }
  : true extends (
        On extends { left: infer OfLeft; right: infer OfRight }
          ? Match<Left, Right, Listed<OfLeft>, Listed<OfRight>>
          : Match<Left, Right, Listed<On>, Listed<On>>
      )
    ? { on: unknown }
    : { 'the keys of the two sides differ in number or in type': On };

type Listed<Keys> = Keys extends readonly unknown[] ? Keys : [Keys];

type Match<Left, Right, OfLeft, OfRight> = [OfLeft, OfRight] extends [
  readonly [infer A, ...infer RestOfLeft],
  readonly [infer B, ...infer RestOfRight],
]
  ? [Family<Selected<Left, A>> & Family<Selected<Right, B>>] extends [never]
    ? false
    : Match<Left, Right, RestOfLeft, RestOfRight>
  : [OfLeft, OfRight] extends [readonly [], readonly [unknown, ...unknown[]]]
    ? false
    : [OfLeft, OfRight] extends [readonly [unknown, ...unknown[]], readonly []]
      ? false
      : true;

/** Only values of one family can be equal. */
type Family<Value> = unknown extends Value
  ? string
  : Value extends null | undefined
    ? never
    : Value extends number | bigint
      ? 'number'
      : Value extends string
        ? 'string'
        : Value extends boolean
          ? 'boolean'
          : Value extends Date
            ? 'date'
            : 'object';
