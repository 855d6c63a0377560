// Prefers the worker that already holds a task's input. It never leaves a slot idle for that.
import { decodeSizes } from '../../lib/job/partition-sizes.js';
import { filesOf, readingsOf } from '../../plan/pass.js';
import { isSetAside, runningAttempts, writerStage } from './queries.js';
import type { Stage, State, Task } from './state.js';

/** Keeps the cost of a Get flat. */
const TASKS_CONSIDERED = 8;

/** For each worker, the bytes of each partition in a stage's segments there. */
const heldSizes = new WeakMap<Stage, { revision: number; byWorker: Map<string, number[]> }>();

/** If `choosy`, it passes over a task of which a worker with a free slot holds more. */
export function chooseUntried(state: State, stage: Stage, workerId: string, choosy: boolean): Task | undefined {
  const next = stage.tasks.at(stage.untriedFrom);
  const broadcastBytes = broadcastBytesOf(stage);
  if (next === undefined || state.workers.size < 2 || (stage.kind !== 'reduce' && broadcastBytes === 0)) return next;

  const busy = new Map<string, number>();
  const hasBroadcast = new Set(stage.acceptedOn.keys());
  for (const attempt of runningAttempts(state)) {
    busy.set(attempt.workerId, (busy.get(attempt.workerId) ?? 0) + 1);
    if (attempt.task.stage === stage) hasBroadcast.add(attempt.workerId);
  }
  const held = (task: Task, id: string): number =>
    segmentBytesOn(task, id) + (hasBroadcast.has(id) ? broadcastBytes : 0);
  const others = [...state.workers.values()].filter(
    (other) => other.id !== workerId && !other.silent && !isSetAside(state, other),
  );
  const rivals = choosy ? others.filter(({ id, slots }) => slots > (busy.get(id) ?? 0)) : others;

  let best: { task: Task; lead: number } | undefined;
  for (const task of stage.tasks.slice(next.index, next.index + TASKS_CONSIDERED)) {
    if (task.attemptCount > 0) continue;
    const lead = held(task, workerId) - rivals.reduce((most, { id }) => Math.max(most, held(task, id)), 0);
    if (best === undefined || lead > best.lead) best = { task, lead };
  }
  return choosy && best!.lead < 0 ? undefined : best!.task;
}

function broadcastBytesOf({ pass: { job, plan } }: Stage): number {
  const edges = plan.nodes.flatMap((node) => job.plan.nodes[node].reads);
  const files = edges.flatMap((edge) => {
    if (edge.kind !== 'broadcast') return [];
    const writer = plan.parents.map((number) => job.passes[number]).find((pass) => pass.plan.nodes.includes(edge.from));
    return writer ? filesOf(writer, edge.from) : [];
  });
  return files.reduce((sum, { bytes }) => sum + bytes, 0);
}

function segmentBytesOn({ stage: { kind, pass }, index }: Task, workerId: string): number {
  let bytes = 0;
  for (const { pass: writer, firstPartition, partitions } of kind === 'reduce' ? readingsOf(pass.plan, index) : []) {
    const sizes = sizesByWorker(writerStage(pass.job.passes[writer])).get(workerId) ?? [];
    // Of a shuffle that is not measured, only the mean size is known.
    if (sizes.length === 1) bytes += sizes[0] * partitions;
    else bytes += sizes.slice(firstPartition, firstPartition + partitions).reduce((sum, size) => sum + size, 0);
  }
  return bytes;
}

function sizesByWorker(stage: Stage): Map<string, number[]> {
  const known = heldSizes.get(stage);
  if (known?.revision === stage.revision) return known.byWorker;
  const partitions = stage.pass.plan.shuffles.reduce((sum, shuffle) => sum + shuffle.partitions, 0);
  const byWorker = new Map<string, number[]>();
  for (const [workerId, attempts] of stage.acceptedOn) {
    const totals: number[] = [];
    for (const { task } of attempts) {
      const { partitionSizes, stats } = task.result!;
      const sizes = partitionSizes ? decodeSizes(partitionSizes) : [(stats?.bytesOut ?? 0) / partitions];
      sizes.forEach((size, partition) => (totals[partition] = (totals[partition] ?? 0) + size));
    }
    byWorker.set(workerId, totals);
  }
  heldSizes.set(stage, { revision: stage.revision, byWorker });
  return byWorker;
}
