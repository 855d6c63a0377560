import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { folder, mr, ROOT, start, summaryOf, until } from '../support/mr.js';
import { jsonl, plugin, rowsIn, runPipeline } from '../support/pipelines.js';

const VISITS = Array.from({ length: 600 }, (_, id) => ({ id, user: `u${id % 7}`, ms: (id * 37) % 101 }));
const FILES = { 'visits.jsonl': jsonl(VISITS), 'users.csv': 'user,name\nu1,One\nu2,Two\n' };

describe('an error', () => {
  const files = { 'in.jsonl': '{"a":{"b":1}}\n{}\n{"a":{"b":3}}\n' };
  const body = `const rows = read.jsonl<any>('in.jsonl');
    export default outputs({
      all: rows.aggregate({ rows: count() }),
      some: rows.map((row) => ({ b: row.a.b })),
    });`;

  test("names the operator's line and the record's, and has no frame of ours", async () => {
    const { code, stderr, out } = await runPipeline(body, files, '--max-attempts', '1');
    const error = stderr.slice(stderr.indexOf('error:'));
    expect(error).toMatch(/^error: map at job.ts:5 failed on in.jsonl, line 2.*\n +TypeError: Cannot read/);
    expect(error.match(/^ +at .*/gm)).toEqual([expect.stringContaining('job.ts:5:')]);
    expect([code, existsSync(out)]).toEqual([1, false]);
  });

  test('skips the row in its own branch alone, under --max-bad-records', async () => {
    const { out } = await runPipeline(body, files, '--max-bad-records', '1');
    expect([rowsIn(join(out, 'all')), rowsIn(join(out, 'some'))]).toEqual([[{ rows: 3 }], [{ b: 1 }, { b: 3 }]]);
    const {
      count,
      files: [saved],
    } = summaryOf(out).badRecords;
    expect([count, readFileSync(join(out, saved.name), 'utf8')]).toEqual([1, expect.stringContaining('"line":2')]);
  });

  test.each([
    [
      'a promise from map',
      `from([1]).map((row) => Promise.resolve(row))`,
      /map at job.ts:2 returned a promise[^]*mapAsync/,
    ],
    ['an async selector', `from([{ a: 1 }]).aggregate({ n: count().where(async (row) => row.a > 1) })`, /mapAsync/],
    [
      'a sum of text',
      `read.csv('users.csv').aggregate({ n: sum('name') })`,
      /field "name"[^]*types: { name: 'number' }/,
    ],
    [
      'keys of different types',
      `from([{ user: 1 }]).join(read.csv('users.csv'), { on: 'user' })`,
      /numbers[^]*strings/,
    ],
    [
      'a name on both sides',
      `from([{ user: 'u1', name: 'x' }]).join(read.csv('users.csv'), { on: 'user' })`,
      /both sides .* "name"[^]*prefix/,
    ],
    ['a graph that differs', `() => from([{ a: 1 }]).limit(Math.floor(performance.now() * 1000))`, /another pipeline/],
  ])('explains %s', async (_, dataset, message) => {
    const { code, stderr } = await runPipeline(`export default ${dataset};`, FILES);
    expect(stderr).toMatch(message);
    expect(code).not.toBe(0);
  });
});

const REPORT = `
  export default ({ params }) => {
    const visits = read.jsonl(input('visits')).filter((visit, { count }) => (count('seen'), visit.ms >= +params.least));
    return outputs({
      users: visits.join(read.csv(input('users')), { on: 'user', how: 'left' }).groupBy('name')
        .aggregate({ hits: count(), p50: quantile('ms', 0.5), ids: countDistinct('id') }).write.parquet(),
      slow: visits.sortBy(desc('ms'), 'id').write.csv({ partitionBy: 'user' }),
      some: visits.sample(0.1).select('id'),
    });
  };`;
const REPORT_ARGS = '--input visits=visits.jsonl --input users=users.csv --param least=10 --split-size 8KiB'.split(' ');

test('mr sequential gives the bytes of mr run, and the summary has the rows of each operator', async () => {
  const { cwd, out, stderr } = await runPipeline(REPORT, FILES, ...REPORT_ARGS);
  await mr(['sequential', 'job.ts', ...REPORT_ARGS, '-o', 'alone'], { cwd });
  const { outputs, counters, steps } = summaryOf(out);
  expect(summaryOf(join(cwd, 'alone'))).toMatchObject({ outputs, counters: { seen: 600 } });
  expect(counters).toEqual({ seen: 600 });
  const rowsOut = VISITS.filter(({ ms }) => ms >= 10).length;
  expect(steps.flatMap(({ operators }) => operators)).toContainEqual({
    name: 'filter',
    at: 'job.ts:4',
    rowsIn: 600,
    rowsOut,
  });
  expect(stderr).toMatch(new RegExp(`filter +600 in +${rowsOut} out +job.ts:4`));
});

test('a sample is the same however the input is cut, and --sample reads only the first records', async () => {
  const body = `export default read.jsonl().sample(0.25, 3).select('id');`;
  const [whole, cut, first] = await Promise.all(
    [[], ['--split-size', '1KiB'], ['--sample', '40']].map(async (flags) =>
      rowsIn((await runPipeline(body, FILES, 'visits.jsonl', ...flags)).out),
    ),
  );
  expect(cut).toEqual(whole);
  expect(Math.abs(whole.length - 150)).toBeLessThan(40);
  expect(first).toEqual(whole.filter(({ id }) => id < 40));
});

test('a limit stops reading', async () => {
  const { out } = await runPipeline(
    `export default source({ splits: () => [0, 1], *read(split) { for (let n = 0; ; n++) yield { split, n }; } })
       .filter(({ n }) => n % 2 === 1).limit(2);`,
  );
  expect(rowsIn(out)).toEqual([
    { split: 0, n: 1 },
    { split: 0, n: 3 },
  ]);
});

test('a hot key is spread over the tasks of a join, and neither side need fit in memory', async () => {
  const { out } = await runPipeline(
    `const side = (rows, name) => source({
       splits: () => [0, 1, 2, 3],
       *read(split) { for (let n = split; n < rows; n += 4) yield { key: name === 'a' && n % 10 > 0 ? 1 : n, [name]: String(n).padEnd(200) }; },
     });
     export default side(100_000, 'a').join(side(20_000, 'b'), { on: 'key' })
       .aggregate({ rows: count(), bytes: sum((row) => row.a.length + row.b.length) });`,
    {},
    ...['--memory', '1MiB'],
  );
  expect(rowsIn(out)).toEqual([{ rows: 92_000, bytes: 92_000 * 400 }]);
  const pairing = summaryOf(out).steps.find(({ name, reducers }) => name.startsWith('join') && reducers > 0);
  expect(pairing.reducers).toBeGreaterThan(2);
  expect(pairing.skew).toBeLessThan(2);
});

test('a killed pipeline goes on from its finished stages, with the same now', async () => {
  const cwd = folder({
    ...FILES,
    'job.ts': plugin(`
      import { appendFileSync, existsSync, writeFileSync } from 'node:fs';
      export default ({ now }) => read.jsonl('visits.jsonl')
        .filter(({ id }) => (id === 0 && appendFileSync('reads', now.toISOString() + '\\n'), true))
        .groupBy('user').aggregate({ hits: count() })
        .mapAsync(async (row) => {
          writeFileSync('waiting', '');
          while (!existsSync('open')) await new Promise((resolve) => setTimeout(resolve, 20));
          return { ...row, now };
        })
        .sortBy('user').limit(1);`),
  });
  const env = { TMPDIR: folder() };
  const killed = start(['run', 'job.ts', '-o', 'out'], { cwd, env });
  await until(() => existsSync(join(cwd, 'waiting')));
  killed.kill('SIGKILL');
  await killed.exited;
  writeFileSync(join(cwd, 'open'), '');
  expect(await mr(['run', 'job.ts', '-o', 'out'], { cwd, env })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/resum/i),
  });
  const [now, ...others] = readFileSync(join(cwd, 'reads'), 'utf8').trim().split('\n');
  expect([rowsIn(join(cwd, 'out')), others]).toEqual([[{ user: 'u0', hits: 86, now }], []]);
});

test('a script exports its pipeline, and takes its rows with their types', () => {
  const cwd = folder({
    ...FILES,
    'script.mjs': `
      import { count, from, isTask, read, rows } from 'millrace';
      const visits = read.jsonl('visits.jsonl').groupBy('user').aggregate({ hits: count() }).sortBy('user').limit(1)
        .extend({ at: () => new Date(0), big: () => 2n ** 70n, set: () => new Set([1]) });
      export default visits;
      if (!isTask) {
        for await (const row of rows({ plugin: import.meta.url })) console.log(row);
        console.log((await visits.collect())[0]);
      }`,
  });
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/millrace'));
  const { stdout, stderr } = spawnSync(process.execPath, ['script.mjs'], { cwd, encoding: 'utf8' });
  const row = "{ user: 'u0', hits: 86, at: 1970-01-01T00:00:00.000Z, big: 1180591620717411303424n, set: Set(1) { 1 } }";
  expect({ stdout: stdout.replace(/\s+/g, ' '), stderr }).toEqual({ stdout: `${row} ${row} `, stderr: '' });
  expect(readdirSync(cwd).sort()).toEqual(['node_modules', 'script.mjs', 'users.csv', 'visits.jsonl']);
});

test('mr explain says which fields a job reads, or why it reads all', async () => {
  const job = (map) => `export default { input: 'jsonl', map: ${map}, combine: (a, b) => a + b };`;
  const cwd = folder({
    ...FILES,
    'some.mjs': job('(visit, { emit }) => emit(visit.user, visit.ms)'),
    'all.mjs': job('(visit, { emit }) => emit(JSON.stringify(visit), 1)'),
  });
  const [some, all] = await Promise.all(
    ['some.mjs', 'all.mjs'].map((file) => mr(['explain', file, 'visits.jsonl'], { cwd })),
  );
  expect(some.stdout).toContain('fields: user, ms\n');
  expect(all.stdout).toMatch(/fields: all fields, because .*JSON.stringify/);
});

describe('a slip that is no error', () => {
  test.each([
    [`read.csv('users.csv').groupBy('Name').aggregate({ n: count() })`, /no row in the aggregate at job.ts:2 .*"Name"/],
    [`read.jsonl('visits.jsonl').aggregate({ n: sum('mss') })`, /no row in the aggregate .* the field "mss"/],
    [`read.jsonl('visits.jsonl').sortBy('mss')`, /no row in the sortBy .* the field "mss"/],
    [
      `read.jsonl('visits.jsonl').join(read.csv('users.csv'), { on: { left: 'user', right: 'usr' }, prefix: 'u' })`,
      /no row of the right side in the join .* the field "usr"/,
    ],
  ])('%s is warned of', async (pipeline, warning) => {
    const { code, stderr, out } = await runPipeline(`export default ${pipeline};`, FILES);
    expect([code, stderr]).toEqual([0, expect.stringMatching(warning)]);
    expect(summaryOf(out).warnings).toEqual([expect.stringMatching(warning)]);
  });

  test('a field is not warned of if one task has it, or if it is null', async () => {
    const files = { 'a.jsonl': '{"none":null}\n', 'b.jsonl': '{"some":1,"none":null}\n' };
    const body = `export default read.jsonl('a.jsonl').union(read.jsonl('b.jsonl')).groupBy('some', 'none').aggregate({ n: count() });`;
    const { out } = await runPipeline(body, files);
    expect([rowsIn(out).length, summaryOf(out).warnings]).toEqual([2, undefined]);
  });

  test('JSON that is read as CSV is warned of', async () => {
    const { stderr } = await runPipeline(`export default read.csv('visits.jsonl').limit(0);`, FILES);
    expect(stderr).toContain('is given visits.jsonl. Did you mean read.jsonl?');
  });
});

test('with no -o, each output is printed as text under its name', async () => {
  const body = `const users = read.csv('users.csv', { format: 'csv' });
    export default outputs({ a: users.write.parquet(), b: users.write.csv({ compression: 'gzip' }), c: users.write.csv() });`;
  const cwd = folder({ ...FILES, 'job.ts': plugin(body) });
  const csv = 'user,name\nu1,One\n';
  expect((await mr(['run', 'job.ts', '--sample', '1'], { cwd })).stdout).toBe(
    `==> a <==\n{"user":"u1","name":"One"}\n\n==> b <==\n${csv}\n==> c <==\n${csv}`,
  );
});
