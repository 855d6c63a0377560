// A standing cluster's coordinator. With standbys, it passes between waiting and leading for as long as it runs.
import { tmpdir } from 'node:os';
import { unlessAborted } from '../client/abort.js';
import { DEFAULT_LEASE_MS } from '../client/single-job.js';
import { TakenOver } from '../coordinator/journal/epoch.js';
import { openCluster, type ClusterOptions } from '../coordinator/open.js';
import { Seat } from '../coordinator/server.js';
import type { RpcServer } from '../lib/rpc/server.js';
import { isS3 } from '../lib/storage/locations.js';
import { claimPrivateFolder } from '../worker/private-folder.js';
import { exitCodeOfStop } from './exit.js';
import type { Flags } from './flags.js';
import { startServing } from './serving.js';
import { terminal } from './terminal.js';

const { log } = terminal;

export async function serveCluster(state: string, flags: Flags, signal: AbortSignal): Promise<number> {
  const seat = new Seat();
  const standby = flags.standby || isS3(state);
  const scratch = isS3(state) ? await claimPrivateFolder(flags.scratch ?? tmpdir()) : undefined;
  let server: RpcServer | undefined;
  let awaited: string | undefined;

  const options: ClusterOptions = {
    leaseMs: flags.taskTimeout ?? DEFAULT_LEASE_MS,
    scratch: scratch?.path,
    standby,
    signal,
    log,
    async onWaiting(leader) {
      if (leader !== awaited) log('info', `standing by: the leader is ${leader}`);
      awaited = leader;
      server ??= await startServing(seat, flags);
    },
  };

  async function lead(): Promise<never> {
    const leadership = await openCluster(state, options);
    try {
      seat.leader = leadership;
      server ??= await startServing(seat, flags);
      server.setTerm(leadership.term);
      if (standby) log('info', `leading, in term ${leadership.term}`, { term: leadership.term });
      throw await unlessAborted(leadership.ended, signal);
    } finally {
      awaited = undefined;
      seat.leader = undefined;
      server?.setTerm(undefined);
      await leadership.close();
    }
  }

  try {
    for (;;) {
      await lead().catch((error: unknown) => {
        if (!standby || !(error instanceof TakenOver)) throw error;
        log('warn', error.message);
      });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
    log('info', `stopping; unfinished jobs go on ${standby ? 'under the next leader' : 'at the next start'}`);
    return exitCodeOfStop(signal);
  } finally {
    await server?.close();
    await scratch?.remove();
  }
}
