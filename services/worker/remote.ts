import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { Failure } from '../lib/job/failure.js';
import type { Log } from '../lib/job/log.js';
import { MiB } from '../lib/job/units.js';
import { connect, connectToWorker, type Connection } from '../lib/rpc/client.js';
import { shuffleDefinition } from '../lib/rpc/shuffle-definition.js';
import { parseAddresses, type Security } from '../lib/rpc/security.js';
import { serve } from '../lib/rpc/server.js';
import { followAddress, ownAddress, withPort } from './advertise.js';
import { Link } from './link.js';
import { claimPrivateFolder } from './private-folder.js';
import { RunnerPool } from '../runner/pool.js';
import { Scratch } from './scratch.js';
import { ShippedCache } from './shipped-cache.js';
import { ShuffleService } from './shuffle/service.js';
import { Supervisor, type OwnPlugin } from './supervisor.js';

/** A worker that brings its plugin was started for one job, and has no reason to wait for the next. */
const GIVE_UP_MS = 30_000;
/** Enough for a small job to start at once, without an idle worker holding a process per core. */
const MAX_WARM_RUNNERS = 2;
/** Room for the ids of as many segments as a job may have maps. */
const MAX_FETCH_REQUEST_BYTES = 4 * MiB;

export interface RemoteWorkerOptions {
  coordinator: string;
  /** Any free port on loopback, if absent. */
  listen?: string;
  /** HOST or HOST:PORT, as other workers should call it. */
  advertise?: string;
  slots: number;
  /** The worker makes a folder of its own in it. */
  scratch: string;
  security: Security;
  ownPlugin?: OwnPlugin;
  onOutput?(bytes: Buffer): void;
  log: Log;
}

export interface RemoteWorker {
  /** Resolves when the worker has ended and cleaned up, with the reason if that was a failure. */
  done: Promise<Failure | undefined>;
  drain(): void;
}

export async function startRemoteWorker(options: RemoteWorkerOptions): Promise<RemoteWorker> {
  const { listen = '127.0.0.1:0', advertise, security } = options;
  const cleanups: (() => unknown)[] = [];
  const cleanUp = async (): Promise<void> => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  };
  try {
    const connection = connect(options.coordinator, security);
    cleanups.push(connection.close);
    const folder = await claimPrivateFolder(options.scratch);
    cleanups.push(folder.remove);
    const scratch = new Scratch(join(folder.path, 'jobs'));
    const server = await serve({
      services: [{ definition: shuffleDefinition, api: new ShuffleService(scratch) }],
      listen,
      security,
      maxRequestBytes: MAX_FETCH_REQUEST_BYTES,
    });
    cleanups.push(server.close);
    const address = advertise === undefined ? server.address : withPort(advertise, server.address);
    const draining = new AbortController();
    const done = work(options, { connection, folder: folder.path, scratch, address }, draining.signal).finally(cleanUp);
    return { done, drain: () => draining.abort() };
  } catch (error) {
    await cleanUp();
    throw error;
  }
}

async function work(
  options: RemoteWorkerOptions,
  {
    connection,
    folder,
    scratch,
    address: listening,
  }: { connection: Connection; folder: string; scratch: Scratch; address: string },
  draining: AbortSignal,
): Promise<Failure | undefined> {
  const { slots, security, ownPlugin, onOutput, log } = options;
  const giveUpAfterMs = ownPlugin && GIVE_UP_MS;
  const found = await findAddress(listening, options, giveUpAfterMs, draining);
  if (typeof found !== 'string') return found;
  let address = found;

  const workerId = `${hostname()}-${randomBytes(4).toString('hex')}`;
  const coordinatorHosts = parseAddresses(options.coordinator).map(({ host }) => host);
  log('info', `worker ${workerId} at ${address} is calling ${options.coordinator}`, { worker: workerId, slots });
  const findAgain = (): Promise<string> => ownAddress(listening, options.coordinator);
  const stopFollowing = followAddress(address, findAgain, (changed) => {
    log('warn', `this worker's address has changed from ${address} to ${changed}`, { worker: workerId });
    address = changed;
    connection.reconnect();
  });

  const pool = new RunnerPool({});
  const warm = (): void => pool.warm(Math.min(slots, MAX_WARM_RUNNERS));
  const cache = new ShippedCache(join(folder, 'shipped'), connection.blobs);
  const supervisor = new Supervisor({
    workerId,
    coordinator: connection.coordinator,
    pool,
    slots,
    scratch,
    shipped: (file, waiter) => cache.pathOf(file, waiter),
    get address() {
      return address;
    },
    // Workers' addresses are not known in advance, so they may all present the coordinator's certificate.
    dial: (peer) => connectToWorker(peer, security, coordinatorHosts),
    ownPlugin,
    giveUpAfterMs,
    onOutput,
    onPassEnded: ownPlugin ? undefined : warm,
    log,
  });
  draining.addEventListener('abort', () => void supervisor.drain());
  try {
    warm();
    return await supervisor.run();
  } finally {
    stopFollowing();
    await supervisor.stop({ keepSegments: false });
    await pool.close();
  }
}

/** Waits for a route to the coordinator, whose name may not exist yet when containers start together. */
async function findAddress(
  listening: string,
  { coordinator, log }: RemoteWorkerOptions,
  giveUpAfterMs: number | undefined,
  draining: AbortSignal,
): Promise<string | Failure | undefined> {
  const gaveUp = new AbortController();
  const link = new Link({ log, giveUpAfterMs, onGiveUp: (why) => gaveUp.abort(why) });
  const signal = AbortSignal.any([draining, gaveUp.signal]);
  const address = await link
    .persist(
      () => ownAddress(listening, coordinator),
      signal,
      () => true,
    )
    .catch(() => undefined);
  return signal.aborted ? (gaveUp.signal.reason as Failure | undefined) : address;
}
