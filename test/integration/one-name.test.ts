// Coordinators on hosts of their own, which workers and clients know by one name, as a headless Service gives it.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { folder, resultLines, start, until } from '../support/mr.js';
import { privateNetwork } from '../support/network.js';
import { GATE } from '../support/standing-cluster.js';

const PLUGIN = `${GATE} import { writeFileSync as leaveSign } from 'node:fs';
  export default { async map(line, { emit }) {
    leaveSign(process.env.GATES + '/started', '');
    await gate('go');
    emit(line, 1);
  }, combine: (a, b) => a + b };`;

let network: ReturnType<typeof privateNetwork>;
beforeEach(() => void (network = privateNetwork()));
afterEach(() => network.remove());

test('a job goes on under a standby whose address is added to the name in mid-job', async () => {
  const cwd = folder({ 'in.txt': 'a\n', 'job.mjs': PLUGIN });
  const env = { MR_TOKEN: 'one-name', GATES: cwd, RESOLV_MULTI: 'on' };
  const hostsFile = join(cwd, 'hosts');
  const name = (...hosts: { ip: string }[]) =>
    writeFileSync(hostsFile, hosts.map(({ ip }) => `${ip} lead.test\n`).join(''));
  const withHostsFile = ['unshare', '--mount', 'sh', '-c', 'mount --bind "$0" /etc/hosts && exec "$@"', hostsFile];
  const mr = (...args: string[]) =>
    start([...args, '--coordinator', 'lead.test:50051'], {
      cwd,
      env,
      under: [...network.addHost().under, ...withHostsFile],
    });
  function addCoordinator() {
    const { ip, under } = network.addHost();
    const args = ['coordinator', '--state', 'state', '--standby', '--listen', `${ip}:50051`];
    return { ...start(args, { cwd, env, under }), ip };
  }

  const leader = addCoordinator();
  await leader.says(/listening/);
  name(leader);
  mr('worker', '--slots', '1', '--listen', '0.0.0.0:50052');
  const client = mr('run', 'job.mjs', 'in.txt', '-o', 'out', '-r', '1');
  await until(() => existsSync(join(cwd, 'started')));

  const standby = addCoordinator();
  await standby.says(/standing by/);
  name(leader, standby);
  leader.kill('SIGSTOP');
  await standby.says(/leading/);
  writeFileSync(join(cwd, 'go'), '');

  expect(await client.exited).toMatchObject({ code: 0 });
  expect(resultLines(join(cwd, 'out'))).toEqual(['a 1']);
});
