/** The parts of a value that are used: all of it, or some fields of an object. An array is used whole or not at all. */
export type FieldUse = 'all' | ReadonlyMap<string, FieldUse>;

/** What the code that takes a reader's rows is known to need. A reader may use any part of it to do less. */
export interface Demand {
  fields: FieldUse;
  /** Top-level fields whose values the code neither changes nor lets out, so rows may share one Date or array. */
  shareable?: 'all' | ReadonlySet<string>;
  /** The code drops each row that fails one of these, before it does anything else with it. */
  tests?: readonly FieldTest[];
}

export function isShareable({ shareable }: Partial<Demand> = {}, field: string): boolean {
  return shareable === 'all' || shareable?.has(field) === true;
}

/** A pure test of one top-level field. If it throws, the row must be given to the code, which will throw too. */
export interface FieldTest {
  field: string;
  passes(value: unknown): boolean;
}
