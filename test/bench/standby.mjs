// A cluster whose state is in MinIO: what a distant store costs, and how soon a standby takes over.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { benchFile } from './support/outputs.mjs';

const TASKS = 1000;
const DELAY_MS = 30;
const IDLE_SECONDS = 20;
const KEYS = { user: 'bench-user', password: 'bench-password' };

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Lends `work` a MinIO, and ways to start processes and proxies, all of which end with it. */
async function withStore({ cli, workDir }, name, work) {
  const [children, proxies] = [[], []];
  function start(command, args, env) {
    const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'ignore', 'pipe'] });
    let said = '';
    child.stderr.setEncoding('utf8').on('data', (text) => (said += text));
    children.push({ child, exited: once(child, 'exit') });
    return Object.assign(child, {
      async says(pattern) {
        for (; !pattern.test(said); await sleep(5)) if (child.exitCode !== null) throw new Error(said);
        return pattern.exec(said)[1];
      },
    });
  }
  try {
    const data = join(workDir, name, 'minio');
    mkdirSync(join(data, 'bench'), { recursive: true });
    const port = await freePort();
    start('minio', ['server', '--address', `127.0.0.1:${port}`, data], {
      ...{ HOME: workDir, MINIO_ROOT_USER: KEYS.user, MINIO_ROOT_PASSWORD: KEYS.password },
      ...{ MINIO_UPDATE: 'off', MINIO_CALLHOME_ENABLE: 'off', MINIO_BROWSER: 'off' },
    });
    while (!(await fetch(`http://127.0.0.1:${port}/minio/health/cluster`).catch(() => undefined))?.ok) await sleep(50);

    const mr = (args, env) => start(process.execPath, [cli, ...args], env);
    async function coordinator(state, delayMs = 0) {
      const proxy = await startProxy(port, delayMs);
      proxies.push(proxy);
      const child = mr(['coordinator', '--state', state, '--listen', '127.0.0.1:0'], {
        ...{ AWS_ACCESS_KEY_ID: KEYS.user, AWS_SECRET_ACCESS_KEY: KEYS.password, AWS_REGION: 'us-east-1' },
        ...{ AWS_ENDPOINT_URL: proxy.endpoint, AWS_ENDPOINT_URL_S3: '', AWS_EC2_METADATA_DISABLED: 'true' },
      });
      return Object.assign(child, { proxy, address: await child.says(/listening on (\S+)/) });
    }
    return await work({ mr, coordinator });
  } finally {
    for (const { child } of children) child.kill('SIGKILL');
    await Promise.allSettled(children.map(({ exited }) => exited));
    for (const { server } of proxies) server.close().closeAllConnections();
  }
}

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

async function startProxy(port, delayMs) {
  const server = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming;
    if (proxy.isCut) return;
    if (method === 'PUT') proxy.writes += 1;
    await sleep(delayMs);
    const forwarded = request({ host: '127.0.0.1', port, method, path, headers }, (reply) =>
      reply.pipe(outgoing.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = { server, endpoint: `http://127.0.0.1:${server.address().port}`, writes: 0, isCut: false };
  return proxy;
}

const takeover = (name, strike) => (options) =>
  withStore(options, name, async ({ coordinator }) => {
    const seconds = [];
    let leader = await coordinator('s3://bench/state');
    for (let run = 0; run < options.runs; run++) {
      const standby = await coordinator('s3://bench/state');
      // The fault falls at another point between two beats each time.
      await sleep(1000 + (1000 * run) / options.runs);
      const startMs = performance.now();
      strike(leader);
      await standby.says(/leading/);
      seconds.push((performance.now() - startMs) / 1000);
      leader.kill('SIGKILL');
      leader = standby;
    }
    return [{ name: 'slowest takeover', value: Math.max(...seconds), unit: 's', target: '< 5' }];
  });

export const CASES = {
  killed: takeover('killed', (leader) => leader.kill('SIGKILL')),
  frozen: takeover('frozen', (leader) => leader.kill('SIGSTOP')),
  'cut-off': takeover('cut-off', (leader) => (leader.proxy.isCut = true)),
  stopped: takeover('stopped', (leader) => leader.kill('SIGTERM')),

  idle: (options) =>
    withStore(options, 'idle', async ({ mr, coordinator }) => {
      const pair = [await coordinator('s3://bench/state'), await coordinator('s3://bench/state')];
      mr(['worker', '--coordinator', pair.map(({ address }) => address).join()]);
      await pair[0].says(/joined/);
      for (const { proxy } of pair) proxy.writes = 0;
      await sleep(IDLE_SECONDS * 1000);
      const writes = pair[0].proxy.writes + pair[1].proxy.writes;
      return [{ name: 'writes a second', value: writes / IDLE_SECONDS, target: '<= 1.05' }];
    }),

  delay: (options) =>
    withStore(options, 'delay', async ({ mr, coordinator }) => {
      const { cli, workDir, runs } = options;
      const input = join(workDir, 'words.txt');
      writeFileSync(input, `${'word '.repeat(3)}word${' '.repeat(12)}\n`.repeat((TASKS * 4096) / 32));
      const clusters = [await coordinator(join(workDir, 'state')), await coordinator('s3://bench/state', DELAY_MS)];
      for (const { address } of clusters) mr(['worker', '--slots', '2', '--coordinator', address]);

      const job = [cli, 'run', benchFile('jobs/wordcount.mjs'), input, '--split-size', '4KiB', '-r', '2'];
      const seconds = [[], []];
      // The first run of each only warms it up.
      for (let run = 0; run <= runs; run++) {
        for (const [place, { address }] of clusters.entries()) {
          const startMs = performance.now();
          const flags = ['-o', join(workDir, `out-${place}-${run}`), '--coordinator', address, '--json'];
          const { stdout } = await promisify(execFile)(process.execPath, [...job, ...flags]);
          if (JSON.parse(stdout).tasks.map !== TASKS) throw new Error(`the job did not have ${TASKS} maps: ${stdout}`);
          if (run > 0) seconds[place].push((performance.now() - startMs) / 1000);
        }
      }
      const [local, distant] = seconds.map(median);
      return [
        { name: 'on a local journal', value: local, unit: 's' },
        { name: `on a store ${DELAY_MS} ms away`, value: distant, unit: 's' },
        { name: 'ratio', value: distant / local, target: '<= 1.1' },
      ];
    }),
};
