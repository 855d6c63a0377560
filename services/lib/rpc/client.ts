import { Metadata } from '@grpc/grpc-js';
import { createReadStream } from 'node:fs';
import { MillraceError } from '../job/failure.js';
import { MiB } from '../job/units.js';
import type { BlobApi, CoordinatorApi, DefaultsApi, JobApi, ShuffleApi } from './api.js';
import { toApi, type Route } from './calls.js';
import { dial } from './dial.js';
import { BlobServiceService, JobServiceService } from './generated/mr/v1/jobs.js';
import { CoordinatorServiceService } from './generated/mr/v1/mr.js';
import { LeaderFinder } from './leader-finder.js';
import { shuffleDefinition } from './shuffle-definition.js';
import { authorization, parseAddress, parseAddresses, type Security } from './security.js';

export interface Connection {
  coordinator: CoordinatorApi;
  jobs: JobApi & DefaultsApi;
  blobs: BlobApi;
  /** Fails the open calls, and starts on new sockets. */
  reconnect(): void;
  close(): void;
}

/**
 * Connects to whichever coordinator of the list leads: on first use, and again whenever the connection breaks or
 * another takes over. Calls fail with an `RpcError`, or with the reason of their signal.
 */
export function connect(addresses: string, security: Security): Connection {
  const metadata = metadataOf(security);
  const finder = new LeaderFinder(parseAddresses(addresses), security);
  return {
    coordinator: toApi(CoordinatorServiceService, finder, metadata),
    jobs: toApi(JobServiceService, finder, metadata),
    blobs: toApi(BlobServiceService, finder, metadata),
    reconnect: () => finder.reconnect(),
    close: () => finder.close(),
  };
}

/** With TLS, the worker's certificate must name its host or one of `otherNames`. */
export function connectToWorker(
  address: string,
  security: Security,
  otherNames: string[] = [],
): { shuffle: ShuffleApi; close(): void } {
  const client = dial(address, security, [parseAddress(address).host, ...otherNames]);
  const route: Route = { client: () => client, explain: (error) => error };
  return { shuffle: toApi(shuffleDefinition, route, metadataOf(security)), close: () => client.close() };
}

function metadataOf(security: Security): Metadata {
  const metadata = new Metadata();
  const bearer = authorization(security);
  if (bearer !== undefined) metadata.set('authorization', bearer);
  return metadata;
}

/** Sends a file, unless the coordinator already has it. */
export async function uploadBlob(blobs: BlobApi, path: string, digest: string, signal?: AbortSignal): Promise<void> {
  if ((await blobs.hasBlob({ digest }, signal)).present) return;
  const chunks = createReadStream(path, { highWaterMark: MiB }).map((data: Buffer) => ({ data }));
  const stored = await blobs.putBlob(chunks, signal);
  if (stored.digest !== digest) throw new MillraceError('refused', `${path} changed while it was being sent`);
}
