// Offers a grpc-js client as the plain async interfaces of api.ts.
import {
  status,
  type Client,
  type Metadata,
  type MethodDefinition,
  type ServiceDefinition,
  type ServiceError,
} from '@grpc/grpc-js';
import { pipeline } from 'node:stream/promises';
import { RpcError, type RpcStatus } from './api.js';

/** How long an answer may take, beyond the time that a long poll asks to wait. */
const DEADLINE_MS = 30_000;

interface Call {
  client: Client;
  metadata: Metadata;
  method: MethodDefinition<unknown, unknown>;
}

/** The way to a server. */
export interface Route {
  client(signal?: AbortSignal): Client | Promise<Client>;
  /** May find a better error than the one with which a call failed. */
  explain(error: unknown): unknown;
}

export function toApi<Api>(definition: ServiceDefinition, route: Route, metadata: Metadata): Api {
  const adapt = (method: Call['method']): ((request: never, signal?: AbortSignal) => unknown) => {
    if (method.responseStream) {
      return async function* (request, signal) {
        try {
          yield* receiveStream({ client: await route.client(signal), metadata, method }, request, signal);
        } catch (error) {
          throw await route.explain(error);
        }
      };
    }
    const invoke = method.requestStream ? sendStream : unary;
    return async (request, signal) => {
      try {
        return await invoke({ client: await route.client(signal), metadata, method }, request, signal);
      } catch (error) {
        throw await route.explain(error);
      }
    };
  };
  return Object.fromEntries(Object.entries(definition).map(([name, method]) => [name, adapt(method)])) as Api;
}

function unary(
  { client, metadata, method }: Call,
  request: { waitMs?: number },
  signal?: AbortSignal,
): Promise<unknown> {
  return awaitReply(signal, (onReply) => {
    const options = { deadline: Date.now() + (request.waitMs ?? 0) + DEADLINE_MS };
    const { path, requestSerialize, responseDeserialize } = method;
    return client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, metadata, options, onReply);
  });
}

function sendStream(
  { client, metadata, method }: Call,
  requests: AsyncIterable<unknown>,
  signal?: AbortSignal,
): Promise<unknown> {
  return awaitReply(signal, (onReply, fail) => {
    const { path, requestSerialize, responseDeserialize } = method;
    const answered = new AbortController();
    const call = client.makeClientStreamRequest(path, requestSerialize, responseDeserialize, metadata, onReply);
    // A server that refuses early stops reading, and the source must not be left open behind it.
    call.once('status', () => answered.abort());
    pipeline(requests, call, { signal: answered.signal }).catch((error) => {
      fail(error);
      call.cancel();
    });
    return call;
  });
}

async function* receiveStream(
  { client, metadata, method }: Call,
  request: unknown,
  signal?: AbortSignal,
): AsyncIterable<unknown> {
  signal?.throwIfAborted();
  const { path, requestSerialize, responseDeserialize } = method;
  const call = client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, request, metadata);
  const cancel = (): void => call.cancel();
  // Cancelling raises an error of its own, after the loop below has stopped listening.
  call.on('error', () => {});
  signal?.addEventListener('abort', cancel);
  try {
    yield* call;
  } catch (error) {
    signal?.throwIfAborted();
    throw toRpcError(error as ServiceError);
  } finally {
    signal?.removeEventListener('abort', cancel);
    cancel();
  }
}

type OnReply = (error: ServiceError | null, response?: unknown) => void;

async function awaitReply(
  signal: AbortSignal | undefined,
  begin: (onReply: OnReply, fail: (error: unknown) => void) => { cancel(): void },
): Promise<unknown> {
  signal?.throwIfAborted();
  let call: { cancel(): void };
  const cancel = (): void => call.cancel();
  try {
    return await new Promise((resolve, reject) => {
      call = begin((error, response) => {
        if (error) reject(signal?.aborted ? signal.reason : toRpcError(error));
        else resolve(response);
      }, reject);
      signal?.addEventListener('abort', cancel);
    });
  } finally {
    signal?.removeEventListener('abort', cancel);
  }
}

export function toRpcError({ code, details }: ServiceError): RpcError {
  // grpc-js has three names for a connection that broke in mid-call. Callers need only know that they may try again.
  const broke = code === status.CANCELLED || (code === status.INTERNAL && details.includes('RST_STREAM'));
  if (broke) return new RpcError('UNAVAILABLE', 'the connection was closed');
  const cause = details.replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note: *$/g, '');
  return new RpcError(status[code] as RpcStatus, cause);
}
