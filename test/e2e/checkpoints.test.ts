import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, start, until } from '../support/mr.js';
import { standingCluster } from '../support/standing-cluster.js';
import { traced, traceOf } from '../support/traced-job.js';
import { jsonl, tracedPipeline } from '../support/traced-pipeline.js';

const pipeline = (ending: string) =>
  tracedPipeline(`export default read.jsonl().mapAsync(noted).extend({ at: (row) => new Date(row.n) })
    .checkpoint('dated').mapAsync(async (row) => (await visit('after ' + row.n), ${ending}))`);
const FILES = { 'in/a': jsonl({ n: 1 }), 'in/b': jsonl({ n: 2 }), 'p.mjs': pipeline('row.n') };
const ALL = ['after 1', 'after 2', 'in/a', 'in/b'];
const kept = (cwd: string) => readdirSync(join(cwd, '.millrace'), { recursive: true, encoding: 'utf8' });

test.each([
  ['run', 'sequential'],
  ['sequential', 'run'],
])('a checkpoint that mr %s stops at serves mr %s, with all its fields, whatever the code says', async (one, other) => {
  const cwd = folder(FILES);
  expect(await traced(cwd, `${one} p.mjs in --until dated`)).toMatchObject({
    mapped: ['in/a', 'in/b'],
    stdout: jsonl({ n: 1, at: new Date(1) }, { n: 2, at: new Date(2) }),
  });
  writeFileSync(join(cwd, 'p.mjs'), pipeline('row.at.getTime() * 10'));
  expect(await traced(cwd, `${other} p.mjs in`)).toMatchObject({
    mapped: ['after 1', 'after 2'],
    stdout: '10\n20\n',
    stderr: expect.stringContaining('using the checkpoint "dated", though the code has changed'),
  });
});

test('a checkpoint is made anew for other inputs or parameters, with --fresh, and if it is damaged', async () => {
  const cwd = folder(FILES);
  const visited = async (flags = '') => (await traced(cwd, `sequential p.mjs ${flags || 'in'}`)).mapped;
  await visited();
  expect(await visited('in --fresh')).toEqual(ALL);
  const [rows, ...replaced] = kept(cwd).filter((name) => /checkpoint.*-\d+-\d+$/.test(name));
  expect(replaced).toEqual([]);
  writeFileSync(join(cwd, '.millrace', rows), 'torn');
  expect(await visited()).toEqual(ALL);
  expect(await visited('in --param day=2')).toEqual(ALL);
  expect(await visited('in/b in/a')).toEqual(ALL);
  expect(await visited()).toEqual(['after 1', 'after 2']);
});

test('a job that is killed or fails after a checkpoint keeps both it and the later tasks', async () => {
  const cwd = folder(FILES);
  const run = 'run p.mjs in -o out --slots 1 --max-attempts 1 --split-size 1KiB';
  const killed = start(run.split(' '), { cwd, env: { TRACE: 'trace', HOLD: 'after 1' } });
  await until(() => traceOf(cwd).includes('after 1') && kept(cwd).some((name) => name.endsWith('manifest.json')));
  killed.kill('SIGKILL');
  await killed.exited;
  expect((await traced(cwd, 'sequential p.mjs in')).mapped).toEqual(['after 1', 'after 2']);

  const failed = await traced(cwd, run, { TRIP: 'after 2' });
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringContaining('resuming job') });
  expect(await traced(cwd, run)).toMatchObject({ code: 0, mapped: ['after 2'] });
});

test('under --incremental, a new file before a checkpoint is the only one read', async () => {
  const cwd = folder(FILES);
  await traced(cwd, 'sequential p.mjs in -o out --incremental');
  writeFileSync(join(cwd, 'in/c'), jsonl({ n: 3 }));
  expect((await traced(cwd, 'sequential p.mjs in -o out --incremental')).mapped).toEqual(['after 3', 'in/c']);
});

test('a cluster keeps a checkpoint, and uses it', async () => {
  const trace = folder();
  const cluster = await standingCluster(FILES, { env: { TRACE: join(trace, 'trace') } });
  cluster.addWorker(1);
  await cluster.mr('run', 'p.mjs', 'in', '--until', 'dated');
  expect((await cluster.mr('run', 'p.mjs', 'in')).stdout).toBe('1\n2\n');
  expect(traceOf(trace).sort()).toEqual(ALL);
});

test("--until gives the pairs of a job's step, and names the nearest if there is none", async () => {
  const cwd = folder({
    in: 'a\na\n',
    'job.mjs': `export default { steps: [
      { name: 'count', map: (line, { emit }) => emit(line, 1), combine: (a, b) => a + b },
      { name: 'later', map() { throw new Error('ran'); } },
    ] };`,
  });
  expect(await traced(cwd, 'run job.mjs in --until count')).toMatchObject({
    code: 0,
    stdout: jsonl({ key: 'a', value: 2 }),
  });
  expect(await traced(cwd, 'sequential job.mjs in --until cuont')).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/no step named "cuont"[^]*count/),
  });
});
