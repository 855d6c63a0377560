import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { formatFailure } from '../../../services/lib/job/failure.js';
import { HeapWatch } from '../../../services/runner/memory-limits.js';
import { RunnerPool } from '../../../services/runner/pool.js';
import { folder, until } from '../../support/mr.js';
import { isGone } from '../../support/processes.js';
import { assignmentOf } from './in-process.js';

let cwd, pool;
beforeEach(() => void (pool = new RunnerPool({ cwd: (cwd = folder()) })));
afterEach(() => pool.close());

const HEADER = `import fs from 'node:fs'; import cp from 'node:child_process';\n`;
const plugin = (source) => join(folder({ 'job.mjs': HEADER + source }), 'job.mjs');
const job = (fields) => plugin(`export default { ${fields} };`);

async function start(pluginPath, fields = {}, settings = {}) {
  const assignment = await assignmentOf({ 'in.txt': 'a\nb\nc\n' }, { pluginPath, ...fields }, settings);
  const printed = [];
  const attempt = pool.start(assignment, { onOutput: (bytes) => printed.push(bytes) });
  return { ...attempt, assignment, printed: () => Buffer.concat(printed).toString() };
}

async function failureOf(fields, settings = {}) {
  const attempt = await start(job(fields), {}, settings);
  const { failure } = await attempt.outcome;
  return { code: failure.code, text: formatFailure(failure), printed: attempt.printed() };
}

test('a process serves one job: the one that described it, until it is retired', async () => {
  const path = plugin(`console.log('loaded'); export default { map: (_, { count }) => count(String(process.pid)) };`);
  const pidOf = async (jobId) => {
    const attempt = await start(path, { jobId });
    return { pid: Object.keys((await attempt.outcome).result.counters)[0], printed: attempt.printed() };
  };
  pool.warm(1);
  expect((await pool.describe(path)).inputs).toEqual(['']);
  const [first, again, other] = [await pidOf('a'), await pidOf('a'), await pidOf('b')];
  expect([first.printed, again]).toEqual(['loaded\n', { pid: first.pid, printed: '' }]);
  expect(other.pid).not.toBe(first.pid);
  pool.retire('a');
  await until(() => isGone(first.pid));
  expect(isGone(other.pid)).toBe(false);
});

test('progress names the record while the main thread is blocked, and kill ends it and what it spawned', async () => {
  const attempt = await start(
    job(`map(line) { if (line === 'b') { console.log(cp.spawn('sleep', ['600']).pid); for (;;); } }`),
  );
  await until(() => attempt.progress().activity === 'map on in.txt, record 2' && attempt.printed().endsWith('\n'));
  attempt.kill();
  expect((await attempt.outcome).ok).toBe(false);
  await until(() => isGone(attempt.printed().trim()));
});

test('progress() counts from inside a call that never yields', async () => {
  const attempt = await start(job(`map(_, { progress }) { while (!fs.existsSync('stop')) progress(); }`));
  const first = await until(() => attempt.progress().activity.startsWith('map') && attempt.progress().ticks);
  await until(() => attempt.progress().ticks > first);
  expect(attempt.progress().activity).toBe('map on in.txt, record 1');
});

test('a killed attempt that is waiting sees its signal, tears down, and leaves no file', async () => {
  const attempt = await start(
    job(`map: () => new Promise(() => console.log('waiting')),
         teardown: ({ signal }) => fs.writeFileSync('torn-down', String(signal.aborted))`),
  );
  await until(() => attempt.printed());
  attempt.kill();
  await attempt.outcome;
  expect(readFileSync(join(cwd, 'torn-down'), 'utf8')).toBe('true');
  expect(readdirSync(attempt.assignment.plan.staging)).toEqual([]);
});

test('all that an attempt prints arrives before its outcome, and signals and its own abort do not end it', async () => {
  const path = job(`
    setup({ signal }) { new Promise((_, reject) => (signal.onabort = () => reject(signal.reason))); },
    map(line) {
      process.kill(process.pid, line === 'a' ? 'SIGINT' : 'SIGTERM');
      console[line === 'a' ? 'log' : 'error']('x'.repeat(499_999));
    }`);
  for (const attemptId of [1, 2]) {
    const attempt = await start(path, { attemptId });
    expect((await attempt.outcome).ok).toBe(true);
    expect(attempt.printed()).toHaveLength(1_500_000);
  }
});

test.each([
  ['the heap', 'new Array(1e6).fill(1.5)'],
  ['buffers', 'Buffer.alloc(2 ** 22, 1)'],
])("running out of memory in %s is worded, with none of V8's own report", async (_, allocation) => {
  const fields = `map() { for (const kept = []; ; ) kept.push(${allocation}); }`;
  const { code, text, printed } = await failureOf(fields, { memoryBytes: 2 ** 20 });
  expect({ code, printed: printed.trim() }).toEqual({ code: 'out-of-memory', printed: '' });
  expect(text).toMatch(/ran out of memory.*--memory \(now 1 MiB\)/s);
});

test.each([
  ['process.exit(0)', 'process-died', /called process.exit\(0\) during map on in.txt, record 1/],
  [`process.kill(process.pid, 'SIGKILL')`, 'process-died', /was killed by SIGKILL/],
  [`void Promise.reject(new Error('stray'))`, 'plugin-error', /rejected promise unhandled.*\n {2}Error: stray/],
  [`new Promise(() => setTimeout(() => { throw new Error('late'); }))`, 'plugin-error', /outside any call.*\n.*late/],
  ['new Promise(() => {})', 'stalled', /^map on in.txt, record 1 awaits a promise that nothing is left to settle/],
  ['{ throw null; }', 'plugin-error', /^map failed on in.txt, line 1\n {2}null was thrown/],
])('map: () => %s', async (body, code, text) => {
  expect(await failureOf(`map: () => ${body}`)).toMatchObject({ code, text: expect.stringMatching(text) });
});

test('an emit that comes after its task fails the next attempt, so that it is not lost in silence', async () => {
  const path = job(`map(line, { emit }) {
    setInterval(() => { if (fs.existsSync('go')) { fs.writeFileSync('pid', String(process.pid)); emit(line); } }, 10);
  }`);
  expect((await (await start(path)).outcome).ok).toBe(true);
  writeFileSync(join(cwd, 'go'), '');
  await until(() => existsSync(join(cwd, 'pid')));
  expect(formatFailure((await (await start(path)).outcome).failure)).toMatch(/emit was called after its task/);
});

test.each([
  [`throw new Error('no config');`, /failed to load\n {2}Error: no config\n {4}at .*job.mjs:2:7$/],
  ['await new Promise(() => {});', /loading the plugin awaits a promise that nothing is left to settle/],
  ['process.exit(3);', /process.exit\(3\) during loading the plugin/],
])('a plugin that does this while loading is refused: %s', async (source, message) => {
  const { failure } = await pool.describe(plugin(source)).catch((error) => error);
  expect([failure.code, formatFailure(failure)]).toEqual(['plugin-invalid', expect.stringMatching(message)]);
});

test('a plugin that spins while loading is given up', async () => {
  pool = new RunnerPool({ loadTimeoutMs: 200 });
  await expect(pool.describe(plugin('for (;;);'))).rejects.toThrow('still loading after 200 ms');
});

test('a process that cannot start is a failure like any other', async () => {
  pool = new RunnerPool({ cwd: join(cwd, 'missing') });
  expect(await failureOf('map() {}')).toMatchObject({ code: 'process-died', text: expect.stringMatching(/ENOENT/) });
});

test("V8's report is recognised wherever the pipe cuts it", () => {
  const printed = Buffer.from('log\n# Fatal JavaScript invalid size error 169220804\n 1: 0xd3f611');
  for (let cut = 0; cut < printed.length; cut++) {
    const watch = new HeapWatch();
    const passed = `${watch.filter(printed.subarray(0, cut))}${watch.filter(printed.subarray(cut))}`;
    expect([watch.isFull, passed]).toEqual([true, expect.stringMatching(/^log\n[^x]*$/)]);
  }
});
