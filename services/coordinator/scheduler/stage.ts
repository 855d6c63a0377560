// A stage's indexes and totals, kept in step with its tasks.
import type { TaskResult } from '../../lib/job/spec.js';
import type { TaskKind } from '../../plan/pass.js';
import { addStats, noStats } from '../../plan/results.js';
import type { Attempt, Pass, Stage, Task, TaskState } from './state.js';

export const PENDING: TaskState = { status: 'pending' };

export function newStage(pass: Pass, kind: TaskKind, size: number): Stage {
  const stage: Stage = {
    pass,
    kind,
    tasks: [],
    retries: new Set(),
    lagging: new Set(),
    acceptedOn: new Map(),
    count: { pending: size, running: 0, accepted: 0 },
    stats: noStats(),
    counters: new Map(),
    tallies: new Map(),
    badRecords: 0,
    acceptedMs: 0,
    revision: 0,
    untriedFrom: 0,
  };
  stage.tasks = Array.from({ length: size }, (_, index) => ({
    stage,
    index,
    state: PENDING,
    result: undefined,
    history: [],
    attemptCount: 0,
    charges: 0,
    deaths: 0,
    losses: 0,
  }));
  return stage;
}

export function isComplete({ count, tasks }: Stage): boolean {
  return count.accepted === tasks.length;
}

/** The one place where a task changes its state. */
export function moveTask(task: Task, to: TaskState): void {
  const { stage, state: from } = task;
  task.state = to;
  stage.count[from.status]--;
  stage.count[to.status]++;
  stage.lagging.delete(task);
  if (to.status === 'pending' && task.attemptCount > 0) stage.retries.add(task);
  else stage.retries.delete(task);
  if (from.status === 'accepted') indexAccepted(stage, from.attempt, -1);
  if (to.status === 'accepted') indexAccepted(stage, to.attempt, 1);
  while (stage.tasks.at(stage.untriedFrom)?.attemptCount) stage.untriedFrom++;
}

export function setResult(task: Task, result: TaskResult | undefined): void {
  if (task.result) addResult(task.stage, task.result, -1);
  if (result) addResult(task.stage, result, 1);
  task.result = result;
}

function addResult(stage: Stage, { stats, badRecords, counters, tallies }: TaskResult, sign: 1 | -1): void {
  addStats(stage.stats, stats, sign);
  stage.badRecords += sign * badRecords;
  addAmounts(stage.counters, counters, sign);
  if (tallies) addAmounts(stage.tallies, tallies, sign);
}

function addAmounts(totals: Map<string, number>, amounts: Record<string, number>, sign: 1 | -1): void {
  for (const [name, amount] of Object.entries(amounts)) totals.set(name, (totals.get(name) ?? 0) + sign * amount);
}

function indexAccepted(stage: Stage, attempt: Attempt, sign: 1 | -1): void {
  const { workerId, status, startedAtMs } = attempt;
  const held = stage.acceptedOn.get(workerId) ?? new Set();
  if (sign > 0) held.add(attempt);
  else held.delete(attempt);
  if (held.size > 0) stage.acceptedOn.set(workerId, held);
  else stage.acceptedOn.delete(workerId);
  if (status.outcome === 'accepted') stage.acceptedMs += sign * Math.max(0, status.atMs - startedAtMs);
  stage.revision++;
}
