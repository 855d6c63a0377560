// The optimiser's rules, as the plans that they leave.
import { count, desc, from, outputs, read, sum } from 'millrace';
import { explainPipeline } from '../../../services/pipeline/explain.js';
import { BuiltPipeline } from '../../../services/pipeline/describe.js';
import { planPipeline } from '../../../services/pipeline/planner/plan-pipeline.js';
import { DEFAULT_SETTINGS } from '../../../services/lib/job/spec.js';

const SIZES = { visits: 1e9, users: 1e6 };
const [visits, users] = [read.jsonl('visits'), read.jsonl('users')];

async function planOf(pipeline, settings = {}) {
  const description = await (await BuiltPipeline.of(pipeline, { params: {}, files: {}, now: 0 })).describe();
  const inputs = new Map(
    description.operators.flatMap(({ operation }, id) => {
      const name = operation.kind === 'read' && operation.from.paths[0];
      return name ? [[id, { name, bytes: SIZES[name] }]] : [];
    }),
  );
  const shape = planPipeline(description, { inputs, checkpoints: new Map() }, { ...DEFAULT_SETTINGS, ...settings });
  const lines = explainPipeline(shape, inputs).map(({ inputs: [input], after, operators }, place) => {
    const steps = operators.map(
      ({ name, note, startsBranch }) => `${startsBranch ? '+' : '>'} ${name}${note ? ` (${note})` : ''}`,
    );
    const source = input ? `${input.name} [${input.fields.replace(/ in \S+ at .*/, '')}]` : after.join();
    return `${place + 1}: ${source} ${steps.join(' ')}`;
  });
  return `\n${lines.join('\n')}\n`;
}

test('row operators fuse, and an aggregate is folded before the shuffle', async () => {
  const hits = visits
    .filter((visit) => visit.status < 500)
    .extend({ host: (visit) => visit.url.host, unused: (visit) => visit.agent })
    .groupBy('host')
    .aggregate({ ms: sum('ms') });
  expect(await planOf(hits)).toMatchInlineSnapshot(`
   "
   1: visits [status, ms, url.host] > read.jsonl (tests status before it reads the rest of a row) > filter > extend > aggregate (folds the rows of each task, and shuffles the states)
   2: 1 > aggregate (merges the states) > write.jsonl
   "
  `);
});

test('branches of one source share its scan', async () => {
  const both = outputs({ all: visits.aggregate({ rows: count() }), paths: visits.select('path') });
  expect(await planOf(both)).toMatchInlineSnapshot(`
   "
   1: visits [path] > read.jsonl + aggregate (folds the rows of each task, and shuffles the states) + select > write.jsonl
   2: 1 > aggregate (merges the states) > write.jsonl
   "
  `);
});

test('a limit after a sort keeps only the best rows of each task', async () => {
  expect(await planOf(visits.sortBy(desc('ms')).limit(3).select('path'))).toMatchInlineSnapshot(`
   "
   1: visits [ms, path] > read.jsonl > sortBy and limit (keeps 3 rows for each task, and shuffles path)
   2: 1 > sortBy and limit (merges the rows) > select > write.jsonl
   "
  `);
});

test('a limit moves before the calls that it saves, unless a row may be skipped', async () => {
  const some = visits.mapAsync(async (visit) => visit.path).limit(3);
  expect(await planOf(some)).toMatchInlineSnapshot(`
   "
   1: visits [path] > read.jsonl > limit (stops reading after 3 rows) > mapAsync > write.jsonl
   "
  `);
  expect(await planOf(some, { maxBadRecords: 1 })).toMatchInlineSnapshot(`
   "
   1: visits [path] > read.jsonl > mapAsync > limit (keeps 3 rows for each task, and shuffles all fields)
   2: 1 > limit (merges the rows) > write.jsonl
   "
  `);
});

test('the side that seems smaller is measured first, whichever it is', async () => {
  expect(await planOf(users.join(visits, { on: 'user' }).select('name'))).toMatchInlineSnapshot(`
   "
   1: users [user, name] > read.jsonl > join (stores this side)
   2: visits [user, name] > read.jsonl > join (looks up a broadcast of stage 1, or shuffles if that is over 25.6 MiB) > select > write.jsonl
   "
  `);
});

test('a side that must be kept whole sifts the other by its keys', async () => {
  expect(await planOf(users.join(visits, { on: 'user', how: 'anti' }).select('name'))).toMatchInlineSnapshot(`
   "
   1: users [user, name] > read.jsonl > anti join (stores this side)
   2: visits [user] > read.jsonl > anti join (drops rows whose key is not among those of stage 1) > anti join (stores this side)
   3: 1 > anti join (reads the stored rows) > anti join (looks up a broadcast of stage 2, or shuffles if that is over 25.6 MiB) > select > write.jsonl
   "
  `);
});

test('a table that is joined to its own aggregate is read twice, and not stored', async () => {
  const totals = visits.groupBy('user').aggregate({ total: sum('ms') });
  expect(await planOf(visits.join(totals, { on: 'user' }).select('total'))).toMatchInlineSnapshot(`
   "
   1: visits [user, ms] > read.jsonl > aggregate (folds the rows of each task, and shuffles the states)
   2: 1 > aggregate (merges the states) > join (stores this side)
   3: visits [user, total] > read.jsonl > join (looks up a broadcast of stage 2, or shuffles if that is over 25.6 MiB) > select > write.jsonl
   "
  `);
});

test.each([
  ['unknown code', (visit) => Math.hypot(...Object.values(visit))],
  ['a computed name', (visit) => visit[process.title]],
  ['a rest pattern', ({ path, ...rest }) => [path, rest]],
  ['a method', (visit) => visit.toString()],
])('a row that meets %s keeps all its fields', async (_, convert) => {
  expect(await planOf(visits.map(convert).union(from([1])))).toMatch(/visits \[all fields, because /);
});
