// Copies as much of a row as a branch may change, so that no other branch sees it.
import { types } from 'node:util';
import type { Need } from '../../lib/analysis/needs.js';
import { setProperty } from '../../lib/records/value-decoder.js';
import type { Row } from './code.js';

const copyable = new WeakMap<object, boolean>();

export function isolator({ changesRow, changes }: Pick<Need, 'changesRow' | 'changes'>): (row: unknown) => unknown {
  if (changes === 'all') return (row) => deepCopy(row);
  if (!changesRow && changes.length === 0) return (row) => row;
  return (row) => {
    if (typeof row !== 'object' || row === null || Object.getPrototypeOf(row) !== Object.prototype)
      return deepCopy(row);
    const copy: Row = { ...row };
    for (const name of changes) if (Object.hasOwn(copy, name)) setProperty(copy, name, deepCopy(copy[name]));
    return copy;
  };
}

/** `within` has the copies of the objects that hold this one, in case it refers back to them. */
function deepCopy(value: unknown, within: [original: object, copy: object][] = []): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (types.isDate(value)) return new Date(value.getTime());
  if (types.isTypedArray(value)) return Buffer.isBuffer(value) ? Buffer.from(value) : value.slice();
  const earlier = within.find(([original]) => original === value);
  if (earlier) return earlier[1];
  const copy = emptyLike(value);
  if (copy === undefined) return value;
  within.push([value, copy]);
  if (Array.isArray(copy)) for (const item of value as unknown[]) copy.push(deepCopy(item, within));
  else if (types.isSet(copy)) for (const item of value as Set<unknown>) copy.add(deepCopy(item, within));
  else if (types.isMap(copy))
    for (const [key, item] of value as Map<unknown, unknown>) copy.set(key, deepCopy(item, within));
  else for (const name of Object.keys(value)) setProperty(copy as Row, name, deepCopy((value as Row)[name], within));
  within.pop();
  return copy;
}

function emptyLike(value: object): object | undefined {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === Object.prototype) return {};
  if (Array.isArray(value)) return [];
  if (types.isSet(value)) return new Set();
  if (types.isMap(value)) return new Map();
  return isCopyable(prototype) ? (Object.create(prototype) as object) : undefined;
}

/** An instance with private fields, or of a built-in class such as URL, has state that no copy would get. */
function isCopyable(prototype: object | null): boolean {
  const parent = prototype && (Object.getPrototypeOf(prototype) as object | null);
  if (prototype === null || parent === null) return true;
  if (!copyable.has(prototype)) {
    const hidesState = /#[\w$]|__private|\[native code\]/.test(String(prototype.constructor));
    copyable.set(prototype, !hidesState && isCopyable(parent));
  }
  return copyable.get(prototype)!;
}
