import { once } from 'node:events';
import { isIP } from 'node:net';
import { checkServerIdentity, connect } from 'node:tls';
import { errorCode } from '../job/failure.js';
import { TlsMistake } from './api.js';
import { formatAddress, type Address, type Security } from './security.js';

const HANDSHAKE_MS = 2000;

/** gRPC tells of most of these as a closed connection. A handshake of our own, which sends no token, shows the cause. */
export async function findTlsMistake(named: Address, ip: string, { tls }: Security): Promise<TlsMistake | undefined> {
  const who = `the coordinator at ${formatAddress(named)}`;
  const socket = connect({
    host: ip,
    port: named.port,
    servername: isIP(named.host) === 0 ? named.host : undefined,
    ALPNProtocols: ['h2'],
    ca: tls?.ca,
    rejectUnauthorized: false,
    checkServerIdentity: () => undefined,
  });
  try {
    await once(socket, 'secureConnect', { signal: AbortSignal.timeout(HANDSHAKE_MS) });
    if (tls === undefined) {
      return new TlsMistake(`${who} requires TLS`, 'Pass --tls-ca with the authority that signed its certificate.');
    }
    if (!socket.authorized) {
      const message = `the TLS certificate of ${who} is not trusted (${String(socket.authorizationError)})`;
      return new TlsMistake(
        message,
        "Check the certificate's dates, and pass --tls-ca with the authority that signed it.",
      );
    }
    const certificate = socket.getPeerCertificate();
    if (checkServerIdentity(named.host, certificate) === undefined) return undefined;
    const hint = `Call it by a name that it has (${certificate.subjectaltname ?? 'none'}), or add this one.`;
    return new TlsMistake(`the TLS certificate of ${who} does not name ${named.host}`, hint);
  } catch (error) {
    if (tls === undefined || !/^ERR_SSL_(WRONG_VERSION_NUMBER|PACKET_LENGTH)/.test(errorCode(error) ?? ''))
      return undefined;
    return new TlsMistake(
      `${who} does not use TLS`,
      'Leave out the TLS flags, or start it with --tls-cert and --tls-key.',
    );
  } finally {
    socket.destroy();
  }
}
