// A real MinIO on loopback, and a proxy in front of it that can misbehave.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, request, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { freeAddress, until } from './mr.js';

export const BUCKET = 'test';
const credentials = { accessKeyId: 'test-user', secretAccessKey: 'test-password' };
const region = 'us-east-1';

export const awsSettings = (endpoint: string) => ({
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
  AWS_REGION: region,
  AWS_ENDPOINT_URL: endpoint,
  // It would take precedence, if the environment had one.
  AWS_ENDPOINT_URL_S3: '',
  AWS_EC2_METADATA_DISABLED: 'true',
});

export async function startMinio() {
  const [address, data] = [await freeAddress(), mkdtempSync(join(tmpdir(), 'mr-minio-'))];
  const env = {
    PATH: process.env.PATH,
    HOME: data,
    MINIO_ROOT_USER: credentials.accessKeyId,
    MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
    MINIO_UPDATE: 'off',
    MINIO_CALLHOME_ENABLE: 'off',
    MINIO_BROWSER: 'off',
  };
  const server = spawn('minio', ['server', '--address', address, join(data, 'objects')], { env, stdio: 'ignore' });
  await once(server, 'spawn');
  const exited = once(server, 'exit');
  const endpoint = `http://${address}`;
  const client = new S3Client({ endpoint, region, credentials, forcePathStyle: true });
  const stop = async () => {
    client.destroy();
    server.kill('SIGKILL');
    await exited;
    rmSync(data, { recursive: true });
  };
  try {
    await until(async () => (await fetch(`${endpoint}/minio/health/cluster`).catch(() => undefined))?.ok);
    await client.send(new CreateBucketCommand({ Bucket: BUCKET }));
  } catch (error) {
    await stop();
    throw error;
  }
  return { endpoint, client, stop };
}

/** `drop-reply` and `cut-body` let the request take effect. A number is a status to answer with instead. */
export type Fault = 'drop-reply' | 'cut-body' | 'silence' | number | undefined;

export async function startProxy(target: string) {
  const server = createServer((incoming, outgoing) => {
    const fault = proxy.faultFor(incoming);
    if (fault === 'silence') return;
    if (typeof fault === 'number') return void incoming.resume().on('end', () => outgoing.writeHead(fault).end());
    const { hostname, port } = new URL(target);
    const { method, url: path, headers } = incoming;
    // MinIO closes a connection after a refusal, so reusing one would add faults that no test chose.
    const forwarded = request({ hostname, port, method, path, headers, agent: false }, async (reply) => {
      const body = Buffer.concat(await reply.toArray());
      if (fault === 'drop-reply') return outgoing.destroy();
      outgoing.writeHead(reply.statusCode!, reply.headers);
      if (fault === 'cut-body') outgoing.write(body.subarray(0, body.length >> 1), () => outgoing.destroy());
      else outgoing.end(body);
    });
    incoming.pipe(forwarded.on('error', () => outgoing.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = {
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    faultFor: (() => undefined) as (request: IncomingMessage) => Fault,
    stop: () => server.close().closeAllConnections(),
  };
  return proxy;
}

/** Every other try of each distinct request meets the fault, starting with the first. */
export function everyOtherTry(choose: (request: IncomingMessage) => Fault) {
  const failed = new Set<string>();
  return (request: IncomingMessage) => {
    const key = `${request.method} ${request.url} ${request.headers.range} ${request.headers['x-amz-content-sha256']}`;
    if (failed.delete(key)) return undefined;
    failed.add(key);
    return choose(request);
  };
}

export const isWrite = ({ method }: IncomingMessage) => method !== 'GET' && method !== 'HEAD';
