import type { Client } from '@grpc/grpc-js';
import { lookup } from 'node:dns/promises';
import { EventEmitter, once } from 'node:events';
import { isIP } from 'node:net';
import { errorMessage } from '../job/failure.js';
import { RpcError } from './api.js';
import type { Route } from './calls.js';
import { Candidate } from './candidate.js';
import { Channel } from './channel.js';
import { formatAddress, type Address, type Security } from './security.js';

/** A standby that is replaced may come back at another address, which must be known before it is needed. */
const LOOKUP_MS = 1000;

/**
 * Sends calls to the coordinator that leads in the highest term. One that is frozen, or cut off from its state, still
 * holds its connections open, so only its successor can tell of the change. A wrong choice costs time and nothing
 * else: a deposed leader can make nothing durable.
 */
export class LeaderFinder implements Route {
  private readonly candidates = new Map<string, Candidate>();
  /** Of each name that has been looked up: its IP addresses, or why it has none. */
  private readonly found = new Map<Address, string[] | Error>();
  private readonly events = new EventEmitter().setMaxListeners(0);
  private readonly timers = new Map<Address, NodeJS.Timeout>();
  private current?: Candidate;
  private isClosed = false;

  constructor(
    private readonly names: Address[],
    private readonly security: Security,
  ) {
    for (const named of names) void this.keepLookingUp(named);
  }

  async client(signal?: AbortSignal): Promise<Client> {
    for (;;) {
      if (this.isClosed) throw new RpcError('UNAVAILABLE', 'the connection was closed');
      if (this.current && (this.isSole || this.current.standing.is === 'leading')) return this.current.channel.client;
      const isUnheard = [...this.candidates.values()].some(({ standing }) => standing.is === 'unknown');
      if (!isUnheard && this.found.size === this.names.length) throw new RpcError('UNAVAILABLE', this.whyNoLeader());
      await once(this.events, 'change', { signal }).catch(() => signal?.throwIfAborted());
    }
  }

  async explain(error: unknown): Promise<unknown> {
    if (this.isClosed || !(error instanceof RpcError) || error.status !== 'UNAVAILABLE') return error;
    const channels = [...this.candidates.values()].map(({ channel }) => channel);
    if (channels.some(({ isReady }) => isReady)) return error;
    return (await Promise.all(channels.map((channel) => channel.tlsMistake()))).find(Boolean) ?? error;
  }

  reconnect(): void {
    for (const { channel } of this.candidates.values()) channel.renew("this machine's address has changed");
  }

  close(): void {
    this.isClosed = true;
    for (const timer of this.timers.values()) clearTimeout(timer);
    for (const candidate of this.candidates.values()) candidate.close();
    this.events.emit('change');
  }

  /** With no choice to make, nobody's health is asked for. */
  private get isSole(): boolean {
    return this.names.length === 1 && this.candidates.size === 1;
  }

  private async keepLookingUp(named: Address): Promise<void> {
    const found = await lookup(named.host, { all: true }).then(
      (all) => all.map(({ address }) => address),
      (error: Error) => error,
    );
    if (this.isClosed) return;
    // The addresses that are known outlast an outage of the name service.
    if (Array.isArray(found) || !Array.isArray(this.found.get(named))) this.found.set(named, found);
    this.updateCandidates();
    if (isIP(named.host) !== 0) return;
    this.timers.set(named, setTimeout(() => void this.keepLookingUp(named), LOOKUP_MS).unref());
  }

  private updateCandidates(): void {
    const listed = new Set<string>();
    for (const [named, ips] of this.found) {
      for (const ip of Array.isArray(ips) ? ips : []) {
        const key = formatAddress({ host: ip, port: named.port });
        listed.add(key);
        if (this.candidates.has(key)) continue;
        this.candidates.set(key, new Candidate(new Channel(named, ip, this.security), () => this.choose()));
      }
    }
    for (const [key, candidate] of this.candidates) {
      // A name may list only some addresses at a time, and a coordinator takes a closed connection for a worker's death.
      if (listed.has(key) || (candidate === this.current && candidate.channel.isReady)) continue;
      candidate.close();
      this.candidates.delete(key);
      if (candidate === this.current) this.current = undefined;
    }
    if (this.isSole) [this.current] = this.candidates.values();
    else for (const candidate of this.candidates.values()) void candidate.watch();
    this.choose();
  }

  private choose(): void {
    if (this.isClosed) return;
    const rank = (candidate?: Candidate): number =>
      candidate?.standing.is === 'leading' ? candidate.standing.term : -1;
    const before = this.current;
    for (const candidate of this.candidates.values())
      if (rank(candidate) > rank(this.current)) this.current = candidate;
    // In the same term, it is the same coordinator at another address.
    if (before && before.term !== this.current?.term) before.channel.renew('another coordinator has taken over');
    this.events.emit('change');
  }

  private whyNoLeader(): string {
    const unknown = [...this.found.values()].filter((found) => !Array.isArray(found));
    const absent = [...this.candidates].flatMap(([address, { standing }]) =>
      standing.is === 'absent' ? `${address}: ${standing.reason}` : [],
    );
    return [...unknown.map(errorMessage), ...absent].join('; ');
  }
}
