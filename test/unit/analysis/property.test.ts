import fc from 'fast-check';
import { analyse } from '../../../services/lib/analysis/analyse.js';
import { needBefore, reading, readingAll } from '../../../services/lib/analysis/needs.js';
import { toFieldTests } from '../../../services/lib/analysis/to-demand.js';

const RUNS = { seed: 13, numRuns: 1500 };
const FIELDS = ['a', 'b', 'c'];
const field = fc.constantFrom(...FIELDS);
const scalar = fc.constantFrom(0, 1, 2, 'a', 'b', '', null, true);
const objectOf = (value) => fc.record({ a: value, b: value, c: value }, { noNullPrototype: true, requiredKeys: ['a'] });
const rows = objectOf(
  fc.oneof(scalar, objectOf(fc.oneof(scalar, objectOf(scalar))), fc.array(objectOf(scalar), { maxLength: 2 })),
);

/** Source from templates, in which F is a field and each other capital is drawn from `parts`. */
const fill = (templates, parts) =>
  fc.oneof(
    ...templates.map((template) =>
      fc
        .tuple(
          ...template
            .split(/\b([A-Z])\b/)
            .map((piece, index) => (index % 2 ? { F: field, ...parts }[piece] : fc.constant(piece))),
        )
        .map((pieces) => pieces.join('')),
    ),
  );

// prettier-ignore
const { E: expression } = fc.letrec((tie) => ({
  E: fc.oneof({ maxDepth: 3 }, fill(['row.F', 'row.F?.F', 'row?.["F"]', 'x', 'x?.F', 'row', '1'], {}), fill([
    '(E)?.F', '(E)?.[name]', '(E && E)', '(E ?? E)', '(E ? E : E)', '(E, E)', '!(E)', '(E === null)', '(E + "")',
    '`${E}`', '[E]', '({ F: E })', '({ ...E })', '({ ...E, F: E })', '({ F: 1, ...E })', 'hidden(E)', '(() => E)()',
    'JSON.stringify(E)', '("F" in Object(E))', '("F" in row)', '(E)?.at?.(0)', '(E)?.pop?.()', '((E).F = E)', '((E).F ??= E)',
    '(delete (E).F)', '({ ...E, get F() { return this.F2; } })', '(E)?.valueOf()', '(x = E)', 'emit(E)',
  ], { E: tie('E') })),
}));
// prettier-ignore
const statement = fill([
  'E;', 'if (E) return E;', '{ const { F: y, ...z } = E ?? {}; emit(y, z); }', '{ const { F: { F: y } = {} } = E; emit(y); }',
  '{ const y = E; y.F = 2; emit(y.F); }', 'for (const y of [E]) emit(y?.F);', 'for (const y in E) emit(y);',
  '{ let y; ({ F: y } = E); emit(y); }', '[(E).F] = [5];', 'try { throw E; } catch (y) { emit(y); }', 'var x = E;',
], { E: expression });
const functions = fill(['(row, { emit }) => { var x = row.F; S S return E; }', '(row, { emit }, x) => E'], {
  E: expression,
  S: statement,
});

/** Looks at everything in a value, and changes all that it can. */
function ransack(value, seen = new Set()) {
  if (typeof value !== 'object' || value === null || seen.has(value)) return;
  seen.add(value);
  for (const inner of Object.values(value)) ransack(inner, seen);
  value.ransacked = true;
}
const hidden = (value) => [JSON.stringify(value), ransack(value)][0];
const compile = (source) => new Function('name', 'hidden', 'limit', `'use strict'; return ${source}`)('b', hidden, 1);

/** All that can be seen of a call. */
function outcomeOf(rowFunction, row, see = (result) => result) {
  const seen = [];
  try {
    seen.push(JSON.stringify(see(rowFunction(row, { emit: (...values) => void seen.push(JSON.stringify(values)) }))));
  } catch (error) {
    seen.push(error.name);
  }
  return seen;
}

function prune(value, fields) {
  if (fields === 'all' || typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  const kept = Object.entries(value).filter(([name]) => Object.hasOwn(fields, name));
  return Object.fromEntries(kept.map(([name, inner]) => [name, prune(inner, fields[name])]));
}

/** Notes the path of every object that is changed. */
function recording(value, path, changed) {
  if (typeof value !== 'object' || value === null) return value;
  for (const name of Object.keys(value)) value[name] = recording(value[name], [...path, name], changed);
  const noting =
    (operation) =>
    (...values) => (changed.push(path), operation(...values));
  return new Proxy(value, {
    defineProperty: noting(Reflect.defineProperty),
    deleteProperty: noting(Reflect.deleteProperty),
  });
}

const copyOf = (row) => JSON.parse(JSON.stringify(row));

test('a function cannot tell a row from one with only the fields that were found', () => {
  let narrowed = 0;
  fc.assert(
    fc.property(functions, rows, fc.option(field), (source, row, wanted) => {
      const rowFunction = compile(source);
      const { fields } = needBefore(analyse(rowFunction, { context: 1 }), wanted ? reading(wanted) : readingAll(''));
      const see = (result) => (wanted ? result?.[wanted] : result);
      if (fields !== 'all') narrowed++;
      expect(outcomeOf(rowFunction, prune(copyOf(row), fields), see)).toEqual(outcomeOf(rowFunction, copyOf(row), see));
    }),
    RUNS,
  );
  expect(narrowed).toBeGreaterThan(RUNS.numRuns / 4);
});

test('whatever a function changes, or lets its caller change, was foreseen', () => {
  fc.assert(
    fc.property(functions, rows, fc.boolean(), (source, row, callerChanges) => {
      const rowFunction = compile(source);
      const after = { ...readingAll(''), changesRow: callerChanges, changes: callerChanges ? 'all' : [] };
      const { changesRow, changes } = needBefore(analyse(rowFunction, { context: 1 }), after);
      const changed = [];
      outcomeOf(rowFunction, recording(copyOf(row), [], changed), callerChanges ? ransack : undefined);
      for (const [top] of changed)
        expect(top === undefined ? changesRow : changes === 'all' || changes.includes(top)).toBe(true);
    }),
    RUNS,
  );
});

test('a row that fails a test is one that the function drops, with no effect and no error', () => {
  // prettier-ignore
  const { T: condition } = fc.letrec((tie) => ({
    T: fc.oneof({ maxDepth: 2 }, fill([
      'row.F', 'row.F > 0', 'row.F === limit', 'row.F < row.F', 'row.F.length > 0', 'row.F.startsWith("a")', 'row[name]',
      'emit(row.F)', '(limit = row.F)', 'hidden(row)', '"F" in row',
    ], {}), fill(['T && T', '(T || T)', '!(T)'], { T: tie('T') })),
  }));
  const parts = { T: condition };
  const filters = fill(['(row, { emit }) => T', '(row, { emit }) => { if (T) return false; return T; }'], parts);
  // prettier-ignore
  const maps = fill([
    '(row, { emit }) => { if (T) return; if (T) return; emit(1); }', '(row, { emit }) => { if (T) emit(row.F); }',
    '(row, { emit }) => { if (T) emit(1); emit(2); }', '(row, { emit }) => { const { F: y } = row; if (!y || T) return; emit(y); }',
    '(row, { emit }) => { if (T) return; try { emit(row.F); } catch {} }',
  ], parts);
  const cases = fc.oneof(fc.tuple(fc.constant('filter'), filters), fc.tuple(fc.constant('map'), maps));
  let dropped = 0;
  fc.assert(
    fc.property(cases, objectOf(scalar), ([role, source], row) => {
      const rowFunction = compile(source);
      const use = copyOf(analyse(rowFunction, { context: 1, role }));
      const fails = ({ field, passes }) => outcomeOf(() => passes(row[field]), row)[0] === 'false';
      if (!toFieldTests(use, rowFunction).some(fails)) return;
      dropped++;
      expect(outcomeOf(rowFunction, row, Boolean)).toEqual(['false']);
    }),
    RUNS,
  );
  expect(dropped).toBeGreaterThan(RUNS.numRuns / 10);
});
