import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, resultLines, summaryOf } from '../support/mr.js';
import { standingCluster } from '../support/standing-cluster.js';
import { traced, traceOf } from '../support/traced-job.js';
import { jsonl, tracedPipeline } from '../support/traced-pipeline.js';

const FLAGS = 'p.mjs -o out --incremental';
const SHOP = {
  'sales/b': jsonl({ shop: 1, paid: 2 }),
  'sales/d': jsonl({ shop: 2, paid: 3 }),
  shops: jsonl({ shop: 1, town: 'Ely' }, { shop: 2, town: 'Rye' }),
  'p.mjs': tracedPipeline(`export default read.jsonl('sales').mapAsync(noted)
    .join(read.jsonl('shops').mapAsync(noted), { on: 'shop' })
    .groupBy('town').aggregate({ paid: sum('paid') }).sortBy('town')`),
};
const rowsIn = (cwd: string) => resultLines(join(cwd, 'out')).map((line) => Object.values(JSON.parse(line)).join(' '));

test('through a join and an aggregate, a change to either side reads that file alone, in either engine', async () => {
  const cwd = folder(SHOP);
  await traced(cwd, `run ${FLAGS}`);
  // This side is now the larger.
  writeFileSync(join(cwd, 'sales/a'), jsonl({ shop: 2, paid: 4, note: 'long '.repeat(99) }));
  expect((await traced(cwd, `sequential ${FLAGS}`)).mapped).toEqual(['sales/a']);
  expect(rowsIn(cwd)).toEqual(['Ely 2', 'Rye 7']);

  writeFileSync(join(cwd, 'shops'), jsonl({ shop: 2, town: 'Wye' }));
  expect((await traced(cwd, `run ${FLAGS}`)).mapped).toEqual(['shops']);
  expect(rowsIn(cwd)).toEqual(['Wye 7']);
});

test("a cluster's tasks are reused by workers that did not run them", async () => {
  const trace = folder();
  const cluster = await standingCluster(SHOP, { env: { TRACE: join(trace, 'trace') } });
  const first = cluster.addWorker(1);
  await cluster.mr('run', ...FLAGS.split(' '));
  first.kill('SIGTERM');
  await first.exited;
  cluster.addWorker(1);
  rmSync(join(cluster.cwd, 'sales/b'));
  await cluster.mr('run', ...FLAGS.split(' '));
  expect(traceOf(trace).sort()).toEqual(['sales/b', 'sales/d', 'shops', 'shops']);
  expect(rowsIn(cluster.cwd)).toEqual(['Rye 3']);
});

test('a reduce task whose partitions gain nothing is reused', async () => {
  const cwd = folder({
    'in/a': jsonl({ day: 'monday' }),
    'p.mjs': tracedPipeline(`export default read.jsonl('in').groupBy('day').aggregate({ rows: count() })
      .mapAsync(async (row) => (await visit(row.day), row))`),
  });
  const run = `sequential ${FLAGS} --split-size 20`;
  await traced(cwd, run);
  writeFileSync(join(cwd, 'in/b'), jsonl({ day: 'tuesday' }));
  expect((await traced(cwd, run)).mapped).toEqual(['tuesday']);
  expect(rowsIn(cwd).sort()).toEqual(['monday 1', 'tuesday 1']);
});

test('a split is read again unless it states the same version, and write.to always runs', async () => {
  const splits = (version: number) => JSON.stringify([{ id: 'a', version: 1 }, { id: 'b', version }, { id: 'c' }]);
  const cwd = folder({
    splits: splits(1),
    'p.mjs': tracedPipeline(`export default source({
        splits: () => JSON.parse(readFileSync('splits')),
        read: async ({ id, version = '' }) => (await visit(id), [id + version]),
      }).write.to({ write: async (rows) => (await visit('write'), [...rows]), commit: (tokens) => visit('commit ' + tokens) })`),
  });
  await traced(cwd, `run ${FLAGS}`);
  writeFileSync(join(cwd, 'splits'), splits(2));
  const { mapped } = await traced(cwd, `run ${FLAGS}`);
  expect(mapped).toEqual(['b', 'c', 'commit a1,b2,c', 'write', 'write', 'write']);
});

test.each([
  ['while it is built', '({ now }) => from([1]).map(() => +now)', 'reads now, so --incremental can reuse no task'],
  ['in a function', '(given) => from([1]).map(() => +given.now)', ''],
])('a pipeline that reads now %s gets the time of each run', async (_, pipeline, warning) => {
  const cwd = folder({ 'p.mjs': tracedPipeline(`export default ${pipeline}`) });
  await traced(cwd, `sequential ${FLAGS}`);
  const before = Date.now();
  expect((await traced(cwd, `run ${FLAGS}`)).stderr).toContain(warning);
  expect(Number(resultLines(join(cwd, 'out')))).toBeGreaterThanOrEqual(before);
  expect(summaryOf(join(cwd, 'out')).reusedTasks).toBe(0);
});
