import type { Join, JoinKind, LiveCode } from '../operators.js';
import { fieldName, isObject, optionsOf, refuse, selector } from './arguments.js';

const KINDS: readonly JoinKind[] = ['inner', 'left', 'full', 'semi', 'anti', 'cross'];

export function joinOf(options: unknown): Join<LiveCode> {
  const { on, how: given = 'inner', prefix = '' } = optionsOf('join', options, ['on', 'how', 'prefix']);
  const how = KINDS.find((kind) => kind === given) ?? refuse("join's how", `one of ${KINDS.join(', ')}`, given);
  if (typeof prefix !== 'string') refuse("join's prefix", 'a string', prefix);
  if (how === 'cross') {
    return on === undefined ? { how, left: [], right: [], shared: [], prefix } : refuse('a cross join', 'no keys', on);
  }
  const [left, right] = isObject(on)
    ? [on.left, on.right].map((keys) => [keys].flat().map((key) => selector("join's on", key)))
    : [on, on].map((keys) => [keys].flat().map((key) => fieldName("join's on", key)));
  if (left.length === 0 || left.length !== right.length) {
    refuse("join's on", 'the same number of keys for both sides, and at least one', on);
  }
  const shared = isObject(on) ? [] : (left as string[]);
  return { how, left, right, shared, prefix };
}
