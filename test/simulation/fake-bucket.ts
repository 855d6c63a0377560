// The store of a state in S3. A request may fail, hang, lose its reply, or take effect long after it has failed.
import { createHash } from 'node:crypto';
import type { Store } from '../../services/coordinator/journal/bucket.js';
import { StoreUnavailable, type Versioned } from '../../services/lib/storage/storage.js';
import type { Process, World } from './world.js';

const NO_FAULTS = { lostReply: 0, lateEffect: 0 };

export class FakeBucket {
  readonly objects = new Map<string, Versioned>();
  rates = NO_FAULTS;
  writes = 0;
  private outage = { untilMs: 0, writesOnly: false };
  private readonly cutUntilMs = new Map<Process, number>();

  constructor(private readonly world: World) {}

  goDown(ms: number, { writesOnly = false } = {}) {
    this.outage = { untilMs: this.world.nowMs + ms, writesOnly };
  }

  cutOff(process: Process, ms: number) {
    this.cutUntilMs.set(process, this.world.nowMs + ms);
  }

  heal() {
    this.rates = NO_FAULTS;
    this.goDown(0);
    this.cutUntilMs.clear();
  }

  connect(process: Process): Store {
    const { objects } = this;
    return {
      list: (folder) =>
        this.request(process, 'read', () =>
          [...objects]
            .filter(([location]) => location.startsWith(`${folder}/`))
            .map(([location, { contents, version }]) => {
              return {
                location,
                name: location.slice(folder.length + 1),
                bytes: contents.length,
                version,
                isFolder: false,
              };
            }),
        ),
      remove: (locations) => this.request(process, 'write', () => locations.forEach((each) => objects.delete(each))),
      registerAt: (location) => ({
        read: () => this.request(process, 'read', () => objects.get(location)),
        replace: (contents, expected) =>
          this.request(process, 'write', () => {
            if (objects.get(location)?.version !== expected) return undefined;
            // As in S3, the same bytes get the same version.
            const version = createHash('md5').update(contents).digest('hex');
            objects.set(location, { contents, version });
            return version;
          }),
      }),
    };
  }

  private request<Result>(process: Process, kind: 'read' | 'write', action: () => Result) {
    const { world, outage, rates } = this;
    const travelMs = () => world.between(2, 15);
    return new Promise<Result>((resolve, reject) => {
      if (!process.alive || (this.cutUntilMs.get(process) ?? 0) > world.nowMs) return;
      const fail = () => process.clock.after(travelMs(), () => reject(new StoreUnavailable('injected')));
      const failOrHang = () => world.chance(0.7) && fail();
      if (outage.untilMs > world.nowMs && (kind === 'write' || !outage.writesOnly)) return void failOrHang();
      if (kind === 'write') this.writes++;
      if (kind === 'write' && world.chance(rates.lateEffect)) {
        world.count('store write late');
        world.after(world.between(50, 5000), action);
        return void failOrHang();
      }
      world.after(travelMs(), () => {
        const result = action();
        if (!world.chance(rates.lostReply)) return void process.clock.after(travelMs(), () => resolve(result));
        world.count('store reply lost');
        failOrHang();
      });
    });
  }
}
