// A job runs on what it was given, whatever happens to the originals or to its copies.
import { existsSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, mr, resultLines, start, until } from '../support/mr.js';
import { GATE, standingCluster } from '../support/standing-cluster.js';

const INPUTS = { 'in/1': 'a', 'in/2': 'b', 'in/3': 'c' };
const ONE_BY_ONE = ['in', '-o', 'out', '--split-size', '1', '--slots', '1'];
const job = (imports: string, body: string) => `${GATE} import fs from 'node:fs'; ${imports}
  export default { reducers: 0, async map(line, { write, files, params }) { ${body} } };`;
const HOLD_AT_B = `if (line === 'b') { fs.writeFileSync('held', ''); await gate('go'); }`;

async function heldRun(files: Record<string, string>, ...flags: string[]) {
  const cwd = folder({ ...INPUTS, ...files });
  const [args, options] = [['run', 'job.mjs', ...ONE_BY_ONE, ...flags], { cwd, env: { GATES: cwd, TMPDIR: folder() } }];
  const running = start(args, options);
  await until(() => existsSync(join(cwd, 'held')));
  const write = (name: string, text = '') => writeFileSync(join(cwd, name), text);
  return { cwd, running, write, again: () => mr(args, options), result: () => resultLines(join(cwd, 'out')) };
}

const PACKAGES = {
  'node_modules/outer/index.js': `exports.version = require('inner');`,
  'node_modules/inner/index.js': `module.exports = 'old';`,
};

test('a job that resumes after an indirect package was upgraded starts afresh', async () => {
  const run = await heldRun({
    ...PACKAGES,
    'job.mjs': job(`import { version } from 'outer';`, `${HOLD_AT_B} write(version);`),
  });
  run.running.kill('SIGKILL');
  await run.running.exited;
  run.write('node_modules/inner/index.js', `module.exports = 'new';`);
  run.write('go');
  expect((await run.again()).stderr).toContain('starting afresh: the plugin changed');
  expect(run.result()).toEqual(['new', 'new', 'new']);
});

test('a package that is upgraded in mid-job does not reach a process that starts later', async () => {
  const dieOnce = `if (line === 'b' && version === 'old') process.exit(1);`;
  const run = await heldRun({
    ...PACKAGES,
    'job.mjs': job(`import { version } from 'outer';`, `${HOLD_AT_B} ${dieOnce} write(version);`),
  });
  run.write('node_modules/inner/index.js', `module.exports = 'newer';`);
  run.write('go');
  expect(await run.running.exited).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/inner.index\.js, which the plugin loads, changed while the job was running/),
  });
});

test('a side file that is edited during a run reaches every task as it was', async () => {
  const body = `${HOLD_AT_B} write(fs.readFileSync(files.a, 'utf8'));`;
  const run = await heldRun({ 'a.txt': 'old', 'job.mjs': job('', body) }, '--file', 'a=a.txt');
  run.write('a.txt', 'new');
  run.write('go');
  expect((await run.running.exited).code).toBe(0);
  expect(run.result()).toEqual(['old', 'old', 'old']);
});

const SCRIBBLES = job('', `write(fs.readFileSync(files.a, 'utf8').slice(0, 3)); fs.writeFileSync(files.a, 'new');`);

test('a side file that is too large to copy for each process must not be written to', async () => {
  const cwd = folder({ ...INPUTS, 'a.txt': 'old', 'job.mjs': SCRIBBLES });
  truncateSync(join(cwd, 'a.txt'), 65 * 2 ** 20);
  expect(await mr(['run', 'job.mjs', ...ONE_BY_ONE, '--file', 'a=a.txt'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/the side file a was changed.*task\.scratch/s),
  });
});

test("on a cluster, no task sees another's write to a side file, and a worker fetches again what was removed", async () => {
  const cluster = await standingCluster({ ...INPUTS, 'a.txt': 'old', 'job.mjs': SCRIBBLES });
  const worker = cluster.addWorker(1);
  const run = async (output: string) => {
    const { code, stderr } = await cluster.mr(
      'run',
      'job.mjs',
      'in',
      '--split-size',
      '1',
      '--file',
      'a=a.txt',
      '-o',
      output,
    );
    expect({ code, stderr }).toMatchObject({ code: 0 });
    expect(resultLines(join(cluster.cwd, output))).toEqual(['old', 'old', 'old']);
  };
  await run('first');
  await run('second');
  for (const name of readdirSync(worker.tmp)) rmSync(join(worker.tmp, name), { recursive: true, maxRetries: 5 });
  await run('third');
});

test.each([
  ['a timer of its own', `sleep(1000, 0, { signal: AbortSignal.abort() }); await sleep(20);`, 1],
  ['an error of that name', `Promise.reject(new DOMException('lost', 'AbortError'));`, 1],
  ["the attempt's end", `sleep(60_000, 0, { signal });`, 0],
  [
    "a library's answer to the attempt's end",
    `new Promise((_, no) => signal.addEventListener('abort', () => no(new DOMException('', 'AbortError'))));`,
    0,
  ],
])('an unhandled AbortError from %s', async (_, body, code) => {
  const source = `import { setTimeout as sleep } from 'node:timers/promises';
    export default { reducers: 0, async map(line, { signal }) { ${body} } };`;
  const cwd = folder({ ...INPUTS, 'job.mjs': source });
  for (const args of [['run', '--slots', '1', '--max-attempts', '1'], ['sequential']]) {
    const result = await mr([...args, 'job.mjs', 'in', '--split-size', '1'], { cwd });
    expect(result).toMatchObject({ code });
    expect(/unhandled.*AbortError/s.test(result.stderr)).toBe(code === 1);
  }
});
