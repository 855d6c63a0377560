// What a job needs of its machine, what it leaves there, and what it says when it cannot start.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gatedJob, INPUTS } from '../support/gated-job.js';
import { range } from '../support/ledger-job.js';
import { folder, freeAddress, mr, resultLines, start, summaryOf } from '../support/mr.js';

test('600 maps are merged under ulimit -n 256', async () => {
  const cwd = folder({
    in: range(600, 1000).join('\n'),
    'job.mjs': `export default { map: (n, { emit }) => emit('sum', +n), reduce: (_, ns) => [...ns].reduce((a, b) => a + b) };`,
  });
  const under = ['bash', '-c', 'ulimit -n 256; exec "$@"', 'bash'];
  const args = ['run', 'job.mjs', 'in', '-o', 'out', '--split-size', '5', '--max-attempts', '1'];
  expect(await mr(args, { cwd, under })).toMatchObject({ code: 0 });
  expect(summaryOf(join(cwd, 'out')).tasks.map).toBe(600);
  expect(resultLines(join(cwd, 'out'))).toEqual(['sum 779700']);
});

test("an interrupted job's segments are kept while it can resume, and swept once it is given up", async () => {
  const job = gatedJob('c');
  const interrupted = start(['run', 'job.mjs', ...INPUTS, '-o', 'out', '--slots', '1'], job.options);
  await job.held();
  interrupted.kill('SIGKILL');
  await interrupted.exited;
  const leftAfterAnotherJob = async () => {
    expect((await mr(['run', 'wc', 'in-1'], job.options)).stdout).toBe('a 1\n');
    return readdirSync(job.options.env.TMPDIR);
  };
  expect(await leftAfterAnotherJob()).toEqual([expect.stringMatching(/^millrace-job-/)]);
  rmSync(job.out, { recursive: true });
  expect(await leftAfterAnotherJob()).toEqual([]);
});

test("a blob that was damaged on the coordinator is replaced by the client's copy", async () => {
  const [cwd, address] = [folder({ in: 'a' }), await freeAddress()];
  const call = (...args: string[]) => start([...args, '--coordinator', address], { cwd });
  await start(['coordinator', '--state', 'state', '--listen', address], { cwd }).says(/listening on/);
  await call('run', 'wc', 'in', '-o', 'first', '--detach').exited;
  const blobs = readdirSync(join(cwd, 'state/blobs'));
  expect(blobs).toHaveLength(1);
  writeFileSync(join(cwd, 'state/blobs', blobs[0]), 'damaged');
  await call('run', 'wc', 'in', '-o', 'second', '--detach').exited;
  call('worker', '--slots', '1');
  expect(await call('run', 'wc', 'in').exited).toMatchObject({ code: 0, stdout: 'a 1\n' });
});

test.each([
  [[], /grep needs a pattern/],
  [['--param', 'pattern=('], /Invalid regular expression/],
])('grep with %j is refused, and starts nothing', async (params, message) => {
  const cwd = folder({ in: 'a' });
  const result = await mr(['run', 'grep', 'in', '-o', 'out', ...params], { cwd });
  expect(result).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(readdirSync(cwd)).toEqual(['in']);
});

test("--profile writes a profile of each task, and names the user's hottest function with its line", async () => {
  const cwd = folder({
    in: 'a\n',
    'job.ts': `type Sum = number;
      function grind(): Sum { let sum = 0; for (let n = 0; n < 1e8; n++) sum = (sum + n) % 7; return sum; }
      export default { map: (line: string, { emit }) => emit(line, grind()) };`,
  });
  const { code, stderr } = await mr(['run', 'job.ts', 'in', '-o', 'out', '--profile', 'profiles'], { cwd });
  expect({ code, stderr }).toEqual({ code: 0, stderr: expect.stringMatching(/% +[\d.]+ s +grind +job\.ts:2\n/) });
  expect(stderr).not.toContain('withCpuProfile');
  const profiles = readdirSync(join(cwd, 'profiles')).map((name) => readFileSync(join(cwd, 'profiles', name), 'utf8'));
  expect(profiles.map((text) => JSON.parse(text).nodes.length > 0)).toEqual([true, true]);
  expect(stderr).toMatch(/records +1 in .* 1 out, in [\d.]+ m?s\n/);
  expect(summaryOf(join(cwd, 'out')).steps[0].ms).toBeGreaterThan(0);
});

test("--profile charges a pipeline's time to the user's function, which V8 would inline into the stage", async () => {
  const cwd = folder({
    in: range(10_000).join('\n'),
    'job.mjs': `import { read } from 'millrace';
      function grind(n) { let sum = 0; for (let i = 0; i < 30_000; i++) sum = (Math.imul(sum, 31) + i) ^ n; return sum; }
      export default read.lines().filter((line) => grind(line.length) === 1);`,
  });
  const { stderr } = await mr(['run', 'job.mjs', 'in', '--profile', 'profiles'], { cwd });
  expect(stderr).toMatch(/hottest functions.*\n.* grind +job\.mjs:2\n/);
});
