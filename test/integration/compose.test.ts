// Needs a Docker engine with Compose, and root. The tests share one cluster, and run in order.
import { execFile, execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { jest } from '@jest/globals';
import { folder, mr, resultLines, ROOT, summaryOf, until } from '../support/mr.js';
import { expectExactSales, SALES_FLAGS, salesInputs } from '../support/sales-job.js';

const OWNER = 4321;
const TIMEOUT_MS = 600_000;
const clone = mkdtempSync(join(tmpdir(), 'mr-compose-'));
const out = join(clone, 'out');
let variables = {};

const run = async (program, ...args) =>
  (await promisify(execFile)(program, args, { cwd: clone, env: { ...process.env, ...variables } })).stdout;
const compose = (...args) => run('docker', 'compose', ...args);
const client = (...args) => compose('run', '--rm', '--no-TTY', 'client', ...args);
const containers = async (service) => (await compose('ps', '--all', '--quiet', service)).trim().split('\n');
const grpcurl = async (method) => JSON.parse(await run('grpcurl', '-plaintext', '127.0.0.1:50051', method));
const ownersIn = (path) => new Set(['.', ...readdirSync(path)].map((name) => statSync(join(path, name)).uid));

function giveCloneTo(uid) {
  execFileSync('chown', ['-R', `${uid}:${uid}`, clone]);
  execFileSync('chmod', ['-R', 'go=', clone]);
}

async function upAndRunSample(...flags) {
  await compose('up', '--detach', ...flags);
  const exitCode = await run('docker', 'wait', ...(await containers('client')));
  if (exitCode.trim() !== '0') throw new Error(await compose('logs'));
}

jest.setTimeout(TIMEOUT_MS);

beforeAll(() => {
  const tracked = execFileSync('git', ['ls-files', '-z'], { cwd: ROOT, encoding: 'utf8' });
  for (const name of tracked.split('\0').slice(0, -1)) cpSync(join(ROOT, name), join(clone, name));
  mkdirSync(join(clone, 'mine'));
  writeFileSync(join(clone, 'mine/a.txt'), 'one\nthree\n');
  writeFileSync(join(clone, 'mine/b.txt'), 'two\n');
  writeFileSync(
    join(clone, 'lengths.ts'),
    `import { defineJob } from 'millrace';
     export default defineJob({ map: (line: string, { emit }) => emit(line.length, 1), combine: (a, b) => a + b });`,
  );
  for (const [name, text] of Object.entries(salesInputs())) {
    mkdirSync(dirname(join(clone, name)), { recursive: true });
    writeFileSync(join(clone, name), text);
  }
  giveCloneTo(OWNER);
});

afterAll(async () => {
  await compose('down', '--volumes', '--timeout', '0');
  rmSync(clone, { recursive: true });
});

test("up runs the sample job into ./out, as the clone's owner, and stays up", async () => {
  await upAndRunSample('--build', '--scale', 'worker=3');

  const reference = await mr(['run', 'wc', join(ROOT, 'samples/text')], { cwd: folder() });
  expect(resultLines(out).sort()).toEqual(reference.stdout.split('\n').slice(0, -1).sort());
  expect(ownersIn(out)).toEqual(new Set([OWNER]));
  const { tasks } = await grpcurl('mr.v1.JobService/ListTasks');
  expect(new Set(tasks.map(({ kind, state }) => `${kind} ${state}`))).toEqual(
    new Set(['TASK_KIND_MAP TASK_STATE_ACCEPTED', 'TASK_KIND_REDUCE TASK_STATE_ACCEPTED']),
  );
  await until(async () => (await grpcurl('mr.v1.JobService/ListWorkers')).workers.length === 3);
  expect(await (await fetch('http://127.0.0.1:8080/')).text()).toContain('<title>Millrace</title>');
  const published = await run('docker', 'port', ...(await containers('coordinator')));
  expect(published.match(/(?<=-> ).*/g).sort()).toEqual(['127.0.0.1:50051', '127.0.0.1:8080']);
});

test("the client runs a user's own plugin and files", async () => {
  await client('run', 'lengths.ts', 'mine', '-o', 'out/lengths');
  expect(resultLines(join(out, 'lengths')).sort()).toEqual(['3 2', '5 1']);
});

test('the crash plugin gives the right result while a worker container is killed', async () => {
  const finished = client('run', 'crash', 'mine', '-o', 'out/crash');
  const workers = await containers('worker');
  const busy = await until(async () => {
    const { workers } = await grpcurl('mr.v1.JobService/ListWorkers');
    return workers.find(({ running }) => running > 0);
  });
  const victim = workers.find((id) => busy.workerId.includes(id.slice(0, 12)));
  await run('docker', 'kill', victim);
  await finished;

  expect(resultLines(join(out, 'crash')).sort()).toEqual([
    'a mine/a.txt mine/b.txt',
    'b 10 10',
    'c 10 4',
    'd xyzzy xyzzy',
  ]);
});

test('a pipeline with joins is exact while a worker container and then the coordinator are killed', async () => {
  const plugin = ['test/fixtures/sales.mjs', '--param', 'pace=100', '--param', 'gate=/work/gate'];
  const finished = client('run', ...plugin, ...SALES_FLAGS, '-o', 'out/sales');
  const holder = await until(async () => {
    const { job } = await grpcurl('mr.v1.JobService/GetJob');
    if (job.name !== 'sales' || !job.passes?.some(({ reduce }) => reduce?.running > 0)) return undefined;
    return (await grpcurl('mr.v1.JobService/ListWorkers')).workers.find(({ running }) => running > 0);
  });
  await run(
    'docker',
    'kill',
    (await containers('worker')).find((id) => holder.workerId.includes(id.slice(0, 12))),
  );
  await compose('kill', 'coordinator');
  await compose('start', 'coordinator');
  writeFileSync(join(clone, 'gate'), '');
  await finished;
  expectExactSales(join(out, 'sales'));
});

test("it works a second time, in a clone of root's and with a token", async () => {
  const [first, lines] = [summaryOf(out).job, resultLines(out)];
  await compose('down');
  giveCloneTo(0);
  variables = { MR_TOKEN: 'open-sesame' };
  await upAndRunSample();

  expect(summaryOf(out).job).not.toBe(first);
  expect(resultLines(out)).toEqual(lines);
  expect(ownersIn(out)).toEqual(new Set([0]));
  await expect(grpcurl('mr.v1.JobService/ListJobs')).rejects.toThrow('Unauthenticated');
  expect((await fetch('http://127.0.0.1:8080/')).status).toBe(401);
  expect(await compose('logs')).not.toContain('open-sesame');
});
