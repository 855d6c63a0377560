// Lets a script that imports the package call a service with no job around it.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { DEFAULT_CACHE } from '../lib/cache/layout.js';
import { hostSlot } from '../lib/calls/host.js';
import { localPermits } from '../lib/calls/local-permits.js';
import type { Service } from '../lib/calls/service.js';
import { Switchboard } from '../lib/calls/switchboard.js';
import { faultOf } from '../task/services.js';

const IDLE_MS = 1000;

const spells = new Map<Service, Spell>();
let scratch: string | undefined;

/** Calls to one service with no long pause between them. They stand in for a task, and fail together. */
class Spell {
  private readonly permits = localPermits();
  private readonly folder = mkdtempSync(join((scratch ??= makeScratch()), 'calls-'));
  private readonly switchboard: Switchboard;
  private readonly idle = setTimeout(() => this.owed === 0 && this.end(), IDLE_MS).unref();
  private owed = 0;

  constructor(private readonly service: Service) {
    const cache = resolve(DEFAULT_CACHE);
    this.switchboard = new Switchboard({
      allot: this.permits.allot,
      cache,
      scratch: this.folder,
      tick() {},
      fail: (_, trouble) => this.end(faultOf(service, trouble, cache)),
    });
    spells.set(service, this);
  }

  async request(argument: unknown): Promise<unknown> {
    this.owed++;
    try {
      return await this.switchboard.request(this.service, argument);
    } finally {
      if (--this.owed === 0) this.idle.refresh();
    }
  }

  private end(reason?: Error): void {
    if (spells.get(this.service) !== this) return;
    spells.delete(this.service);
    this.switchboard.end(reason);
    this.permits.release();
    void this.switchboard.close().then(() => remove(this.folder));
  }
}

function makeScratch(): string {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-'));
  process.once('exit', () => remove(folder));
  return folder;
}

function remove(folder: string): void {
  rmSync(folder, { recursive: true, force: true });
}

hostSlot().fallback ??= {
  request: (service, argument) => (spells.get(service) ?? new Spell(service)).request(argument),
};
