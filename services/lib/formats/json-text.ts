import { types } from 'node:util';
import { LIMITS } from '../job/limits.js';

class Unwritable extends TypeError {
  constructor(
    readonly what: string,
    readonly path: string[] = [],
  ) {
    const place = path.length > 0 ? ` in the field "${path.join('.')}"` : '';
    super(`cannot write ${what}${place}, which JSON cannot hold; convert it first, to a string or an array`);
  }
}

/** JSON with bigints as digits. What `JSON.stringify` would turn into `null` or `{}` is a TypeError instead. */
export function toJsonText(value: unknown, depth = 0): string {
  switch (typeof value) {
    case 'string':
      return JSON.stringify(value);
    case 'number':
      if (!Number.isFinite(value)) throw new Unwritable(String(value));
      return String(value);
    case 'bigint':
    case 'boolean':
      return String(value);
    case 'object':
      return value === null ? 'null' : objectText(value, depth + 1);
    default:
      throw new Unwritable(value === undefined ? 'undefined' : `a ${typeof value}`);
  }
}

/** A value as a field of a text line or a CSV row: strings and dates stand bare, anything else is JSON. */
export function toFieldText(value: unknown): string {
  if (typeof value === 'string') {
    if (!value.isWellFormed())
      throw new TypeError('cannot write a string that holds half of a surrogate pair as UTF-8');
    return value;
  }
  return typeof value === 'object' && types.isDate(value) ? isoText(value) : toJsonText(value);
}

/** `Object` for plain objects and instances of classes; otherwise the built-in kind, such as `Map`. */
export function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1);
}

/** An array, or a typed array of numbers other than bytes. */
export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (types.isTypedArray(value) && !types.isUint8Array(value));
}

function objectText(value: object, depth: number): string {
  // A key and its value may each reach the limit, and are written inside one more object.
  if (depth > LIMITS.nesting + 1) {
    throw new TypeError(`cannot write a value that is nested more than ${LIMITS.nesting} deep, or holds itself`);
  }
  let text = '';
  if (Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) text += (i > 0 ? ',' : '') + toJsonText(value[i], depth);
    return `[${text}]`;
  }
  const fields = value as Record<string, unknown>;
  if (Object.getPrototypeOf(value) !== Object.prototype) {
    if (types.isDate(value)) return `"${isoText(value)}"`;
    if (ArrayBuffer.isView(value)) {
      if (!isList(value)) throw new Unwritable('bytes');
      return objectText(Array.from(value), depth);
    }
    if (typeof fields.toJSON !== 'function' && kindOf(value) !== 'Object') throw new Unwritable(`a ${kindOf(value)}`);
  }
  if (typeof fields.toJSON === 'function') return toJsonText(fields.toJSON(), depth);
  for (const name of Object.keys(fields)) {
    const field = fields[name];
    try {
      if (field !== undefined) text += `${text === '' ? '' : ','}${JSON.stringify(name)}:${toJsonText(field, depth)}`;
    } catch (error) {
      throw error instanceof Unwritable ? new Unwritable(error.what, [name, ...error.path]) : error;
    }
  }
  return `{${text}}`;
}

function isoText(date: Date): string {
  if (Number.isNaN(date.getTime())) throw new Unwritable('an invalid Date');
  return date.toISOString();
}
