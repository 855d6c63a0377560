// The library, and the commands that call a cluster.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { endsCleanly } from '../support/leftovers.js';
import { folder, freeAddress, mr, resultFiles, ROOT, start, summaryOf, until } from '../support/mr.js';
import { PROJECT, PROJECT_RESULT } from '../support/project.js';

const WAITS = `
  import { writeFileSync } from 'node:fs';
  export default { map: (_, { params }) => new Promise(() => writeFileSync(params.flag ?? 'busy', '')) };`;

/** Runs a program that uses the library, which must end by itself, and returns the JSON that it printed. */
async function program(cwd: string, source: string) {
  const tmp = folder();
  const script = `import * as millrace from ${JSON.stringify(join(ROOT, 'dist/index.js'))};\n${source}`;
  const options = { cwd, env: { ...process.env, TMPDIR: tmp } };
  const { stdout, stderr } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '-e', script],
    options,
  );
  expect([stderr, readdirSync(tmp)]).toEqual(['', []]);
  return JSON.parse(stdout);
}

const FIRST_EXPORTS = 'MillraceError cancel defineJob defineStep logs run status submit watch'.split(' ');

async function startCluster() {
  const address = await freeAddress();
  await start(['coordinator', '--state', 'state', '--listen', address], { cwd: folder() }).says(/listening on/);
  start(['worker', '--coordinator', address, '--slots', '1'], { cwd: folder() });
  return address;
}

test('run resolves to the summary, and rejects with a failure that has a code', async () => {
  const cwd = folder(PROJECT);
  const seen = await program(
    folder(),
    `const job = { cwd: ${JSON.stringify(cwd)}, plugin: 'jobs/count.ts', inputs: ['in.txt'], output: 'out', slots: 1 };
    const codeOf = (error) => error instanceof millrace.MillraceError && error.failure.code;
    let printed = '', states = new Set();
    const failed = await millrace.run({ ...job, params: { failOn: 'the two' }, maxAttempts: 1 }).catch(codeOf);
    const refused = await millrace.run({ ...job, reducers: -1 }).catch(codeOf);
    const summary = await millrace.run({
      ...job,
      onOutput: (bytes) => (printed += bytes),
      onProgress: ({ state }) => states.add(state),
    });
    console.log(JSON.stringify({ failed, refused, summary, printed, states: [...states], exports: Object.keys(millrace) }));`,
  );
  expect(seen).toEqual({
    failed: 'plugin-error',
    refused: 'refused',
    summary: summaryOf(join(cwd, 'out')),
    printed: 'saw one two\nsaw the two\n',
    states: expect.arrayContaining(['running', 'succeeded']),
    exports: expect.arrayContaining(FIRST_EXPORTS),
  });
  expect(resultFiles(join(cwd, 'out'))).toEqual({ 'mr-out-0': PROJECT_RESULT });
});

test('run takes a plugin as a URL, and explains one that is not a path', async () => {
  const seen = await program(
    folder(PROJECT),
    `const job = { inputs: ['in.txt'], output: 'out', slots: 1 };
    const refusal = await millrace.run({ ...job, plugin: { map() {} } }).catch(({ failure }) => failure);
    const { counters } = await millrace.run({ ...job, plugin: new URL('jobs/count.ts', import.meta.url) });
    console.log(JSON.stringify({ refusal, counters }));`,
  );
  expect(seen).toMatchObject({
    refusal: { code: 'refused', message: expect.stringMatching(/plugin.*path/) },
    counters: { lines: 2 },
  });
});

test('the library submits, watches and cancels, on a worker that has never seen the plugin or its packages', async () => {
  const cwd = folder({ ...PROJECT, 'waits.mjs': WAITS });
  const seen = await program(
    cwd,
    `const cluster = { coordinator: '${await startCluster()}' };
    const id = await millrace.submit({ ...cluster, plugin: 'jobs/count.ts', inputs: ['in.txt'], output: 'out' });
    let last;
    for await (last of millrace.watch(id, cluster));
    const waits = await millrace.submit({ ...cluster, plugin: 'waits.mjs', inputs: ['in.txt'], output: 'never' });
    await millrace.cancel(waits, cluster);
    console.log(JSON.stringify([last, await millrace.logs(id, cluster), await millrace.status(waits, cluster)]));`,
  );
  expect(seen).toMatchObject([
    { state: 'succeeded', counters: { lines: 2 }, summary: summaryOf(join(cwd, 'out')) },
    [{ task: 'map 0', text: 'saw one two\nsaw the two\n' }],
    { state: 'cancelled' },
  ]);
  expect(resultFiles(join(cwd, 'out'))).toEqual({ 'mr-out-0': PROJECT_RESULT });
});

test("mr run on a cluster shows the user's lines, Ctrl-C cancels, and mr status and mr logs tell of it", async () => {
  const cwd = folder({ ...PROJECT, 'waits.mjs': WAITS });
  const options = { cwd, env: { MR_COORDINATOR: await startCluster() } };

  const failed = await mr(
    'run jobs/count.ts in.txt -o out --max-attempts 1 --param'.split(' ').concat('failOn=the two'),
    options,
  );
  expect(failed).toMatchObject({ code: 1, stderr: expect.stringMatching(/saw one two.*\(jobs\/count\.ts:11:43\)/s) });
  const [, id] = /submitted job (\S+)/.exec(failed.stderr)!;

  const waiting = start(['run', 'waits.mjs', 'in.txt', '--param', `flag=${cwd}/busy`], options);
  await until(() => existsSync(join(cwd, 'busy')));
  waiting.kill('SIGINT');
  expect(await endsCleanly(waiting)).toMatchObject({ code: 130 });

  const [jobs, tasks, logs, unknown] = await Promise.all(
    [['status'], ['status', id], ['logs', id], ['cancel', 'nobody']].map((args) => mr(args, options)),
  );
  expect(jobs.stdout).toMatch(/^JOB .*\n\S+ +waits +cancelled .*\n\S+ +count +failed +map 0\/1 /);
  expect(jobs.stderr).toMatch(/^1 worker with \d slots?\n$/);
  expect(tasks.stdout).toMatch(/error: map failed on in\.txt, line 2.* map 0 .* in\.txt\n/s);
  expect(logs.stdout).toMatch(/^--- map 0, attempt #1 on \S+\nsaw one two\nsaw the two\n$/);
  expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining('nobody') });
});

test('a coordinator ships its --plugin, and with --stay answers after its worker has gone', async () => {
  const cwd = folder(PROJECT);
  const env = { MR_COORDINATOR: await freeAddress() };
  const args = ['coordinator', 'in.txt', '--plugin', 'jobs/count.ts', '-o', 'out', '-r', '1', '--stay'];
  const coordinator = start([...args, '--listen', env.MR_COORDINATOR], { cwd });
  expect(await mr(['worker', '--slots', '1'], { cwd: folder(), env })).toMatchObject({ code: 0 });
  await coordinator.says(/staying up/);
  expect(readdirSync(join(cwd, 'out'))).toEqual(['_SUCCESS', 'mr-out-0']);
  expect(resultFiles(join(cwd, 'out'))).toEqual({ 'mr-out-0': PROJECT_RESULT });

  const { jobs } = JSON.parse((await mr(['status', '--json'], { cwd, env })).stdout);
  expect(jobs).toMatchObject([{ state: 'succeeded', counters: { lines: 2 } }]);
  coordinator.kill('SIGTERM');
  expect(await endsCleanly(coordinator)).toMatchObject({ code: 0 });
});

test('a job on a cluster with no workers says why it waits', async () => {
  const cwd = folder({ 'in.txt': 'a\n' });
  const env = { MR_COORDINATOR: await freeAddress() };
  await start(['coordinator', '--state', 'state', '--listen', env.MR_COORDINATOR], { cwd }).says(/listening/);
  const client = start(['run', 'wc', 'in.txt'], { cwd, env });
  await client.says(/no worker is connected/);
  start(['worker', '--slots', '1'], { cwd, env });
  expect(await client.exited).toMatchObject({ code: 0, stdout: 'a 1\n' });
});
