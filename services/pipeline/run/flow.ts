// Rows are pushed through a stage's steps by plain calls. Whatever takes waiting, such as saving a bad row or making
// room in a `mapAsync`, sets one flag, which the stage's root looks at after each row.
import { MillraceError } from '../../lib/job/failure.js';
import { preview } from '../../lib/job/field-checks.js';
import type { Attempt } from '../../task/attempt.js';
import { type BadRecords, type Place, recordFailure } from '../../task/input/bad-records.js';
import type { TaskNode } from '../steps.js';

/** Where the row in hand came from. */
export interface Origin {
  reading?: Place['reading'];
  mark: number;
  /** The record as it stands in its file, if it may have to be saved. */
  text?: string;
  /** A number that tells the record from its neighbours, and is the same on every run. */
  position: number;
}

/** A step that holds rows back. */
export interface Valve {
  /** Waits until it can take another row or, with `all`, until it has passed on every row. */
  release(all: boolean): Promise<void>;
}

class RowFailure extends Error {
  constructor(
    readonly place: Place,
    readonly thrown: unknown,
  ) {
    super('a row failed');
  }
}

export class Flow {
  needsAttention = false;
  /** No branch wants another row. */
  isSatisfied = false;
  /** Each before those that it feeds. */
  readonly valves: Valve[] = [];
  /** The split that the root reads, if it reads files. */
  reading?: Place['reading'];
  /** Added to the mark, it gives the position. A root with no cursor raises it for each row. */
  offset = 0;
  /** While a valve passes on a row, that row's origin. */
  replayed?: Origin;
  private skipped: { place: Place; text: string; thrown: unknown }[] = [];

  constructor(
    private readonly attempt: Attempt,
    private readonly badRecords: BadRecords,
  ) {}

  get skipsBadRows(): boolean {
    return this.badRecords.allowed;
  }

  get position(): number {
    return this.replayed?.position ?? this.offset + (this.reading?.cursor.mark ?? 0);
  }

  origin(): Origin {
    const { reading, position } = this;
    const text = this.skipsBadRows && !this.replayed ? reading?.cursor.text() : undefined;
    return this.replayed ?? { reading, mark: reading?.cursor.mark ?? 0, text, position };
  }

  /** Drops a row from one branch, or throws if no row may be skipped. With no operator, the row could not be read. */
  bad(operator: TaskNode['operator'] | undefined, thrown: unknown, row: unknown): void {
    const { reading, mark, text = preview(row) } = this.origin();
    const place = { reading, mark, operator: operator && titleOf(operator), subject: `the row ${preview(row)}` };
    if (!this.skipsBadRows) throw new RowFailure(place, thrown);
    this.skipped.push({ place, text, thrown });
    this.needsAttention = true;
  }

  /** Call it whenever `needsAttention` is set, and go on unless it gives false. */
  async attend(all = false): Promise<boolean> {
    this.needsAttention = false;
    for (const valve of this.valves) await valve.release(all);
    await this.saveSkipped();
    this.attempt.check();
    return !this.isSatisfied;
  }

  /** For a valve that has passed on a row: lets the steps after it catch up. */
  async attendAfter(valve: Valve): Promise<void> {
    for (const later of this.valves.slice(this.valves.indexOf(valve) + 1)) await later.release(false);
    await this.saveSkipped();
  }

  /** What was thrown through the steps, worded for the user. The split must still be open. */
  async worded(thrown: unknown): Promise<unknown> {
    return thrown instanceof RowFailure ? recordFailure(this.attempt, thrown.place, thrown.thrown) : thrown;
  }

  private async saveSkipped(): Promise<void> {
    for (const { place, text, thrown } of this.skipped.splice(0)) await this.badRecords.skip(place, text, thrown);
  }
}

export function titleOf({ name, at }: TaskNode['operator']): string {
  return `${name} at ${at}`;
}

export function promiseRefusal(operator: TaskNode['operator'], promise: PromiseLike<unknown>): MillraceError {
  // Its failure would otherwise be reported in place of this one.
  promise.then(undefined, () => {});
  return new MillraceError('plugin-invalid', `the function of ${titleOf(operator)} returned a promise`, {
    hint: 'Wait for it in mapAsync, which is the operator for async functions.',
  });
}
