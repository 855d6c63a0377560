import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { errorMessage } from '../../lib/job/failure.js';
import { packageFile } from '../../lib/job/package-files.js';
import { RpcError, type JobApi } from '../../lib/rpc/api.js';
import {
  assertMayListen,
  formatAddress,
  listenRefusal,
  parseAddress,
  serverCertificate,
  type Security,
} from '../../lib/rpc/security.js';
import { deny } from './access.js';
import { StatusReader } from './status-reader.js';

export interface StatusOptions {
  jobs: JobApi;
  listen: string;
  security: Security;
}

export interface StatusServer {
  /** HOST:PORT, with the port that was bound. */
  address: string;
  close(): Promise<void>;
}

interface Reply {
  status?: number;
  type?: string;
  headers?: Record<string, string | string[]>;
  body: string | Buffer;
}

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cache-control': 'no-store',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

const HTTP_STATUSES = new Map([
  ['NOT_FOUND', 404],
  ['UNAVAILABLE', 503],
]);

const ASSETS = new Map([
  ['/', { file: 'index.html', type: 'text/html' }],
  ['/main.js', { file: 'main.js', type: 'text/javascript' }],
  ['/style.css', { file: 'style.css', type: 'text/css' }],
  ['/icon.svg', { file: 'icon.svg', type: 'image/svg+xml' }],
]);

/** Serves the status page and `/metrics`. Nothing here can change a job. */
export async function serveStatus({ jobs, listen, security }: StatusOptions): Promise<StatusServer> {
  assertMayListen(listen, security);
  const { host, port } = parseAddress(listen);
  const reader = new StatusReader(jobs);

  async function answer({ method, url = '', headers }: IncomingMessage): Promise<Reply> {
    if (url === '/healthz') return { body: 'ok\n' };
    const denial = deny(headers, host, security);
    if (denial) return denial;
    if (method !== 'GET' && method !== 'HEAD') return { status: 405, headers: { allow: 'GET, HEAD' }, body: '' };

    const [path, query] = url.split('?');
    const asset = ASSETS.get(path);
    if (asset) return { type: asset.type, body: await readFile(packageFile('dist', 'page', asset.file)) };
    if (path === '/metrics') return (await import('./metrics.js')).renderMetrics(jobs);
    if (path !== '/api/status') return { status: 404, body: 'There is no such page.\n' };

    const selection = new URLSearchParams(query);
    const view = await reader.read(selection.get('job') ?? '', Number(selection.get('attempt')));
    return { type: 'application/json', body: JSON.stringify(view) };
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply: Reply = await answer(request).catch(replyToError);
    const { status = 200, type = 'text/plain; charset=utf-8', headers, body } = reply;
    response.writeHead(status, { ...HEADERS, ...headers, 'content-type': type }).end(body);
  }

  const certificate = serverCertificate(security);
  const server = certificate ? createTlsServer(certificate) : createServer();
  server.on('request', (request: IncomingMessage, response: ServerResponse) => void respond(request, response));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    throw listenRefusal(listen, error);
  }
  return {
    address: formatAddress({ host, port: (server.address() as AddressInfo).port }),
    async close() {
      server.close();
      server.closeAllConnections();
      await once(server, 'close');
    },
  };
}

function replyToError(error: unknown): Reply {
  const status = (error instanceof RpcError && HTTP_STATUSES.get(error.status)) || 500;
  return { status, body: `${errorMessage(error)}\n` };
}
