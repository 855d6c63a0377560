import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { methodsOf, statusOf, stubless } from '../support/grpc.js';
import { ledgerJob } from '../support/ledger-job.js';
import { folder, mr, ROOT, start } from '../support/mr.js';

const token = 'the-right-token';
const tlsFile = (name: string) => join(ROOT, 'test/fixtures/tls', name);

test('every service refuses strangers and bad requests, and the job still ends exact', async () => {
  const job = await ledgerJob({ env: { MR_TOKEN: token } });
  const worker = job.addWorker({ HOLD: 'reduce 0' });
  await worker.waits();
  const servers = [
    { address: job.address, services: ['CoordinatorService', 'JobService', 'BlobService'], limitMiB: 64 },
    { address: await worker.address(), services: ['ShuffleService'], limitMiB: 4 },
  ];
  for (const { address, services, limitMiB } of servers) {
    const [anonymous, wrong, member] = [undefined, 'the-wrong-token', token].map((token) =>
      stubless(address, { token }),
    );
    for (const method of services.flatMap(methodsOf)) {
      const calls = [anonymous(method), wrong(method), member(method, Buffer.from([0x0a, 0xff, 0xff]))];
      expect([method, ...(await Promise.all(calls.map(statusOf)))]).toEqual([
        method,
        'UNAUTHENTICATED',
        'UNAUTHENTICATED',
        'INTERNAL',
      ]);
    }
    for (const service of services) {
      const oversized = member(methodsOf(service)[0], Buffer.alloc(limitMiB * 2 ** 20 + 1));
      expect([service, await statusOf(oversized)]).toEqual([service, 'RESOURCE_EXHAUSTED']);
    }
    expect(await anonymous('Health/Check')).toEqual({ status: 'SERVING' });
  }
  const shuffle = stubless(await worker.address(), { token });
  const outside = shuffle('ShuffleService/FetchPartition', { jobId: '../shipped', attemptIds: [1] });
  expect(await statusOf(outside)).toBe('INVALID_ARGUMENT');

  const stranger = await job.addWorker({ MR_TOKEN: 'the-wrong-token' }).exited;
  expect(stranger).toMatchObject({ code: 2, stderr: expect.stringContaining('the token is wrong') });

  worker.letGo();
  await job.endsExact();
  const printed = [stranger, worker.output, job.coordinator.output].map(({ stdout, stderr }) => stdout + stderr);
  expect(printed.join()).not.toMatch(/the-(right|wrong)-token/);
});

test('with TLS, a job and its shuffle run under one certificate, and other clients get no answer', async () => {
  const [cert, key] = [tlsFile('cluster.pem'), tlsFile('cluster.key')];
  const flags = ['--tls-cert', cert, '--tls-key', key, '--tls-ca', cert];
  const job = await ledgerJob({ flags, ca: readFileSync(cert) });
  const first = job.addWorker({ HOLD: 'reduce 0' }, { flags });
  await first.waits();
  for (const address of [job.address, await first.address()]) {
    expect(await statusOf(stubless(address)('Health/Check'))).toBe('UNAVAILABLE');
    expect(await statusOf(stubless(address, { ca: readFileSync(tlsFile('stranger.pem')) })('Health/Check'))).toBe(
      'UNAVAILABLE',
    );
  }
  const second = job.addWorker({}, { flags });
  await job.until(async () => (await job.state()).passes[0].reduce.accepted === 1);
  first.letGo();
  await job.endsExact();
  expect(await job.failureCodes()).toEqual([]);
  expect(second.output.stderr).not.toMatch(/warning/i);
});

test("a client's mistake about TLS heads its error", async () => {
  const [cwd, cert] = [folder(), tlsFile('cluster.pem')];
  const listen = async (...flags: string[]) => {
    const args = ['coordinator', '--state', folder(), '--listen', '127.0.0.1:0', ...flags];
    return (await start(args, { cwd }).says(/listening on (\S+)/))[1];
  };
  const [plain, secure] = await Promise.all([
    listen(),
    listen('--tls-cert', cert, '--tls-key', tlsFile('cluster.key')),
  ]);
  const mistakes = [
    [[secure], /^error: .* requires TLS/],
    [[secure, '--tls-ca', tlsFile('stranger.pem')], /^error: the TLS certificate .* is not trusted/],
    [[plain, '--tls-ca', cert], /^error: .* does not use TLS/],
  ];
  const results = await Promise.all(mistakes.map(([flags]) => mr(['status', '--coordinator', ...flags], { cwd })));
  expect(results).toMatchObject(mistakes.map(([, heading]) => ({ code: 2, stderr: expect.stringMatching(heading) })));
});

test.each(['worker', 'coordinator --state state'])(
  'mr %s listens beyond loopback only when it may',
  async (command) => {
    const { code, stderr } = await mr([...command.split(' '), '--listen', '0.0.0.0:0'], {
      cwd: folder(),
      env: { MR_TOKEN: '' },
    });
    expect(stderr).toMatch(/MR_TOKEN.*--insecure/);
    expect(code).toBe(2);
  },
);
