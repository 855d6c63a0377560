// Requests to the store that holds a cluster's state. They ride out an outage of any length.
import { MillraceError } from '../../lib/job/failure.js';
import type { Log } from '../../lib/job/log.js';
import { KiB } from '../../lib/job/units.js';
import { StoreUnavailable, type Register, type Storage, type Versioned } from '../../lib/storage/storage.js';
import type { Clock } from '../clock.js';

const RETRY_MS = 100;
/** One request on a dead connection must not cost a leader its place, so a second is sent beside it. */
const HEDGE_MS = 1000;
const SLOWEST_BYTES_PER_MS = 1000;
/** Room for the head. Were its tries spaced out by a long outage, the leader would be deposed at the end of it. */
const SMALL_BYTES = 64 * KiB;

export interface Store extends Pick<Storage, 'list' | 'remove'> {
  registerAt(location: string): Register;
}

export class Bucket {
  /** Rises with each request that fails. */
  failures = 0;
  private readonly waiting = new Set<(reason: unknown) => void>();
  private isDown = false;
  private closed?: { reason: unknown };

  constructor(
    readonly location: string,
    private readonly store: Store,
    readonly clock: Clock,
    private readonly log: Log,
  ) {}

  read(name: string, expectedBytes = 0): Promise<Versioned | undefined> {
    return this.insist(() => this.register(name).read(), expectedBytes);
  }

  /**
   * Gives the new version, or undefined if the object is now another's. The contents must never have been there before:
   * a refusal may answer the repeat of a write whose reply was lost, and only they tell the two cases apart.
   */
  replace(name: string, contents: Buffer, version: string | undefined): Promise<string | undefined> {
    return this.insist(async () => {
      const written = await this.register(name).replace(contents, version);
      if (written !== undefined) return written;
      const standing = await this.register(name).read();
      if (standing?.version === version) throw unfitStore(this.location, 'it refused a write whose condition held');
      return standing?.contents.equals(contents) ? standing.version : undefined;
    }, contents.length);
  }

  /** One try. Undefined if it was refused, failed or is slow: it may still have taken effect. */
  tryReplace(name: string, contents: Buffer, version: string | undefined): Promise<string | undefined> {
    const written = this.register(name)
      .replace(contents, version)
      .catch((error: unknown) => (error instanceof StoreUnavailable ? undefined : Promise.reject(error)));
    return this.within(HEDGE_MS, written);
  }

  async list(folder: string): Promise<string[]> {
    return (await this.store.list(`${this.location}/${folder}`)).map(({ name }) => `${folder}/${name}`);
  }

  remove(names: string[]): Promise<void> {
    return this.store.remove(names.map((name) => `${this.location}/${name}`));
  }

  /** Stops waiting for the work after a while, and leaves it running. */
  within<Result>(ms: number, work: Promise<Result>): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      const cancel = this.clock.after(ms, () => resolve(undefined));
      work.then(resolve, reject).finally(cancel);
    });
  }

  /** Fails the requests that wait, and all later ones. */
  close(reason: unknown): void {
    this.closed ??= { reason };
    for (const fail of this.waiting) fail(reason);
  }

  private register(name: string): Register {
    return this.store.registerAt(`${this.location}/${name}`);
  }

  private insist<Result>(request: () => Promise<Result>, bytes: number): Promise<Result> {
    if (this.closed) return Promise.reject(this.closed.reason);
    return new Promise((resolve, reject) => {
      let cancel = (): void => {};
      let inFlight = 0;
      const end = (): boolean => (cancel(), this.waiting.delete(fail));
      const fail = (error: unknown): void => void (end() && reject(error));
      const sendAfter = (ms: number): void => {
        cancel();
        cancel = this.clock.after(ms, send);
      };
      const send = (): void => {
        // Large requests share a slow link, so each further one waits longer.
        sendAfter(HEDGE_MS + (2 ** inFlight++ * Math.max(0, bytes - SMALL_BYTES)) / SLOWEST_BYTES_PER_MS);
        request().then(
          (result) => {
            if (!end()) return;
            if (this.isDown) this.log('info', `reached the state in ${this.location} again`);
            this.isDown = false;
            resolve(result);
          },
          (error: unknown) => {
            if (!(error instanceof StoreUnavailable) || !this.waiting.has(fail)) return fail(error);
            inFlight -= 1;
            this.failures += 1;
            if (!this.isDown) this.log('warn', `waiting for the store that holds the state: ${error.message}`);
            this.isDown = true;
            sendAfter(RETRY_MS);
          },
        );
      };
      this.waiting.add(fail);
      send();
    });
  }
}

export function unfitStore(location: string, reason: string): MillraceError {
  return new MillraceError('refused', `the store of ${location} does not honour conditional writes: ${reason}`, {
    hint: 'Two coordinators could not be kept apart there. Use a store with If-Match and If-None-Match on PUT, or a --state folder.',
  });
}
