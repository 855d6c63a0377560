// Turns the findings that travel with a job into what a reader takes.
import type { Demand, FieldTest, FieldUse } from '../job/demand.js';
import type { FieldTree, Need, RowUse } from './needs.js';

type RowFunction = (row: never, context: never) => unknown;

/** Thrown to end a trial call. It is no Error, since a stack would cost more than the call. */
const STRAYED = Symbol('strayed');

export function toDemand({ fields, changes }: Need, tests: readonly FieldTest[] = []): Demand {
  if (fields === 'all' && changes !== 'all' && changes.length === 0) return { fields, shareable: 'all', tests };
  const unchanged =
    fields === 'all' || changes === 'all' ? [] : Object.keys(fields).filter((field) => !changes.includes(field));
  return { fields: toFieldUse(fields), shareable: new Set(unchanged), tests };
}

export function toFieldUse(fields: FieldTree): FieldUse {
  return fields === 'all' ? fields : new Map(Object.entries(fields).map(([field, use]) => [field, toFieldUse(use)]));
}

/**
 * The tests of the function that `use` describes. Some call it, and so see its outer variables as they are then: make
 * them anew for each split. `context` has what the function may read of its second argument, such as `params`.
 */
export function toFieldTests(use: RowUse, rowFunction: RowFunction, context: object = {}): FieldTest[] {
  return use.tests.map(({ field, code }) => {
    if (code === undefined) return { field, passes: trialOf(rowFunction, field, context) };
    const test = new Function('row', `'use strict'; return ${code};`) as (row: object) => unknown;
    return { field, passes: (value) => Boolean(test({ [field]: value })) };
  });
}

/**
 * Calls a pure function on a row of one field. If it returns nothing or false with no look at another field and no
 * effect, it does so for every row with that value.
 */
function trialOf(rowFunction: RowFunction, field: string, context: object): FieldTest['passes'] {
  let strayed: boolean;
  let value: unknown;
  const stray = (): never => {
    strayed = true;
    throw STRAYED;
  };
  const row = new Proxy({}, { get: (_, name) => (name === field ? value : stray()), has: stray, ownKeys: stray });
  const known = { ...context, emit: stray, write: stray, count: stray };
  const trialContext = new Proxy(known, { get: (_, name) => (name in known ? Reflect.get(known, name) : stray()) });
  return (candidate) => {
    strayed = false;
    value = candidate;
    try {
      return Boolean(rowFunction(row as never, trialContext as never)) || strayed;
    } catch {
      return true;
    }
  };
}
