import type { Effects } from '../attempt.js';
import { checkCount } from '../counters.js';

/** Where a map task's effects go. */
export interface MapTarget extends Effects {
  /** Checks and copies the arguments now, and returns the `emit` to be made later. */
  prepareEmit(key: unknown, value: unknown): () => void;
  prepareWrite(record: unknown, folder: string | undefined): () => void;
}

/** What one `map` call emitted, wrote and counted, kept until it is known to count and its turn has come. */
export class HeldEffects implements Effects {
  private held: (() => void)[] = [];
  private fate: 'undecided' | 'applied' | 'dropped' = 'undecided';

  constructor(private readonly target: MapTarget) {}

  readonly emit = (key: unknown, value?: unknown): void => this.hold(this.target.prepareEmit(key, value));

  readonly write = (record: unknown, folder?: string): void => this.hold(this.target.prepareWrite(record, folder));

  readonly count = (name: string, by = 1): void => {
    checkCount(name, by);
    this.hold(() => this.target.count(name, by));
  };

  apply(): void {
    this.fate = 'applied';
    for (const effect of this.held) effect();
    this.held = [];
  }

  /** False if it is too late for that. */
  drop(): boolean {
    if (this.fate === 'applied') return false;
    this.fate = 'dropped';
    this.held = [];
    return true;
  }

  /** A callback that outlives its `map` call shares that call's fate. */
  private hold(effect: () => void): void {
    if (this.fate === 'undecided') this.held.push(effect);
    else if (this.fate === 'applied') effect();
  }
}
