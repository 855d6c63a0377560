// Checks of what JavaScript callers pass. They throw at the call, so the stack shows the user's line.
import { inspect, types } from 'node:util';
import { suggest } from '../../lib/job/suggest.js';
import type { LiveCode, Named, Ordering, Selector, UserFunction } from '../operators.js';

/** An order from the highest value down. Make one with `desc`. */
export interface Descending<By> {
  readonly descending: By;
}

export function refuse(operator: string, wanted: string, given: unknown): never {
  const shown = inspect(given, { depth: 0, breakLength: Infinity, maxStringLength: 60, maxArrayLength: 4 });
  throw new TypeError(`${operator} takes ${wanted}, not ${shown}`);
}

export function code(operator: string, call: unknown, parameters: Omit<LiveCode, 'call'> = {}): LiveCode {
  return typeof call === 'function'
    ? { call: call as UserFunction, ...parameters }
    : refuse(operator, 'a function', call);
}

export function rowCode(operator: string, call: unknown): LiveCode {
  return code(operator, call, { row: 0, context: 1 });
}

export function fieldName(operator: string, name: unknown): string {
  return typeof name === 'string' ? name : refuse(operator, 'the names of fields', name);
}

export function selector(operator: string, by: unknown): Selector<LiveCode> {
  if (typeof by === 'string') return by;
  return typeof by === 'function' ? valueCode(operator, by) : refuse(operator, "a field's name or a function", by);
}

/** A function whose result is used as it is. A promise would be true, or equal to every other. */
export function valueCode(operator: string, call: unknown): LiveCode {
  if (types.isAsyncFunction(call)) {
    throw new TypeError(`${operator} cannot wait for an async function. Make its value a field first, in mapAsync`);
  }
  return code(operator, call, { row: 0 });
}

export function orderings(operator: string, orders: unknown): Ordering<LiveCode>[] {
  return [orders].flat().map((order) => {
    const descending = isObject(order) && 'descending' in order;
    return { by: selector(operator, descending ? order.descending : order), descending };
  });
}

export function named<Value>(operator: string, fields: unknown, take: (value: unknown) => Value): Named<Value> {
  if (!isObject(fields)) refuse(operator, 'an object', fields);
  return Object.entries(fields).map(([name, value]) => [name, take(value)]);
}

export function wholeNumber(operator: string, count: unknown, least = 0): number {
  const isWhole = Number.isSafeInteger(count) && (count as number) >= least;
  return isWhole ? (count as number) : refuse(operator, `a whole number of ${least} or more`, count);
}

export function fraction(operator: string, share: unknown): number {
  const isShare = typeof share === 'number' && share >= 0 && share <= 1;
  return isShare ? share : refuse(operator, 'a number from 0 to 1', share);
}

export function optionsOf(operator: string, options: unknown, known?: readonly string[]): Record<string, unknown> {
  if (!isObject(options)) refuse(operator, 'an object of options', options);
  const stray = known && Object.keys(options).find((name) => !known.includes(name));
  if (stray !== undefined) throw new TypeError(`${operator} has no option "${stray}". ${suggest(stray, known!)}`);
  return options;
}

export function refuseRepeats(operator: string, names: readonly string[]): void {
  const repeated = names.find((name, place) => names.indexOf(name) < place);
  if (repeated !== undefined) throw new TypeError(`${operator} would give two fields the name "${repeated}"`);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
