// gRPC's health protocol. The empty name stands for the process, and a standby's own services are NOT_SERVING.
import { ServerInterceptingCall, status, type ServerInterceptor } from '@grpc/grpc-js';
import { HealthImplementation, type ServingStatus } from 'grpc-health-check';
import { TERM_HEADER } from './api.js';

export const HEALTH_SERVICE = 'grpc.health.v1.Health';

export class Health extends HealthImplementation {
  private term?: number;
  private isClosing = false;

  constructor(private readonly services: readonly string[]) {
    super({ '': 'SERVING' });
  }

  /** With no term, the server stands by. */
  setTerm(term: number | undefined): void {
    this.term = term;
    this.setAll(this.services, term === undefined ? 'NOT_SERVING' : 'SERVING');
  }

  close(): void {
    this.isClosing = true;
    this.setAll(['', ...this.services], 'NOT_SERVING');
  }

  /** Adds the term to each answer, and ends the watches that would hold up a shutdown. */
  readonly interceptor: ServerInterceptor = ({ path, responseStream }, call) => {
    if (!path.startsWith(`/${HEALTH_SERVICE}/`)) return new ServerInterceptingCall(call);
    return new ServerInterceptingCall(call, {
      sendMetadata: (metadata, send) => {
        if (this.term) metadata.set(TERM_HEADER, String(this.term));
        send(metadata);
      },
      sendMessage: (message, send) => {
        send(message);
        if (responseStream && this.isClosing) call.sendStatus({ code: status.OK, details: '' });
      },
    });
  };

  private setAll(services: readonly string[], state: ServingStatus): void {
    for (const service of services) this.setStatus(service, state);
  }
}
