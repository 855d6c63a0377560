import { serveCoordinator, type Seat } from '../coordinator/server.js';
import type { RpcServer } from '../lib/rpc/server.js';
import { resolveLocation } from '../lib/storage/locations.js';
import { DEFAULT_COORDINATOR, securityOf, type Flags } from './flags.js';
import { startStatusPage } from './status-page.js';
import { terminal } from './terminal.js';

/** Opens a coordinator's gRPC port and its page. */
export async function startServing(seat: Seat, flags: Flags): Promise<RpcServer> {
  // The page comes first: once the gRPC port is open, workers start on the job.
  const page = await startStatusPage(seat.jobs, flags);
  try {
    const server = await serveCoordinator(seat, {
      listen: flags.listen ?? DEFAULT_COORDINATOR,
      security: securityOf(flags),
      cache: flags.cache && resolveLocation(flags.cache, process.cwd()),
    });
    terminal.log('info', `listening on ${server.address}`, { address: server.address });
    return { ...server, close: async () => void (await Promise.all([server.close(), page?.close()])) };
  } catch (error) {
    await page?.close();
    throw error;
  }
}
