// A small S3 in this process, for what MinIO cannot show: keys with doubled slashes, and the ways of other stores.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: string | Buffer;
}

export const s3Error = (status: number, code: string, message = code): Reply => ({
  status,
  body: `<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
});

const etagOf = (contents: Buffer) => `"${createHash('md5').update(contents).digest('hex')}"`;

export async function startFakeS3() {
  const objects = new Map<string, Buffer>();

  function list(query: URLSearchParams): Reply {
    const prefix = query.get('prefix') ?? '';
    const cut = (key: string) => (query.has('delimiter') ? key.indexOf('/', prefix.length) + 1 : 0);
    const keys = [...objects.keys()].filter((key) => key.startsWith(prefix)).sort();
    const items = keys.map((key) =>
      cut(key) > 0
        ? `<CommonPrefixes><Prefix>${key.slice(0, cut(key))}</Prefix></CommonPrefixes>`
        : `<Contents><Key>${key}</Key><Size>${objects.get(key)!.length}</Size><ETag>${etagOf(objects.get(key)!)}</ETag></Contents>`,
    );
    return { status: 200, body: `<ListBucketResult>${[...new Set(items)].join('')}</ListBucketResult>` };
  }

  function answer({ method, url, headers }: IncomingMessage, body: Buffer): Reply {
    const [path, search] = url!.split('?');
    const keyOf = (bucketAndKey: string) => decodeURIComponent(bucketAndKey.replace(/^\/?[^/]+\/?/, ''));
    const [key, query] = [keyOf(path), new URLSearchParams(search)];
    if (query.has('list-type')) return list(query);
    if (query.has('uploads')) return s3Error(501, 'NotImplemented');
    const old = objects.get(key);
    if (old === undefined && (method !== 'PUT' || headers['if-match'])) return s3Error(404, 'NoSuchKey');
    const isStale = headers['if-match'] && headers['if-match'] !== etagOf(old!);
    if (isStale || (old && headers['if-none-match'])) return s3Error(412, 'PreconditionFailed');
    if (method === 'DELETE') return (objects.delete(key), { status: 204 });
    if (method === 'PUT') {
      const source = headers['x-amz-copy-source'] as string | undefined;
      objects.set(key, source ? objects.get(keyOf(source))! : body);
      return { status: 200, headers: { etag: etagOf(objects.get(key)!) }, body: source && '<CopyObjectResult/>' };
    }
    const [start, end] = /(\d+)-(\d+)/.exec(headers.range ?? '')?.slice(1) ?? [0, Infinity];
    const contents = old!.subarray(Number(start), Number(end) + 1);
    return { status: 200, headers: { etag: etagOf(old!), 'content-length': `${contents.length}` }, body: contents };
  }

  const server = createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray().catch(() => []));
    if (!request.complete) return;
    const reply = (await store.intercept(request)) || answer(request, body);
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const store = {
    objects,
    endpoint: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** May answer in the store's place, take its time, or change the request. */
    intercept: (() => undefined) as (request: IncomingMessage) => Reply | false | void | Promise<Reply | false | void>,
    stop: () => server.close().closeAllConnections(),
  };
  return store;
}
