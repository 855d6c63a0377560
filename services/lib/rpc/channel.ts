import { connectivityState, InterceptingCall, status, type Client, type Interceptor } from '@grpc/grpc-js';
import { STANDING_BY, type TlsMistake } from './api.js';
import { dial } from './dial.js';
import { formatAddress, type Address, type Security } from './security.js';
import { findTlsMistake } from './tls-mistake.js';

/** grpc-js has no such limit, so a proxy that accepts a connection and says nothing would hold it for ever. */
const CONNECT_TIMEOUT_MS = 5000;
const LOOK_MS = 500;
const DIAGNOSIS_KEPT_MS = 5000;

/** The connection to one IP address of a coordinator. */
export class Channel {
  client: Client;
  private readonly calls = new Set<Pick<InterceptingCall, 'cancelWithStatus'>>();
  private readonly timer = setInterval(() => this.look(), LOOK_MS).unref();
  /** Counted in looks, so that a pause of this process is not held against the connection. */
  private unreadyMs = 0;
  private metStandby = false;
  private diagnosis?: { atMs: number; mistake: Promise<TlsMistake | undefined> };

  constructor(
    readonly named: Address,
    readonly ip: string,
    private readonly security: Security,
  ) {
    this.client = this.dial();
  }

  get isReady(): boolean {
    return this.state === connectivityState.READY;
  }

  /** Fails the open calls as `UNAVAILABLE`, and starts on a new socket. */
  renew(reason: string): void {
    const old = this.client;
    this.client = this.dial();
    this.unreadyMs = 0;
    this.metStandby = false;
    this.end(old, reason);
  }

  async tlsMistake(): Promise<TlsMistake | undefined> {
    if (this.isReady) return undefined;
    if (this.diagnosis === undefined || performance.now() - this.diagnosis.atMs > DIAGNOSIS_KEPT_MS) {
      this.diagnosis = { atMs: performance.now(), mistake: findTlsMistake(this.named, this.ip, this.security) };
    }
    return this.diagnosis.mistake;
  }

  close(): void {
    clearInterval(this.timer);
    this.end(this.client, 'the connection was closed');
  }

  private get state(): connectivityState {
    return this.client.getChannel().getConnectivityState(false);
  }

  private look(): void {
    this.unreadyMs = this.isReady || this.state === connectivityState.IDLE ? 0 : this.unreadyMs + LOOK_MS;
    if (this.unreadyMs >= CONNECT_TIMEOUT_MS) this.renew('the connection timed out');
    // Behind a load balancer, the next connection may reach the leader.
    else if (this.metStandby && this.calls.size === 0) this.renew(STANDING_BY);
  }

  private end(client: Client, reason: string): void {
    for (const call of this.calls) call.cancelWithStatus(status.UNAVAILABLE, reason);
    client.close();
  }

  private dial(): Client {
    const { named, ip, security } = this;
    const track: Interceptor = (options, nextCall) => {
      const call = nextCall(options);
      this.calls.add(call);
      return new InterceptingCall(call, {
        start: (metadata, _, start) =>
          start(metadata, {
            onReceiveStatus: (result, pass) => {
              this.calls.delete(call);
              this.metStandby = result.details === STANDING_BY;
              pass(result);
            },
          }),
      });
    };
    const options = { interceptors: [track], 'grpc.default_authority': formatAddress(named) };
    return dial(formatAddress({ host: ip, port: named.port }), security, [named.host], options);
  }
}
