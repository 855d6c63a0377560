// What the person who waits is told, on hosts of their own.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { exactLines, LEDGER, ledgerInputs, ledgerJob, range } from '../support/ledger-job.js';
import { folder, resultLines, start } from '../support/mr.js';
import { privateNetwork } from '../support/network.js';
import { GATE } from '../support/standing-cluster.js';

const env = { MR_TOKEN: 'trouble' };
let network: ReturnType<typeof privateNetwork>;

beforeEach(() => void (network = privateNetwork()));
afterEach(() => network.remove());

async function clusterOnHosts(files: Record<string, string>, under: string[] = []) {
  const [cwd, host] = [folder(files), network.addHost()];
  const address = `${host.ip}:50051`;
  const args = ['coordinator', '--state', 'state', '--listen', address];
  const coordinator = start(args, { cwd, env, under: [...host.under, ...under] });
  await coordinator.says(/listening/);
  const mr = (args: string[], under: string[] = []) =>
    start([...args, '--coordinator', address], { cwd, env: { ...env, GATES: cwd }, under });
  const addWorker = (listen = '0.0.0.0:50052', place = network.addHost()) => ({
    ...mr(['worker', '--slots', '1', '--listen', listen], place.under),
    host: place,
  });
  return { cwd, coordinator, mr, addWorker };
}

test('behind a firewall, the client names the fetch that failed, and the job ends once the port is open', async () => {
  const { cwd, coordinator, mr, addWorker } = await clusterOnHosts(ledgerInputs(4, 5));
  const workers = [addWorker(), addWorker()];
  for (const { host } of workers) host.firewall(50052);
  await coordinator.says(/joined[^]*joined/);
  const client = mr(['run', LEDGER, 'in', '-o', 'out', '-r', '2', '--split-size', '4KiB']);

  await client.says(
    /warning: reduce \d is requeued .*cannot fetch from worker \S+ at [\d.]+:50052.*\n {2}Workers must/,
  );
  for (const { host } of workers) host.openPorts();
  expect(await client.exited).toMatchObject({ code: 0, stderr: expect.stringMatching(/\d+% of .* read locally/) });
  expect(resultLines(join(cwd, 'out')).sort()).toEqual(exactLines(range(20, 1)));
});

test('the client says why a read-only output cannot be published, and ends when it is mended', async () => {
  const plugin = `${GATE} export default { async map(line, { emit }) { await gate('go'); emit(line, 1); } };`;
  const cluster = await clusterOnHosts({ 'in.txt': 'a\n', 'job.mjs': plugin }, ['unshare', '--mount']);
  const { cwd, coordinator, mr } = cluster;
  const out = join(cwd, 'out');
  const forCoordinator = (...command: string[]) =>
    execFileSync('nsenter', ['--mount', `--target=${coordinator.pid}`, ...command]);
  cluster.addWorker();
  const client = mr(['run', 'job.mjs', 'in.txt', '-o', 'out']);
  await client.says(/submitted/);
  forCoordinator('mount', '--bind', '-o', 'ro', out, out);
  execFileSync('touch', [join(cwd, 'go')]);

  await client.says(/warning: job \w+ could not be published yet: .*read-only/);
  expect((await mr(['status', (await client.says(/job (\w+)/))[1]]).exited).stdout).toMatch(/Z +job .*read-only/);
  forCoordinator('umount', '--lazy', out);
  const { code, stderr } = await client.exited;
  expect([code, stderr.match(/published yet/g)!.length]).toEqual([0, 1]);
});

test('a worker on another host that advertises loopback is refused at once', async () => {
  const { addWorker } = await clusterOnHosts({});
  const { code, stderr } = await addWorker('127.0.0.1:50052').exited;
  expect(stderr).toMatch(/advertises 127.0.0.1:50052, a loopback address.*--listen 0.0.0.0/);
  expect(code).toBe(2);
});

test('a worker whose address changes advertises the new one, and its finished maps are fetched there', async () => {
  const { ip, under } = network.addHost();
  const job = await ledgerJob({ listen: `${ip}:50051`, under, env });
  const place = (host = network.addHost()) => ({ under: host.under, flags: ['--listen', '0.0.0.0:50052'] });
  const host = network.addHost();
  const mover = job.addWorker({ HOLD: 'reduce 0' }, place(host));
  await mover.waits();
  const address = `${host.renumber()}:50052`;
  await job.until(async () => (await job.call('JobService/ListWorkers')).workers[0]?.address === address);

  job.addWorker({}, place());
  await job.until(async () => (await job.state()).passes[0].reduce.accepted === 1);
  mover.letGo();
  await job.endsExact();
  expect((await job.tasks()).map(({ attempts }) => attempts)).toEqual([1, 1, 1, 1]);
});
