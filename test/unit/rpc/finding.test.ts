import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect as connectSocket, createServer } from 'node:net';
import { join } from 'node:path';
import { status } from '../../../services/client/index.js';
import { RpcError, STANDING_BY } from '../../../services/lib/rpc/api.js';
import { connect } from '../../../services/lib/rpc/client.js';
import { CoordinatorServiceService } from '../../../services/lib/rpc/generated/mr/v1/mr.js';
import { serve } from '../../../services/lib/rpc/server.js';
import { freeAddress, ROOT, until } from '../../support/mr.js';

const plain = { insecure: false };
const pem = (name: string) => readFileSync(join(ROOT, 'test/fixtures/tls', name));
const closers = [];
afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

/** It answers `IsFinish` if its name is the job's, and holds every other call. */
async function coordinator(name: string, term, { security = plain, listen = '127.0.0.1:0' } = {}) {
  const api = Object.fromEntries(
    Object.keys(CoordinatorServiceService).map((method) => [method, () => new Promise(() => {})]),
  );
  api.isFinish = async ({ jobId }) => {
    if (term === 'none') throw new RpcError('UNAVAILABLE', STANDING_BY);
    return { finish: jobId === name };
  };
  const services = [{ definition: CoordinatorServiceService, api }];
  const server = await serve({ services, listen, security, maxRequestBytes: 1000, term });
  closers.push(server.close);
  return { ...server, lead: (next: number) => server.setTerm((term = next)) };
}

function client(addresses: string) {
  const { coordinator, close } = connect(addresses, plain);
  closers.push(close);
  const ask = async (jobId: string) => (await coordinator.isFinish({ jobId, stage: '' })).finish;
  return { coordinator, ask, reaches: (name: string) => until(() => ask(name).catch(() => false)) };
}

/** `targetOf` gives the address for the Nth connection, or nothing to stay silent on it. */
async function proxy(targetOf: (count: number) => string | undefined) {
  const sockets = [];
  const server = createServer((socket) => {
    const target = targetOf(sockets.push(socket.on('error', () => {})));
    if (!target) return;
    const onward = connectSocket(Number(target.split(':')[1]), '127.0.0.1').on('error', () => {});
    socket.on('close', () => onward.destroy());
    socket.pipe(onward).pipe(socket);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  closers.push(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return `127.0.0.1:${server.address().port}`;
}

test('calls go to the highest term, and those that a deposed leader holds are failed', async () => {
  const [a, b] = [await coordinator('a', 1), await coordinator('b', 'none')];
  const { coordinator: api, ask } = client([await freeAddress(), b.address, a.address].join());
  expect(await ask('a')).toBe(true);
  const held = api.getReduceTask({ workerId: '', requestId: '', waitMs: 60_000 }).catch((error) => error);
  await ask('a');
  b.lead(2);
  expect(await held).toMatchObject({ status: 'UNAVAILABLE', message: 'another coordinator has taken over' });
  expect(await ask('b')).toBe(true);
});

test('with no leader, the error says what each address answered', async () => {
  const [standby, nobody] = [await coordinator('b', 'none'), await freeAddress()];
  const { message } = await client(`${standby.address},${nobody}`)
    .ask('')
    .catch((error) => error);
  expect(message).toMatch(new RegExp(`${standby.address}: it is a standby.*${nobody}: .*ECONNREFUSED`));
});

test('a proxy that is silent on the first connection gets a second', async () => {
  const { address } = await coordinator('a', 1);
  await client(await proxy((count) => (count > 1 ? address : undefined))).reaches('a');
});

test('a load balancer that led to the standby gets another connection', async () => {
  const [a, b] = [await coordinator('a', 1), await coordinator('b', 'none')];
  await client(await proxy((count) => (count > 1 ? a : b).address)).reaches('a');
});

const tls = { cert: pem('cluster.pem'), key: pem('cluster.key') };

test.each([
  ['requires TLS', tls, undefined, '127.0.0.1:0'],
  ['does not use TLS', undefined, { ca: tls.cert }, '127.0.0.1:0'],
  ['is not trusted', tls, { ca: pem('stranger.pem') }, '127.0.0.1:0'],
  ['does not name 127.0.0.2', tls, { ca: tls.cert }, '127.0.0.2:0'],
])('a TLS mistake heads its message: %s', async (cause, served, own, listen) => {
  const { address } = await coordinator('a', 1, { security: { ...plain, tls: served }, listen });
  const { message } = await status('', { coordinator: address, tls: own }).catch((error) => error);
  expect(message.split('\n')[0]).toContain(cause);
});
