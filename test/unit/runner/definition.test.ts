import { shapeOf } from '../../../services/lib/job/definition.js';
import { formatFailure } from '../../../services/lib/job/failure.js';
import { definitionOf } from '../../../services/runner/load-plugin.js';

const map = () => {};
const repeat = { while: 'changed', max: 3 };

function refusal(exports) {
  try {
    definitionOf(exports);
  } catch (error) {
    expect(error.failure.code).toBe('plugin-invalid');
    return formatFailure(error.failure);
  }
  throw new Error('the plugin was accepted');
}

test.each([
  [{}, /"map" is missing/],
  [map, /default export must be a job object/],
  [{ map: 'words' }, /"map" must be a function, or an object of functions, not 'words'/],
  [{ map, reducer: map }, /"reducer" is not a field\n {2}Did you mean "reduce(rs)?"\?/],
  [{ map, combiner: map }, /Did you mean "combine"/],
  [{ map, groupby: 1 }, /Did you mean "groupBy"/],
  [{ map, constructor: 1 }, /"constructor" is not a field\n {2}Choose from: /],
  [{ map, reducers: -1 }, /"reducers" must be a whole number from 0 to 10,000, not -1/],
  [{ map, reducers: 10_001 }, /"reducers" must be/],
  [{ map, reducers: '4' }, /not '4'/],
  [{ map, reducers: 0, reduce: map }, /"reduce" cannot be used with "reducers: 0"/],
  [{ map, reducers: 0, combine: map }, /"combine" cannot be used/],
  [{ map, reducers: 0, partition: 'range' }, /"partition" cannot be used/],
  [{ map, concurrency: 0 }, /"concurrency" must be a whole number from 1/],
  [{ map, groupBy: 1.5 }, /"groupBy" must be/],
  [{ map, order: 'desc' }, /"order" must be an array of 'asc' and 'desc'/],
  [{ map, order: ['descending'] }, /"order" must be/],
  [{ map, partition: 'sorted' }, /"partition" must be 'hash', 'range' or a function/],
  [{ map, backups: 'no' }, /"backups" must be true or false/],
  [{ map, async combine() {} }, /"combine" cannot be async/],
  [{ *map() {} }, /"map" cannot be a generator/],
  [{ map, input: 'xml' }, /in "input", .*xml/],
  [{ map, inputs: { a: { format: 'csv', delimeter: ';' } } }, /in "inputs.a", .*delimeter/],
  [{ map, output: { format: 'text', compression: 'zip' } }, /in "output", .*compression/],
  [{ map, input: 'csv', inputs: { a: 'csv' } }, /both "input" and "inputs"/],
  [{ map: { order: map }, inputs: { orders: 'csv' } }, /"map.order" names neither.*\n {2}Did you mean "orders"/],
  [{ map: { a: map }, inputs: { a: 'csv', b: 'csv' } }, /no map function reads the input "b"/],
  [{ map, repeat: { while: 'changed' } }, /"repeat.max" must be a whole number from 1 to 1,000, not undefined/],
  [{ map, repeat: { ...repeat, until: 'x' } }, /"repeat.until" is not a field/],
  [{ map, repeat, inputs: { a: 'csv', b: 'csv' } }, /no map function reads the step's own output/],
  [{ steps: [] }, /"steps" must be an array of 1 to 100 objects/],
  [{ steps: Array(101).fill({ map }) }, /"steps" must be/],
  [{ steps: [{ map }], map }, /"map" belongs in one of the "steps"/],
  [{ steps: [{ map, output: 'csv' }] }, /"steps\[0\].output" belongs on the job/],
  [{ steps: [{ map }, { map, reduc: map }] }, /"steps\[1\].reduc" is not a field/],
  [{ steps: Array(2).fill({ name: 'a', map }) }, /"steps\[1\].name" is "a", which already names/],
  [{ steps: [{ map: { later: map } }, { name: 'later', map }] }, /"steps\[0\].map.later" names neither/],
])('fault %# is refused by name: %p', (job, message) => {
  expect(refusal({ default: job })).toMatch(message);
});

test('a classic plugin is told which export it lacks', () => {
  expect(refusal({ map, Reduce: map })).toMatch(/no function "reduce" \(it exports map, Reduce\)/);
  expect(refusal({})).toMatch(/no function "map" \(it exports nothing\)/);
});

test('a classic plugin is one step with a task for each whole file', () => {
  expect(shapeOf(definitionOf({ map, reduce: map, reducers: 3 })).steps).toMatchObject([
    { filePerTask: true, reducers: 3, partition: 'hash', sources: [{ from: '', splittable: false }] },
  ]);
});

test("a step's own fields win over the job's", () => {
  const job = { reducers: 2, backups: false, steps: [{ map }, { map, reducers: 5, backups: true, partition: map }] };
  expect(shapeOf(definitionOf({ default: job })).steps).toMatchObject([
    { reducers: 2, backups: false },
    { reducers: 5, backups: true, partition: 'custom' },
  ]);
});

test('a last step that repeats is followed by one that writes a file for each of its own', () => {
  const job = { steps: [{ map }, { name: 'loop', map, repeat }] };
  expect(shapeOf(definitionOf({ default: job })).steps.slice(1)).toMatchObject([
    { repeat, sources: [{ from: 0, fedBack: true }] },
    { reducers: 0, filePerTask: true, sources: [{ from: 1, splittable: false }] },
  ]);
});
