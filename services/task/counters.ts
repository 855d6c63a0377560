import { MillraceError } from '../lib/job/failure.js';
import { preview } from '../lib/job/field-checks.js';
import { LIMITS } from '../lib/job/limits.js';
import { formatCount } from '../lib/job/units.js';

/** Throws unless these are good arguments for `context.count`. */
export function checkCount(name: string, by: number): void {
  if (typeof name !== 'string' || name === '' || !name.isWellFormed()) {
    throw new TypeError(`a counter's name must be text, not ${preview(name)}`);
  }
  // A protobuf map decodes into a plain object, which would drop this one name on a cluster.
  if (name === '__proto__') throw new TypeError('a counter cannot be named "__proto__"');
  if (!Number.isFinite(by)) throw new TypeError(`the counter "${name}" takes finite numbers, not ${preview(by)}`);
}

export class Counters {
  private readonly totals = new Map<string, number>();

  add(name: string, by: number): void {
    const total = (this.totals.get(name) ?? this.admit(name)) + by;
    if (!Number.isFinite(total)) throw new MillraceError('limit-exceeded', `the counter "${name}" overflowed`);
    this.totals.set(name, total);
  }

  toRecord(): Record<string, number> {
    return Object.fromEntries(this.totals);
  }

  private admit(name: string): 0 {
    if (name.length > LIMITS.counterNameLength) {
      const limit = `${LIMITS.counterNameLength} characters`;
      throw new MillraceError('limit-exceeded', `the counter name ${preview(name)} is longer than ${limit}`);
    }
    if (this.totals.size === LIMITS.counters) {
      throw new MillraceError('limit-exceeded', `there are more than ${formatCount(LIMITS.counters)} counters`, {
        hint: 'To count by a value from the data, emit it as a key.',
      });
    }
    return 0;
  }
}
