// Prefers the worker that already holds a task's input. It never leaves a slot idle for that.
import { decodeSizes } from '../../lib/job/partition-sizes.js';
import { filesOf, readingsOf } from '../../plan/pass.js';
import { isSetAside, runningAttempts, writerStage } from './queries.js';
import type { Stage, State, Task } from './state.js';

// A Get weighs only this many tasks and holders, as weighing them all takes minutes on a cluster of thousands.
const TASKS_CONSIDERED = 8;
const HOLDERS_CONSIDERED = 8;

interface SegmentsRead {
  writer: Stage;
  firstPartition: number;
  partitions: number;
}

/** For each worker, the bytes of each partition in a stage's segments there. */
const heldSizes = new WeakMap<Stage, { revision: number; byWorker: Map<string, number[]> }>();
const mainHolders = new WeakMap<Task, { revisions: string; workerIds: string[] }>();

/** If `choosy`, it passes over a task of which a worker with a free slot holds more. */
export function chooseUntried(state: State, stage: Stage, workerId: string, choosy: boolean): Task | undefined {
  const next = stage.tasks.at(stage.untriedFrom);
  if (next === undefined || state.workers.size < 2) return next;
  // To a worker that takes a task in any case, a broadcast weighs the same whichever it takes.
  const broadcastBytes = choosy ? broadcastBytesOf(stage) : 0;
  if (stage.kind !== 'reduce' && broadcastBytes === 0) return next;

  const busy = new Map<string, number>();
  const hasBroadcast = new Set(broadcastBytes > 0 ? stage.acceptedOn.keys() : []);
  for (const attempt of choosy ? runningAttempts(state) : []) {
    busy.set(attempt.workerId, (busy.get(attempt.workerId) ?? 0) + 1);
    if (attempt.task.stage === stage) hasBroadcast.add(attempt.workerId);
  }
  const isRival = (id: string): boolean => {
    const other = state.workers.get(id);
    if (other === undefined || id === workerId || other.silent || isSetAside(state, other)) return false;
    return !choosy || other.slots > (busy.get(id) ?? 0);
  };
  const broadcastRivals = [...hasBroadcast].filter(isRival).slice(0, HOLDERS_CONSIDERED);

  let best: { task: Task; lead: number } | undefined;
  for (const task of stage.tasks.slice(next.index, next.index + TASKS_CONSIDERED)) {
    if (task.attemptCount > 0) continue;
    const reads = segmentsRead(task);
    const held = (id: string): number => segmentBytesOn(reads, id) + (hasBroadcast.has(id) ? broadcastBytes : 0);
    const rivals = [...mainHoldersOf(task, reads).filter(isRival), ...broadcastRivals];
    const lead = held(workerId) - Math.max(0, ...rivals.map(held));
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

function segmentsRead({ stage: { kind, pass }, index }: Task): SegmentsRead[] {
  return (kind === 'reduce' ? readingsOf(pass.plan, index) : []).map(
    ({ pass: number, firstPartition, partitions }) => ({
      writer: writerStage(pass.job.passes[number]),
      firstPartition,
      partitions,
    }),
  );
}

/** The workers that hold the most of a task's segments. */
function mainHoldersOf(task: Task, reads: readonly SegmentsRead[]): string[] {
  const revisions = reads.map(({ writer }) => writer.revision).join();
  const known = mainHolders.get(task);
  if (known?.revisions === revisions) return known.workerIds;
  const totals = new Map<string, number>();
  for (const read of reads) {
    for (const [id, sizes] of sizesByWorker(read.writer)) totals.set(id, (totals.get(id) ?? 0) + bytesIn(sizes, read));
  }
  const ranked = [...totals].sort((a, b) => b[1] - a[1]);
  const workerIds = ranked.slice(0, HOLDERS_CONSIDERED).map(([id]) => id);
  mainHolders.set(task, { revisions, workerIds });
  return workerIds;
}

function segmentBytesOn(reads: readonly SegmentsRead[], workerId: string): number {
  return reads.reduce((sum, read) => sum + bytesIn(sizesByWorker(read.writer).get(workerId) ?? [], read), 0);
}

function bytesIn(sizes: readonly number[], { firstPartition, partitions }: SegmentsRead): number {
  // Of a shuffle that is not measured, only the mean size is known.
  if (sizes.length === 1) return sizes[0] * partitions;
  return sizes.slice(firstPartition, firstPartition + partitions).reduce((sum, size) => sum + size, 0);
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
