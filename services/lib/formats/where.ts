// The option `where`, compiled. Rows, folders and Parquet row groups are all judged by the same comparison.
import { inspect, types } from 'node:util';
import type { InputOptions } from '../job/format-options.js';
import { BadRecord } from './format.js';

const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

export interface Condition {
  field: string;
  /** A missing field counts as null. Throws a `BadRecord` for a value that cannot be compared with the bound. */
  passes(value: unknown): boolean;
  /** False only if no value from `min` to `max` passes. Both are as rows would hold them. Nulls are not considered. */
  mayHold(min: unknown, max: unknown): boolean;
  /** It keeps the rows where the field is null, and no others. Any other condition drops those. */
  wantsNull: boolean;
}

/** Negative if the value lies before the bound; NaN for NaN, and undefined if the two cannot be compared. */
type Comparison = (value: unknown) => number | undefined;

export function compileWhere({ where = {}, types: declared }: Pick<InputOptions, 'where' | 'types'>): Condition[] {
  return Object.entries(where).map(([field, wanted]) => {
    if (wanted === null)
      return { field, passes: (value) => value === null || value === undefined, mayHold: () => false, wantsNull: true };
    const type = declared?.[field];
    const isDecimal = typeof type === 'string' && type.startsWith('decimal');
    const isRange = typeof wanted === 'object' && !types.isDate(wanted);
    const [low, high] = isRange ? [wanted.from, wanted.before] : [wanted, wanted];
    const [toLow, toHigh] = [low, high].map((bound) => (bound === undefined ? bound : comparing(bound, isDecimal)));
    const order = (compare: Comparison, value: unknown): number => compare(value) ?? refuse(field, value, low ?? high);
    const isBelowHigh = (sign: number): boolean => (isRange ? sign < 0 : sign <= 0);
    return {
      field,
      wantsNull: false,
      passes(value) {
        if (value === null || value === undefined) return false;
        if (!isRange) return value === wanted || order(toLow!, value) === 0;
        return (!toLow || order(toLow, value) >= 0) && (!toHigh || order(toHigh, value) < 0);
      },
      mayHold(min, max) {
        // Text that is compared as a number or a time does not lie in the order of its statistics.
        const isText = typeof min === 'string';
        if (isText && !isDecimal && [low, high].some((bound) => !/string|undefined/.test(typeof bound))) return true;
        const [top, bottom] = [toLow?.(max) ?? NaN, toHigh?.(min) ?? NaN];
        return !(top < 0) && (Number.isNaN(bottom) || isBelowHigh(bottom));
      },
    };
  });
}

/** Text on one side alone is read as what the other side is, if it is plainly that: a number, or ISO 8601. */
function comparing(bound: unknown, isDecimal: boolean): Comparison {
  const [number, time, truth] = [asNumber(bound), asTime(bound), asBoolean(bound)];
  return (value) => {
    if (typeof value === 'string' && isDecimal) return compareDecimals(value, String(bound));
    if (typeof value === 'string' && typeof bound === 'string') return compareText(value, bound);
    if (types.isDate(value) || types.isDate(bound)) return difference(asTime(value), time);
    if (typeof value === 'boolean' || typeof bound === 'boolean') return difference(asBoolean(value), truth);
    return difference(asNumber(value), number);
  };
}

function difference(a: number | bigint | undefined, b: number | bigint | undefined): number | undefined {
  if (a === undefined || b === undefined) return undefined;
  return a < b ? -1 : a > b ? 1 : Number.isNaN(a) ? NaN : 0;
}

function asNumber(value: unknown): number | bigint | undefined {
  if (typeof value === 'number' || typeof value === 'bigint') return value;
  if (typeof value !== 'string' || !PLAIN_NUMBER.test(value)) return undefined;
  return /^[+-]?\d{16,}$/.test(value) ? BigInt(value) : Number(value);
}

function asTime(value: unknown): number | undefined {
  if (types.isDate(value)) return value.getTime();
  const [, day, time = '00:00', zone = 'Z'] = (typeof value === 'string' && ISO_TIME.exec(value)) || [];
  const parsed = Date.parse(`${day}T${time}${zone}`);
  return day === undefined || Number.isNaN(parsed) ? undefined : parsed;
}

function asBoolean(value: unknown): number | undefined {
  return value === true || value === 'true' ? 1 : value === false || value === 'false' ? 0 : undefined;
}

/** By code point, as keys and Parquet's statistics are ordered. `<` puts surrogates before U+E000. */
function compareText(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return (a.codePointAt(at) ?? -1) - (b.codePointAt(at) ?? -1);
}

/** Exactly, for decimals with more digits than a number holds. */
function compareDecimals(a: string, b: string): number | undefined {
  if (![a, b].every((text) => /^-?\d+(\.\d+)?$/.test(text))) return difference(asNumber(a), asNumber(b));
  const parts = [a, b].map((text) => `${text}.`.split('.'));
  const scale = Math.max(...parts.map(([, fraction]) => fraction.length));
  const [left, right] = parts.map(([whole, fraction]) => BigInt(whole + fraction.padEnd(scale, '0')));
  return difference(left, right);
}

function refuse(field: string, value: unknown, bound: unknown): never {
  throw new BadRecord(
    `"${field}" is ${inspect(value, { maxStringLength: 60 })}, which where cannot compare with ${inspect(bound)}`,
    `Give "${field}" a type with the input option types, or give where a value of the field's own type.`,
  );
}
