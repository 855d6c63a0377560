import { createSocket } from 'node:dgram';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { isIP } from 'node:net';
import {
  formatAddress,
  isLoopback,
  isOwnAddress,
  parseAddress,
  parseAddresses,
  type Address,
} from '../lib/rpc/security.js';

const FOLLOW_MS = 1000;

/** `--advertise`, whose port defaults to the one that is listened on. */
export function withPort(advertise: string, listening: string): string {
  const hasPort = isIP(advertise) === 0 && /:\d+$/.test(advertise);
  const host = advertise.replace(/^\[(.*)\]$/, '$1');
  return formatAddress(parseAddress(hasPort ? advertise : formatAddress({ host, port: parseAddress(listening).port })));
}

/**
 * The address at which other workers reach this one. A host name would not do: under Compose it may stand for every
 * replica, and in Kubernetes for none. Fails while no coordinator's name resolves.
 */
export async function ownAddress(listening: string, coordinators: string): Promise<string> {
  const { host, port } = parseAddress(listening);
  if (host !== '0.0.0.0' && host !== '::') return listening;
  const routes = await Promise.allSettled(
    parseAddresses(coordinators).map((to) => sourceFor(to, host === '::' ? 0 : 4)),
  );
  const sources = routes.flatMap((route) => (route.status === 'fulfilled' ? route.value : []));
  if (sources.length === 0) throw (routes[0] as PromiseRejectedResult).reason;
  // The way to a coordinator on this machine is of no use to other machines.
  return formatAddress({ host: sources.find((source) => !isLoopback(source)) ?? sources[0], port });
}

/** Calls back when the machine loses the address that `ownAddress` gave, and has another. Returns how to stop. */
export function followAddress(
  address: string,
  find: () => Promise<string>,
  onChange: (address: string) => void,
): () => void {
  const look = async (): Promise<void> => {
    const { host } = parseAddress(address);
    if (isIP(host) === 0 || isOwnAddress(host)) return;
    const found = await find().catch(() => address);
    if (found !== address) onChange((address = found));
  };
  const timer = setInterval(() => void look(), FOLLOW_MS);
  return () => clearInterval(timer);
}

async function sourceFor(target: Address, wantedFamily: 0 | 4): Promise<string> {
  const { address, family } = await lookup(target.host, { family: wantedFamily });
  // Connecting a UDP socket sends nothing. It only has the system choose a route.
  const socket = createSocket(family === 6 ? 'udp6' : 'udp4');
  try {
    socket.connect(target.port, address);
    await once(socket, 'connect');
    return socket.address().address;
  } finally {
    socket.close();
  }
}
