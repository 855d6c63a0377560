import { types } from 'node:util';
import type { Pair } from './define.js';
import type { TaskContext } from './definition.js';
import { type Fields, invalidPlugin, preview } from './field-checks.js';

/** Makes a job object of a module that exports `map(filename, contents)` and `reduce(key, values)`. */
export function adaptClassic(exports: Fields): Fields {
  const map = exportedFunction(exports, 'map');
  const reduce = exportedFunction(exports, 'reduce');
  return {
    input: 'file',
    filePerTask: true,
    reducers: exports.reducers,
    map(contents: string, { file, emit }: TaskContext): unknown {
      const pairs = map(file, contents);
      return types.isPromise(pairs) ? pairs.then((settled) => emitAll(settled, emit)) : emitAll(pairs, emit);
    },
    reduce: (key: unknown, values: Iterable<unknown>): unknown => reduce(key, [...values]),
  };
}

function exportedFunction(exports: Fields, name: string): (first: unknown, second: unknown) => unknown {
  const exported = exports[name];
  if (typeof exported === 'function') return exported as (first: unknown, second: unknown) => unknown;
  const names = Object.keys(exports).join(', ') || 'nothing';
  throw invalidPlugin(
    `it has no default export, and exports no function "${name}" (it exports ${names})`,
    'Export a pipeline or a job object as the default, or the functions map(filename, contents) and reduce(key, values).',
  );
}

function emitAll(pairs: unknown, emit: TaskContext['emit']): void {
  if (typeof pairs !== 'object' || pairs === null || !(Symbol.iterator in pairs)) throw notPairs(preview(pairs));
  for (const pair of pairs as Iterable<Pair>) {
    if (!isPair(pair)) throw notPairs(`one that holds ${preview(pair)}`);
    emit(pair.key, pair.value);
  }
}

export function isPair(value: unknown): value is Pair {
  return typeof value === 'object' && value !== null && 'key' in value;
}

function notPairs(found: string): TypeError {
  return new TypeError(`map must return an array of { key, value }, not ${found}`);
}
