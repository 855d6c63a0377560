import type { ServiceDefinition } from '@grpc/grpc-js';
import { isIP } from 'node:net';
import { LIMITS } from '../lib/job/limits.js';
import type { JobSpec, Shipped } from '../lib/job/spec.js';
import {
  RpcError,
  STANDING_BY,
  type BlobApi,
  type CoordinatorApi,
  type DefaultsApi,
  type JobApi,
} from '../lib/rpc/api.js';
import { BlobServiceService, JobServiceService } from '../lib/rpc/generated/mr/v1/jobs.js';
import { CoordinatorServiceService, type GetReduceTaskRequest } from '../lib/rpc/generated/mr/v1/mr.js';
import { isLoopback, isOwnAddress, type Security } from '../lib/rpc/security.js';
import { serve, type RpcServer } from '../lib/rpc/server.js';

const SWEEP_INTERVAL_MS = 60_000;

export interface ServerOptions {
  listen: string;
  security: Security;
  /** The default of submitted jobs. */
  cache?: string;
}

export interface Leader {
  coordinator: CoordinatorApi & JobApi & { blobsInUse(): Set<string> };
  blobs: BlobApi & { sweep(inUse: ReadonlySet<string>): Promise<void> };
  term: number;
}

/** Passes calls to this process's coordinator while it leads, and refuses them while it stands by. */
export class Seat {
  readonly jobs = forward<JobApi>(JobServiceService, () => this.taken().coordinator);

  constructor(public leader?: Leader) {}

  taken(): Leader {
    if (this.leader === undefined) throw new RpcError('UNAVAILABLE', STANDING_BY);
    return this.leader;
  }
}

/** Stop the coordinator before closing its server, or it takes the broken connections for the deaths of workers. */
export async function serveCoordinator(
  seat: Seat,
  { listen, security, cache = '' }: ServerOptions,
): Promise<RpcServer> {
  const getDefaults: DefaultsApi['getDefaults'] = async () => (seat.taken(), { cache });
  const submitJob: JobApi['submitJob'] = async (request, signal) => {
    const { coordinator, blobs } = seat.taken();
    for (const { digest, fileName } of shippedFiles(request.specJson)) {
      if ((await blobs.hasBlob({ digest })).present) continue;
      throw new RpcError('FAILED_PRECONDITION', `${fileName} has not been sent: call PutBlob before SubmitJob`);
    }
    return coordinator.submitJob(request, signal);
  };
  const getTask =
    (name: 'getMapTask' | 'getReduceTask') =>
    (request: GetReduceTaskRequest, signal: AbortSignal, peer: () => string) => {
      assertReachable(request, peer());
      return seat.taken().coordinator[name](request, signal);
    };
  const server = await serve({
    services: [
      {
        definition: CoordinatorServiceService,
        api: forward(CoordinatorServiceService, () => seat.taken().coordinator),
        overrides: { getMapTask: getTask('getMapTask'), getReduceTask: getTask('getReduceTask') },
      },
      { definition: JobServiceService, api: seat.jobs, overrides: { submitJob, getDefaults } },
      { definition: BlobServiceService, api: forward(BlobServiceService, () => seat.taken().blobs) },
    ],
    listen,
    security,
    maxRequestBytes: LIMITS.messageBytes,
    term: seat.leader?.term ?? 'none',
  });
  // What one sweep cannot remove, the next one tries again.
  const sweep = (): unknown => seat.leader?.blobs.sweep(seat.leader.coordinator.blobsInUse()).catch(() => {});
  const sweeper = setInterval(sweep, SWEEP_INTERVAL_MS);
  return {
    ...server,
    close() {
      clearInterval(sweeper);
      return server.close();
    },
  };
}

function forward<Api extends object>(definition: ServiceDefinition, target: () => Api): Api {
  const method = (name: string) => (request: unknown, signal?: AbortSignal) =>
    (target() as Record<string, (request: unknown, signal?: AbortSignal) => unknown>)[name](request, signal);
  return Object.fromEntries(Object.keys(definition).map((name) => [name, method(name)])) as Api;
}

/** The other workers would call themselves for its map output, and the job would fail only after many attempts. */
function assertReachable({ workerId, worker }: GetReduceTaskRequest, peer: string): void {
  const [from, advertised] = [peer, worker?.address ?? ''].map((address) => address.replace(/^\[|\]?:\d+$/g, ''));
  if (!isLoopback(advertised) || isIP(from) === 0 || isOwnAddress(from)) return;
  throw new RpcError(
    'FAILED_PRECONDITION',
    `worker ${workerId} calls from ${from} but advertises ${worker?.address}, a loopback address that no other machine can reach. ` +
      'Start it with --listen 0.0.0.0:0, or give its outer address with --advertise.',
  );
}

/** Nothing for a malformed spec, which the coordinator refuses in better words. */
function shippedFiles(specJson: string): Shipped[] {
  try {
    const { plugin, files } = JSON.parse(specJson) as JobSpec;
    return [plugin, ...Object.values(files)].filter((file): file is Shipped => typeof file?.digest === 'string');
  } catch {
    return [];
  }
}
