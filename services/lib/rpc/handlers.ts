// Serves the plain async interfaces of api.ts through grpc-js's callbacks and streams.
import {
  status,
  type sendUnaryData,
  type ServerReadableStream,
  type ServerUnaryCall,
  type ServerWritableStream,
  type ServiceDefinition,
  type StatusObject,
  type UntypedHandleCall,
  type UntypedServiceImplementation,
} from '@grpc/grpc-js';
import type { EventEmitter } from 'node:events';
import type { Readable } from 'node:stream';
import { errorMessage, formatFailure, MillraceError, toFailure } from '../job/failure.js';
import { RpcError } from './api.js';

/** Details travel in a header, and peers drop a call whose headers are too large. */
const MAX_DETAILS_LENGTH = 2000;

/** `peer` is the caller's address and port. */
type Method = (request: unknown, signal: AbortSignal, peer?: () => string) => unknown;

/** A method of `overrides` takes the place of `api`'s own. */
export function toHandlers(
  definition: ServiceDefinition,
  api: object,
  overrides: object = {},
): UntypedServiceImplementation {
  return Object.fromEntries(
    Object.entries(definition).map(([name, { requestStream, responseStream }]) => {
      const owner = name in overrides ? overrides : api;
      const method = (owner as Record<string, Method>)[name].bind(owner);
      return [name, responseStream ? streamReplies(method) : replyOnce(method, requestStream)];
    }),
  );
}

function replyOnce(method: Method, requestStream: boolean): UntypedHandleCall {
  type Call = ServerUnaryCall<unknown, unknown> | ServerReadableStream<unknown, unknown>;
  return (call: Call, reply: sendUnaryData<unknown>): void => {
    // Leaving a loop over the call itself would destroy it before the error could be sent.
    const request = requestStream
      ? (call as Readable).iterator({ destroyOnReturn: false })
      : (call as ServerUnaryCall<unknown, unknown>).request;
    whileWanted(call, (signal) => method(request, signal, () => call.getPeer())).then(
      (response) => reply(null, response),
      (error) => reply(toStatus(error)),
    );
  };
}

function streamReplies(method: Method): UntypedHandleCall {
  return (call: ServerWritableStream<unknown, unknown>): void => {
    whileWanted(call, async (signal) => {
      for await (const response of method(call.request, signal) as AsyncIterable<unknown>) {
        await send(call, response, signal);
      }
    }).then(
      () => call.end(),
      (error) => call.emit('error', toStatus(error)),
    );
  };
}

/** grpc-js says "cancelled" at the end of every call. Only one that comes before the answer aborts the signal. */
async function whileWanted(call: EventEmitter, answer: (signal: AbortSignal) => unknown): Promise<unknown> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  call.once('cancelled', abort);
  try {
    return await answer(controller.signal);
  } finally {
    call.off('cancelled', abort);
  }
}

/** Waits until the message is on the wire, so that a slow reader holds one message here and not a queue of them. */
function send(call: ServerWritableStream<unknown, unknown>, message: unknown, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', reject, { once: true });
    call.write(message, () => {
      signal.removeEventListener('abort', reject);
      resolve();
    });
  });
}

function toStatus(error: unknown): Pick<StatusObject, 'code' | 'details'> {
  const failure = toFailure(error);
  const [code, details] =
    error instanceof RpcError
      ? [status[error.status], error.message]
      : error instanceof MillraceError || failure.code === 'disk-full'
        ? [status.FAILED_PRECONDITION, formatFailure(failure)]
        : [status.INTERNAL, errorMessage(error)];
  // grpc-js throws on half a surrogate pair, which the cut may leave.
  return { code, details: details.slice(0, MAX_DETAILS_LENGTH).toWellFormed() };
}
