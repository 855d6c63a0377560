// The main stories, on Windows' Node under Wine.
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gatedJob, INPUTS, RESULT } from '../support/gated-job.js';
import { folder, freeAddress, resultLines, until } from '../support/mr.js';
import { PROJECT, PROJECT_RESULT } from '../support/project.js';
import { installOnWindows, windowsPath } from '../support/wine.js';

let windows, firstStart;
beforeAll(async () => {
  windows = await installOnWindows();
  // This builds dist/ for the other tests too.
  firstStart = await windows.npm('start');
}, 300_000);
afterAll(() => windows?.remove());

const allEnded = () =>
  until(
    () => windows.nodes().length === 0,
    () => `the end of ${windows.nodes()}`,
  );
const expectSuccess = ({ code, stderr }) => expect(code === 0 ? '' : `exit ${code}\n${stderr}`).toBe('');

test('npm start builds the project, and counts words', async () => {
  expectSuccess(firstStart);
  expect(firstStart.stdout).toMatch(/^the \d+$/m);
  await allEnded();
});

test('a TypeScript job with packages replaces its earlier result, and reads globs with backslashes', async () => {
  const cwd = folder({ ...PROJECT, 'logs/a/1.txt': 'one\r\n', 'logs/b/2.txt': 'one', 'logs/b/3.log': 'no' });
  expectSuccess(await windows.mr(['run', 'jobs\\count.ts', 'in.txt', '-o', 'results\\out'], cwd));
  expect(readFileSync(join(cwd, 'results/out/mr-out-0'), 'utf8')).toBe(PROJECT_RESULT);
  const globs = ['logs\\a\\*.txt', `${windowsPath(cwd)}\\logs\\**\\2.*`];
  expectSuccess(await windows.mr(['run', 'jobs\\count.ts', ...globs, '-o', 'results\\out', '--overwrite'], cwd));
  expect(resultLines(join(cwd, 'results/out'))).toEqual(['ONE 20']);
  expect((await windows.mr(['run', 'wc', 'results\\out'], cwd)).stdout).toBe('ONE 1\n');
  await allEnded();
});

test("a plugin's error names its line, and what it spawned ends with it", async () => {
  const cwd = folder({
    'in.txt': 'a\n',
    'job.mjs': `import { spawn } from 'node:child_process';
      export default { async map() {
        await new Promise((resolve) => spawn(process.execPath, ['-e', 'console.log(1); setInterval(() => {}, 1000)']).stdout.on('data', resolve));
        throw new Error('no luck');
      } };`,
  });
  expect(await windows.mr(['run', 'job.mjs', 'in.txt', '--max-attempts', '1'], cwd)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Error: no luck\n +at .*job\.mjs:4:\d+\)?\n/),
  });
  await allEnded();
});

test('after a kill, the runners end, the same command resumes, and no scratch file is left', async () => {
  const job = gatedJob('c');
  const scratch = folder();
  const args = ['run', 'job.mjs', ...INPUTS, '-o', 'out', '--slots', '1', '-r', '3', '--scratch', windowsPath(scratch)];
  const first = windows.start(args, job.cwd);
  await job.held();
  first.kill();
  await allEnded();
  job.letGo();
  expect(await windows.start(args, job.cwd).exited).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('resuming'),
  });
  expect(job.calls().sort()).toEqual(['a', 'b', 'c', 'c', ...INPUTS]);
  expect(resultLines(job.out).sort()).toEqual(RESULT);
  expect([readdirSync(scratch), existsSync(join(job.out, '.mr-staging'))]).toEqual([[], false]);
});

test('a result that another program holds open is replaced once that lets go', async () => {
  const cwd = folder({ 'a.txt': 'old', 'b.txt': 'new' });
  expectSuccess(await windows.mr(['run', 'wc', 'a.txt', '-o', 'out'], cwd));
  // libuv's flag for a handle that shares nothing, as a spreadsheet's does. It is held until the next job has its result.
  const holds = `const fs = require('fs'); fs.openSync('out/mr-out-0', 0x10000000); console.error('holding');
    setInterval(() => fs.existsSync('out/_SUCCESS') || setTimeout(process.exit, 500), 20);`;
  const holder = windows.startNode(['-e', holds], cwd);
  await holder.says(/holding/);
  expectSuccess(await windows.mr(['run', 'wc', 'b.txt', '-o', 'out', '--overwrite'], cwd));
  expect(resultLines(join(cwd, 'out'))).toEqual(['new 1']);
  await allEnded();
});

test('a cluster runs a shipped job with a side file, also after its coordinator was killed', async () => {
  const cwd = folder({
    ...PROJECT,
    'side.mjs': `import fs from 'node:fs'; export default { map: (_, { emit, files }) => emit(fs.readFileSync(files.a, 'utf8'), 1) };`,
    'a.txt': 'side',
  });
  const address = await freeAddress();
  const call = (...args) => windows.start([...args, '--coordinator', address], cwd);
  const startCoordinator = async () => {
    const started = windows.start(['coordinator', '--state', 'state', '--listen', address], cwd);
    await started.says(/listening on/);
    return started;
  };
  let coordinator = await startCoordinator();
  const worker = call('worker', '--slots', '1');
  expectSuccess(await call('run', 'jobs\\count.ts', 'in.txt', '-o', 'first').exited);
  coordinator.kill();
  await coordinator.exited;
  coordinator = await startCoordinator();
  expectSuccess(await call('run', 'side.mjs', 'a.txt', '--file', 'a=a.txt', '-o', 'second').exited);
  expect(readFileSync(join(cwd, 'first/mr-out-0'), 'utf8')).toBe(PROJECT_RESULT);
  expect(resultLines(join(cwd, 'second'))).toEqual(['side 1']);
  expect((await call('status').exited).stdout).toMatch(/side.*succeeded.*count.*succeeded/s);
  worker.kill();
  coordinator.kill();
  await allEnded();
});

test('a program that uses the library ends by itself', async () => {
  const cwd = folder(PROJECT);
  const library = `file:///Z:${windows.clone}/dist/index.js`;
  writeFileSync(
    join(cwd, 'main.mjs'),
    `import { run } from '${library}';
    const { counters } = await run({ plugin: new URL('jobs/count.ts', import.meta.url), inputs: ['in.txt'], output: 'out' });
    console.log(counters.lines);`,
  );
  expect(await windows.startNode(['main.mjs'], cwd).exited).toEqual({ code: 0, stdout: '2\n', stderr: '' });
});

test.each([
  ['streaming -input in.txt -output out -mapper cat', /cannot run on Windows.*\/bin\/sh/],
  ['run wc in.txt -o out --engine spark', /does not work on Windows.*Unix socket/],
  ['run wc in.txt -o 12:00', /Windows allows no ":" in a name/],
  ['run wc in.txt -o aux', /Windows keeps that name for a device/],
])('mr %s is refused with the reason', async (command, reason) => {
  const cwd = folder({ 'in.txt': 'a' });
  expect(await windows.mr(command.split(' '), cwd)).toMatchObject({ code: 2, stderr: expect.stringMatching(reason) });
  expect(readdirSync(cwd)).toEqual(['in.txt']);
});
