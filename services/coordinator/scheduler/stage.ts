import type { TaskResult } from '../../lib/job/spec.js';
import { addStats, noStats } from '../../plan/results.js';
import type { Attempt, Pass, Task, TaskKind, TaskState } from './state.js';

export const PENDING: TaskState = { status: 'pending' };

/** The tasks of one kind in one pass, with the indexes and totals that let no event scan them. */
export class Stage {
  readonly tasks: Task[];
  /** Pending tasks that have been tried before, oldest first. */
  readonly retries = new Set<Task>();
  /** Soft: running tasks that should get a second attempt. */
  readonly lagging = new Set<Task>();
  /** The accepted attempts of each worker. */
  readonly acceptedOn = new Map<string, Set<Attempt>>();
  readonly count = { pending: 0, running: 0, accepted: 0 };
  /** Totals over the tasks that have a result. */
  readonly stats = noStats();
  /** Added up as results arrive, so fit for showing progress only. */
  readonly counters = new Map<string, number>();
  badRecords = 0;
  /** The total running time of the accepted attempts. */
  acceptedMs = 0;
  /** Changes whenever the set of accepted attempts does. */
  revision = 0;
  /** Tasks are first started in index order, so this one number stands for the whole queue. */
  private untriedFrom = 0;

  constructor(
    readonly pass: Pass,
    readonly kind: TaskKind,
    size: number,
  ) {
    this.count.pending = size;
    this.tasks = Array.from({ length: size }, (_, index) => ({
      stage: this,
      index,
      state: PENDING,
      result: undefined,
      history: [],
      attemptCount: 0,
      charges: 0,
      deaths: 0,
      losses: 0,
    }));
  }

  get complete(): boolean {
    return this.count.accepted === this.tasks.length;
  }

  get nextUntried(): Task | undefined {
    return this.tasks.at(this.untriedFrom);
  }

  /** The one place where a task changes its state. */
  move(task: Task, to: TaskState): void {
    const from = task.state;
    task.state = to;
    this.count[from.status]--;
    this.count[to.status]++;
    this.lagging.delete(task);
    if (to.status === 'pending' && task.attemptCount > 0) this.retries.add(task);
    else this.retries.delete(task);
    if (from.status === 'accepted') this.indexAccepted(from.attempt, -1);
    if (to.status === 'accepted') this.indexAccepted(to.attempt, 1);
    while (this.nextUntried?.attemptCount) this.untriedFrom++;
  }

  setResult(task: Task, result: TaskResult | undefined): void {
    if (task.result) this.tally(task.result, -1);
    if (result) this.tally(result, 1);
    task.result = result;
  }

  private tally({ stats, badRecords, counters }: TaskResult, sign: 1 | -1): void {
    addStats(this.stats, stats, sign);
    this.badRecords += sign * badRecords;
    for (const [name, amount] of Object.entries(counters)) {
      this.counters.set(name, (this.counters.get(name) ?? 0) + sign * amount);
    }
  }

  private indexAccepted(attempt: Attempt, sign: 1 | -1): void {
    const { workerId, status, startedAtMs } = attempt;
    const held = this.acceptedOn.get(workerId) ?? new Set();
    if (sign > 0) held.add(attempt);
    else held.delete(attempt);
    if (held.size > 0) this.acceptedOn.set(workerId, held);
    else this.acceptedOn.delete(workerId);
    if (status.outcome === 'accepted') this.acceptedMs += sign * Math.max(0, status.atMs - startedAtMs);
    this.revision++;
  }
}
