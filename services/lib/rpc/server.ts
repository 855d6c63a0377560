import {
  logVerbosity,
  Server,
  ServerCredentials,
  ServerInterceptingCall,
  setLogVerbosity,
  status,
  type ServerInterceptor,
  type ServiceDefinition,
} from '@grpc/grpc-js';
import { lookup } from 'node:dns/promises';
import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { errorMessage, MillraceError } from '../job/failure.js';
import { toHandlers } from './handlers.js';
import { Health, HEALTH_SERVICE } from './health.js';
import { addReflection } from './reflection.js';
import {
  assertMayListen,
  authorization,
  formatAddress,
  isAuthorized,
  listenRefusal,
  parseAddress,
  serverCertificate,
  type Security,
} from './security.js';
import { TRANSPORT_OPTIONS } from './transport.js';

/** How long answers that are on their way get, before the connections are cut. */
const CLOSE_GRACE_MS = 500;

export interface ServeOptions {
  services: { definition: ServiceDefinition; api: object; overrides?: object }[];
  listen: string;
  security: Security;
  maxRequestBytes: number;
  /** Its first term. With none, it stands by. */
  term?: number | 'none';
}

export interface RpcServer {
  /** With the port that was chosen, if 0 was asked for. */
  address: string;
  /** Tells clients that this server leads, and outranks those of lower terms. With none, that it stands by. */
  setTerm(term: number | undefined): void;
  close(): Promise<void>;
}

/** Serves these services, with health and reflection. */
export async function serve(options: ServeOptions): Promise<RpcServer> {
  const { services, listen, security, maxRequestBytes, term = 0 } = options;
  assertMayListen(listen, security);
  const credentials = serverCredentials(security);
  // grpc-js would print its own line about a taken port, before ours.
  if (process.env.GRPC_VERBOSITY === undefined) setLogVerbosity(logVerbosity.NONE);

  const names = services.map(({ definition }) => serviceOf(Object.values(definition)[0].path));
  const health = new Health(names);
  health.setTerm(term === 'none' ? undefined : term);
  const server = new Server({
    ...TRANSPORT_OPTIONS,
    'grpc.max_receive_message_length': maxRequestBytes,
    interceptors: [health.interceptor, ...(authorization(security) === undefined ? [] : [requireToken(security)])],
  });
  for (const { definition, api, overrides } of services) {
    server.addService(definition, toHandlers(definition, api, overrides));
  }
  health.addToServer(server);
  addReflection(server, [...names, HEALTH_SERVICE]);

  return {
    address: await bind(server, listen, credentials),
    setTerm: (term) => health.setTerm(term),
    async close() {
      health.close();
      await new Promise((resolve) => {
        server.tryShutdown(resolve);
        setTimeout(resolve, CLOSE_GRACE_MS).unref();
      });
      server.forceShutdown();
    },
  };
}

async function bind(server: Server, listen: string, credentials: ServerCredentials): Promise<string> {
  const { host, port } = parseAddress(listen);
  try {
    // Given a name with two addresses, grpc-js is content with either, and would not notice a taken port.
    const { address } = await lookup(host);
    const bound = await promisify(server.bindAsync.bind(server))(formatAddress({ host: address, port }), credentials);
    return formatAddress({ host, port: bound });
  } catch (error) {
    server.forceShutdown();
    throw listenRefusal(listen, error);
  }
}

function serverCredentials(security: Security): ServerCredentials {
  const pair = serverCertificate(security);
  if (pair === undefined) return ServerCredentials.createInsecure();
  try {
    createSecureContext(pair);
  } catch (error) {
    throw new MillraceError('refused', `cannot use the TLS certificate and key: ${errorMessage(error)}`, {
      hint: 'Both must be PEM files, and belong together.',
    });
  }
  return ServerCredentials.createSsl(null, [{ cert_chain: pair.cert, private_key: pair.key }]);
}

/** Refuses at the headers, so that a stranger's message is never read. */
function requireToken(security: Security): ServerInterceptor {
  return ({ path }, call) =>
    new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata(metadata, accept) {
            const header = metadata.get('authorization')[0]?.toString();
            if (serviceOf(path) === HEALTH_SERVICE || isAuthorized(header, security)) return accept(metadata);
            const details = `the token is ${header === undefined ? 'missing' : 'wrong'}: set MR_TOKEN to the cluster's`;
            call.sendStatus({ code: status.UNAUTHENTICATED, details });
          },
        }),
    });
}

function serviceOf(methodPath: string): string {
  return methodPath.split('/')[1];
}
