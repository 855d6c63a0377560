import { createHash, timingSafeEqual } from 'node:crypto';
import { BlockList, isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { errorMessage, MillraceError } from '../job/failure.js';

export interface Security {
  token?: string;
  /** Allows listening beyond loopback with no token. */
  insecure: boolean;
  /** If present, every connection uses TLS. Without `ca`, Node's own authorities are trusted. */
  tls?: { cert?: Buffer; key?: Buffer; ca?: Buffer };
}

export interface Address {
  host: string;
  port: number;
}

export function parseAddress(text: string): Address {
  const [, ipv6, name, port] = /^(?:\[([^\]]+)\]|([\w.-]+)):(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535 || (ipv6 !== undefined && isIP(ipv6) !== 6)) {
    throw new MillraceError('refused', `"${text}" is not an address`, {
      hint: 'Write it as HOST:PORT, such as 127.0.0.1:50051 or [::1]:50051.',
    });
  }
  return { host: ipv6 ?? name, port: Number(port) };
}

/** One address, or several with commas between them. */
export function parseAddresses(text: string): Address[] {
  return text.split(',').map((part) => parseAddress(part.trim()));
}

export function formatAddress({ host, port }: Address): string {
  return isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  if (isIP(host) === 0) return host.toLowerCase() === 'localhost';
  return LOOPBACK.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4');
}

/** Whether the IP address is one of this machine's at present. */
export function isOwnAddress(ip: string): boolean {
  const plain = ip.replace(/^::ffff:(?=\d+\.)|%.*$/g, '');
  return (
    isLoopback(plain) || Object.values(networkInterfaces()).some((all) => all?.some(({ address }) => address === plain))
  );
}

export function assertMayListen(address: string, security: Security): void {
  if (isLoopback(parseAddress(address).host) || security.token || security.insecure) return;
  throw new MillraceError('refused', `listening on ${address} would let anyone on the network in`, {
    hint: 'Set MR_TOKEN to a secret that the whole cluster shares, or pass --insecure.',
  });
}

/** Words a failure to bind an address. */
export function listenRefusal(address: string, error: unknown): MillraceError {
  const cause = errorMessage(error);
  const [reason, hint] = cause.includes('EADDRINUSE')
    ? ['the port is already in use', 'Stop what is using it, or choose another port.']
    : cause.includes('EADDRNOTAVAIL')
      ? ['it is not an address of this machine', '']
      : [cause, ''];
  return new MillraceError('refused', `cannot listen on ${address}: ${reason}`, { hint });
}

/** What a server presents; undefined without TLS. */
export function serverCertificate({ tls }: Security): { cert: Buffer; key: Buffer } | undefined {
  if (tls === undefined) return undefined;
  if (tls.cert !== undefined && tls.key !== undefined) return { cert: tls.cert, key: tls.key };
  throw new MillraceError('refused', 'listening with TLS needs a certificate and its key', {
    hint: 'Pass both --tls-cert and --tls-key.',
  });
}

/** The value of the `authorization` header; undefined without a token. */
export function authorization({ token }: Security): string | undefined {
  if (!token) return undefined;
  // Checked here because gRPC's own complaint about a bad header quotes its value.
  if (!/^[!-~]+$/.test(token)) {
    throw new MillraceError('refused', 'MR_TOKEN may hold only printable ASCII, with no spaces or line breaks');
  }
  return `Bearer ${token}`;
}

export function isAuthorized(authorizationHeader: string | undefined, { token }: Security): boolean {
  if (!token) return true;
  const offered = /^Bearer +(.*)$/i.exec(authorizationHeader ?? '')?.[1] ?? '';
  // Digests are of one length, so the time taken does not even tell the token's.
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
  return timingSafeEqual(digest(offered), digest(token));
}
