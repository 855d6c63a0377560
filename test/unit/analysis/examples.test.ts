import { analyse } from '../../../services/lib/analysis/analyse.js';
import { describeNeed, needBefore, NOTHING, reading } from '../../../services/lib/analysis/needs.js';
import { toDemand, toFieldTests } from '../../../services/lib/analysis/to-demand.js';

const compile = (source, outer = {}) =>
  new Function(...Object.keys(outer), `return ${source}`)(...Object.values(outer));
const useOf = (source, role?) => analyse(compile(source), { context: 1, role });

test.each([
  ['(row) => row.user.id + row.ms', 'user.id, ms'],
  ['({ user: { id }, tags = [] }) => id + tags[0].name', 'user.id, tags.0.name'],
  ['(row) => { const { user } = row; if (user) return user?.geo.city ?? row["a b"]; }', 'user.geo.city, a b'],
  ['(row) => row.path.startsWith("/") && "ref" in row', 'path, ref'],
  ['(row) => row.prices[currency]', 'prices'],
  ['({ async *map(row, { emit }) { emit(row.id, this.scale); } }).map', 'id'],
  ['(row) => [1].map((row) => row.other)', 'no fields'],
  ['() => 1', 'no fields'],
  ['(row) => format(row)', 'all fields, because the row is passed to `format`'],
  ['(row) => row[name]', 'all fields, because `row[name]` has a computed name'],
  ['({ id, ...rest }) => id', 'all fields, because `...rest` takes the rest of the row'],
  ['(row) => row.total()', "all fields, because the row's method `row.total` is called"],
  ['function () { return arguments[0].id; }', 'all fields, because the function uses `arguments`'],
  ['(row) => eval("row.id")', 'all fields, because the function uses `eval`'],
  ['(...all) => all[0].id', 'all fields, because the function uses a rest parameter'],
  ['((row) => row.id).bind(null)', 'all fields, because the function is bound or built in, and has no source to read'],
  ['JSON.stringify', 'all fields, because the function is bound or built in, and has no source to read'],
])('%s reads %s', (source, expected) => {
  expect(describeNeed(useOf(source))).toBe(expected);
});

test('a spread row needs only what is used of the result', () => {
  const use = useOf('(row) => ({ ...row, total: row.price * row.count })');
  expect(describeNeed(needBefore(use, reading('total', 'id')))).toBe('price, count, id');
  expect(needBefore(use, { ...NOTHING, changesRow: true }).changesRow).toBe(false);
});

test('only values that are neither changed nor let out may be shared', () => {
  const use = useOf('(row, { emit }) => { row.a.setDate(1); keep(row.b); emit(row.c, [row.d.getTime(), row.e]); }');
  expect([...toDemand(use).shareable]).toEqual(['c', 'd', 'e']);
});

test.each([
  ['filter', '(row) => row.a > 1 && (row.b === "x" || row.b === "y") && row.a < row.c && row.d', ['a', 'b', 'd']],
  ['filter', '(row) => row.a >= from && row.b < to && row.c === 1', ['a', 'c']],
  ['filter', '(row) => row.a.startsWith("x") && row.b === 1', ['a']],
  ['filter', '(row) => log(row.b) && row.a === 1', []],
  ['filter', '(row) => row.a < Math.random()', []],
  ['map', '({ a, b }) => { if (a !== 1 || !b) return; send(a); }', ['a', 'b']],
  ['map', '(row, { emit, params }) => { if (row.a > params.last) return; emit(row.b); }', ['a']],
  ['map', '(row, { emit }) => { if (row.a === last) return; last = row.a; emit(row.b); }', []],
  ['map', '(row, { emit }) => { if (row.a === last) return; remember(row.a); }', []],
  ['map', '(row, { count }) => { count("rows"); if (row.a === 1) return; }', []],
])('the %s %s tests %j first', (role, source, fields) => {
  expect(useOf(source, role).tests.map(({ field }) => field)).toEqual(fields);
});

test('a test with outer variables asks the function, and has no effect', () => {
  const map = compile('(row, { emit }) => { if (row.day > cutoff) return; emit(row.day, 1); }', { cutoff: 5 });
  const [{ passes }] = toFieldTests(analyse(map, { context: 1, role: 'map' }), map);
  expect([4, 5, 6].map(passes)).toEqual([true, true, false]);
});
