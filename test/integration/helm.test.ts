import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { MiB } from '../../services/lib/job/units.js';
import { residentLimitBytes } from '../../services/runner/memory-limits.js';
import { folder, freeAddress, ROOT, start, until } from '../support/mr.js';
import { ask, selfSigned } from '../support/http.js';

const CHART = join(ROOT, 'deploy/millrace');
const EVERY_OPTION = [
  'token.existingSecret=my-token',
  'tls.existingSecret=my-tls',
  'sharedVolume.existingClaim=my-data',
  'coordinator.storage.className=fast',
  'worker.autoscaling.enabled=true',
  'worker.nodeSelector.pool=batch',
  'worker.podAnnotations.team=data',
  'serviceAccount.annotations.role=reader',
  'image.pullSecrets[0].name=pull',
  'env[0].name=AWS_REGION,env[0].value=eu-west-1',
  'envFrom[0].secretRef.name=s3',
].flatMap((setting) => ['--set', setting]);

const STANDBY = ['--set', 'coordinator.state=s3://bucket/state'];

const run = promisify(execFile);
const servers = [];

afterEach(async () => {
  for (const server of servers.splice(0)) if (server.kill('SIGKILL')) await once(server, 'exit');
});

/** A real API server on a real etcd. With no kubelet, it stores and validates pods but runs none. */
async function startKubernetes() {
  const cwd = folder({ 'tokens.csv': 'admin-token,admin,admin,system:masters\n' });
  const { cert, certPath, keyPath } = selfSigned();
  const [etcd, peer, api] = [await freeAddress(), await freeAddress(), await freeAddress()];
  let log = '';
  async function serve(program, flags) {
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    const server = spawn(program, args, { cwd, stdio: ['ignore', 'ignore', 'pipe'] });
    await once(server, 'spawn');
    server.stderr.on('data', (text) => (log = (log + text).slice(-4000)));
    servers.push(server);
  }
  await serve('etcd', {
    'listen-client-urls': `http://${etcd}`,
    'advertise-client-urls': `http://${etcd}`,
    'listen-peer-urls': `http://${peer}`,
  });
  await serve('kube-apiserver', {
    'etcd-servers': `http://${etcd}`,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': api.split(':')[1],
    'tls-cert-file': certPath,
    'tls-private-key-file': keyPath,
    'token-auth-file': 'tokens.csv',
    'service-account-issuer': `https://${api}`,
    'service-account-key-file': keyPath,
    'service-account-signing-key-file': keyPath,
  });

  const headers = { authorization: 'Bearer admin-token', 'content-type': 'application/json' };
  const call = (path, body?) =>
    ask(`https://${api}${path}`, { ca: cert, headers, method: body ? 'POST' : 'GET' }, body && JSON.stringify(body));
  await until(
    async () => (await call('/readyz').catch(() => undefined))?.status === 200,
    () => `kube-apiserver:\n${log}`,
  );
  const config = {
    clusters: [{ name: 'test', cluster: { server: `https://${api}`, 'certificate-authority': certPath } }],
    users: [{ name: 'admin', user: { token: 'admin-token' } }],
    contexts: [{ name: 'test', context: { cluster: 'test', user: 'admin', namespace: 'batch' } }],
    'current-context': 'test',
  };
  writeFileSync(join(cwd, 'config'), JSON.stringify(config), { mode: 0o600 });
  const env = { PATH: process.env.PATH, HOME: cwd, KUBECONFIG: join(cwd, 'config') };
  return {
    call,
    get: async (path) => JSON.parse((await call(path)).body),
    helm: (...args) => run('helm', args, { env }),
  };
}

test.each([[[]], [EVERY_OPTION], [STANDBY]])('the chart passes helm lint, case %#', async (options) => {
  const { stdout } = await run('helm', ['lint', '--strict', CHART, ...options]);
  expect(stdout).toContain('0 chart(s) failed');
});

test.each([
  ['worker.slots=2', 2 * residentLimitBytes(256 * MiB) + 512 * MiB],
  ['worker.slots=8,worker.taskMemoryMi=1024', 8 * residentLimitBytes(1024 * MiB) + 512 * MiB],
  ['worker.resources.limits.memory=700Mi', 700 * MiB],
])("with %s, a worker's memory limit is what its runners may use, unless one is given", async (setting, bytes) => {
  const { stdout } = await run('helm', ['template', CHART, '-s', 'templates/worker.yaml', '--set', setting]);
  expect(JSON.parse(/resources: (.*)/.exec(stdout)![1]).limits).toEqual({ memory: `${bytes / MiB}Mi` });
});

test('a state that is not in S3 is refused', async () => {
  await expect(run('helm', ['template', CHART, '--set', 'coordinator.state=/state'])).rejects.toThrow('s3:// URL');
});

test('a real API server accepts the chart, and its pods under the restricted security standard', async () => {
  const { call, get, helm } = await startKubernetes();
  const [core, apps] = ['/api/v1/namespaces/batch', '/apis/apps/v1/namespaces/batch'];
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  expect(await call('/api/v1/namespaces', { metadata: { name: 'batch', labels } })).toMatchObject({ status: 201 });

  await helm('install', 'plain', CHART);
  await helm('install', 'full', CHART, ...EVERY_OPTION);
  await helm('install', 'pair', CHART, ...STANDBY);
  const { data } = await get(`${core}/secrets/plain-millrace-token`);
  await helm('upgrade', 'plain', CHART, '--set', 'worker.replicas=7');

  expect(atob(data.token)).toMatch(/^\w{40}$/);
  expect((await get(`${core}/secrets/plain-millrace-token`)).data).toEqual(data);
  expect((await get(`${apps}/deployments/plain-millrace-worker`)).spec.replicas).toBe(7);
  const autoscaler = await get('/apis/autoscaling/v2/namespaces/batch/horizontalpodautoscalers/full-millrace-worker');
  expect(autoscaler.spec.scaleTargetRef.name).toBe('full-millrace-worker');

  const { spec: pair } = await get(`${apps}/statefulsets/pair-millrace-coordinator`);
  expect([pair.replicas, pair.volumeClaimTemplates]).toEqual([2, undefined]);
  expect((await get(`${core}/services/pair-millrace-coordinator`)).spec.clusterIP).toBe('None');

  const workloads = [...(await get(`${apps}/statefulsets`)).items, ...(await get(`${apps}/deployments`)).items];
  expect(workloads).toHaveLength(6);
  for (const { metadata, spec } of workloads) {
    // What the StatefulSet's controller would add.
    const claims = (spec.volumeClaimTemplates ?? []).map(({ metadata: { name } }) => ({
      name,
      persistentVolumeClaim: { claimName: name },
    }));
    const volumes = [...spec.template.spec.volumes, ...claims];
    const pod = { metadata: { name: metadata.name }, spec: { ...spec.template.spec, volumes } };
    expect(await call(`${core}/pods`, pod)).toMatchObject({ status: 201 });
  }
});

test("the chart's command lines start a cluster that answers its probes over IPv4 and IPv6, and stops on SIGTERM", async () => {
  const { stdout } = await run('helm', ['template', 'millrace', CHART]);
  const freePort = async () => (await freeAddress()).split(':')[1];
  const [cwd, ports] = [folder(), { 50051: await freePort(), 50052: await freePort(), 8080: await freePort() }];
  const commands = [...stdout.matchAll(/^ +args: (.*)$/gm)].map(([, args]) =>
    args
      .replace('millrace-coordinator', 'localhost')
      .replace(/:(50051|50052|8080)/g, (_, port) => `:${ports[port]}`)
      .replace('=/state', `=${cwd}`),
  );
  const env = { MR_TOKEN: 'secret', MR_LOG_FORMAT: 'json' };
  const pods = commands.map((args) => start(JSON.parse(args), { cwd, env }));
  expect(pods).toHaveLength(2);

  const healthProto = ['-import-path', join(ROOT, 'proto'), '-proto', 'grpc/health/v1/health.proto'];
  for (const address of [ports[50051], ports[50052]].flatMap((port) => [`127.0.0.1:${port}`, `[::1]:${port}`])) {
    const probe = () => run('grpcurl', ['-plaintext', ...healthProto, address, 'grpc.health.v1.Health/Check']);
    await until(async () => (await probe().catch(() => undefined))?.stdout.includes('"SERVING"'));
  }
  for (const pod of pods) {
    process.kill(pod.pid, 'SIGTERM');
    const { code, stderr } = await pod.exited;
    expect(code).toBe(0);
    for (const line of stderr.trim().split('\n')) expect(JSON.parse(line)).toHaveProperty('level');
  }
});
