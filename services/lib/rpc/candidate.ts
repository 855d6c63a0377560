import { Metadata, status, type ServiceError } from '@grpc/grpc-js';
import { setTimeout as sleep } from 'node:timers/promises';
import { STANDING_BY, TERM_HEADER } from './api.js';
import { toRpcError } from './calls.js';
import type { Channel } from './channel.js';

const RETRY_MS = 100;
const REQUEST = { service: 'mr.v1.CoordinatorService' };

type Standing = { is: 'unknown' } | { is: 'leading'; term: number } | { is: 'absent'; reason: string };

/** One of several addresses at which the leader may be. It follows what the server there says of its health. */
export class Candidate {
  standing: Standing = { is: 'unknown' };
  /** The last in which it was seen to lead. */
  term?: number;
  private isWatched = false;
  private isClosed = false;

  constructor(
    readonly channel: Channel,
    private readonly onChange: () => void,
  ) {}

  async watch(): Promise<void> {
    if (this.isWatched) return;
    this.isWatched = true;
    const { service } = await import('grpc-health-check');
    while (!this.isClosed) {
      try {
        const { path, requestSerialize, responseDeserialize } = service.Watch;
        const call = this.channel.client.makeServerStreamRequest(path, requestSerialize, responseDeserialize, REQUEST);
        call.on('error', () => {});
        try {
          for await (const reply of call) {
            if (reply.status === 'SERVING') this.set({ is: 'leading', term: await this.askTerm(service.Check) });
            else
              this.set({ is: 'absent', reason: reply.status === 'NOT_SERVING' ? STANDING_BY : 'it is no coordinator' });
          }
        } finally {
          call.cancel();
        }
        this.set({ is: 'absent', reason: 'it has stopped' });
      } catch (error) {
        // A proxy may pass on the coordinator's own services alone.
        if ((error as ServiceError).code === status.UNIMPLEMENTED) return this.set({ is: 'leading', term: 0 });
        if (!this.isClosed) this.set({ is: 'absent', reason: toRpcError(error as ServiceError).message });
      }
      await sleep(RETRY_MS, undefined, { ref: false });
    }
  }

  close(): void {
    this.isClosed = true;
    this.channel.close();
  }

  private askTerm(check: (typeof import('grpc-health-check'))['service'][string]): Promise<number> {
    const { path, requestSerialize, responseDeserialize } = check;
    let headers = new Metadata();
    return new Promise((resolve, reject) => {
      this.channel.client
        .makeUnaryRequest(path, requestSerialize, responseDeserialize, REQUEST, (error) =>
          error ? reject(error) : resolve(Number(headers.get(TERM_HEADER)[0] ?? 0)),
        )
        .on('metadata', (received) => (headers = received));
    });
  }

  private set(standing: Standing): void {
    this.standing = standing;
    if (standing.is === 'leading') this.term = standing.term;
    this.onChange();
  }
}
