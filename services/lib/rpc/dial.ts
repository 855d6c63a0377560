import { Client, credentials, type ClientOptions } from '@grpc/grpc-js';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import type { Security } from './security.js';
import { CLIENT_OPTIONS } from './transport.js';

/** With TLS, the server's certificate must have one of `names`, of which the first is announced. */
export function dial(address: string, { tls }: Security, names: string[], extra: ClientOptions = {}): Client {
  const [target, options] = [`dns:${address}`, { ...CLIENT_OPTIONS, ...extra }];
  if (tls === undefined) return new Client(target, credentials.createInsecure(), options);
  const secure = credentials.createSsl(tls.ca, null, null, {
    checkServerIdentity(_, cert) {
      const mismatches = names.map((name) => checkServerIdentity(name, cert));
      return mismatches.includes(undefined) ? undefined : mismatches[0];
    },
  });
  // TLS forbids an IP address as the name that a client announces. The check above does not use that name.
  const announced = isIP(names[0]) === 0 ? names[0] : 'millrace';
  return new Client(target, secure, { ...options, 'grpc.ssl_target_name_override': announced });
}
