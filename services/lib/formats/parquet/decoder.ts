import type { Stored } from './plain.js';

/** Some values of one column: numbers are decoded at once, and anything else only when a row asks for it. */
export interface Values {
  /** If present, it gives what `make` gives, without the call. */
  array: ArrayLike<unknown> | undefined;
  make(index: number): unknown;
  /** Each call of `make` gives a new object, which rows must not share unless the code leaves it alone. */
  mutable: boolean;
  /** If the option `types` has changed the values, what they were before. */
  makeStored?(index: number): unknown;
}

export type Decoder = (stored: Stored) => Values;

export function ready(array: ArrayLike<unknown>): Values {
  return { array, make: (index) => array[index], mutable: false };
}

export function madeBy(make: (index: number) => unknown, mutable?: 'mutable'): Values {
  return { array: undefined, make, mutable: mutable !== undefined };
}
