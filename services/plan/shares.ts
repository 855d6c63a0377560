// Counts the readers of measured shuffles from the bytes that were really written.
import { decodeSizes } from '../lib/job/partition-sizes.js';
import type { Settings } from '../lib/job/spec.js';
import { MiB } from '../lib/job/units.js';
import type { Share, ShuffleSource } from './pass.js';
import { clamp } from './splits.js';

const MIN_TASK_BYTES = 4 * MiB;
const MAX_TASK_BYTES = 128 * MiB;
const STEADY_TASK_BYTES = 16 * MiB;
const WANTED_TASKS = 8;
/** A partition is hot if it is this many times as large as the middle one, and twice what a task should read. */
const HOT_FACTOR = 4;
const MAX_TASKS_PER_PARTITION = 32;

/** The `partitionSizes` of each task that wrote a pass's segments, in task order. */
export type SizesOf = (pass: number) => readonly (string | undefined)[];

interface MeasuredEdge {
  source: ShuffleSource;
  spread?: true;
}

export function planShares(
  edges: readonly MeasuredEdge[],
  partitions: number,
  sizesOf: SizesOf,
  { splitBytes, incremental }: Settings,
): Share[] {
  const byEdge = edges.map(({ source }) => totalsOf(source, partitions, sizesOf));
  const sizes = Array.from({ length: partitions }, (_, partition) => sum(byEdge.map((totals) => totals[partition])));
  const taskBytes =
    splitBytes ?? (incremental ? STEADY_TASK_BYTES : clamp(sum(sizes) / WANTED_TASKS, MIN_TASK_BYTES, MAX_TASK_BYTES));
  const steadyStarts = incremental ? new Set(startsByHalving(sizes, taskBytes).slice(1)) : undefined;
  const hotBytes = Math.max(2 * taskBytes, HOT_FACTOR * sizes.toSorted((a, b) => a - b)[partitions >> 1]);
  const spreadable = [...edges.keys()].filter((edge) => edges[edge].spread);

  const shares: Share[] = [];
  let room = -1;
  for (const [first, size] of sizes.entries()) {
    const largest = spreadable.toSorted((a, b) => byEdge[b][first] - byEdge[a][first]).at(0);
    if (largest !== undefined && byEdge[largest][first] > hotBytes) {
      const { pass, offset } = edges[largest].source;
      const weights = sizesOf(pass).map((encoded = '') => decodeSizes(encoded)[offset + first] ?? 0);
      const ranges = divide(weights, Math.max(taskBytes, sum(weights) / MAX_TASKS_PER_PARTITION));
      shares.push(...ranges.map((range) => ({ first, count: 1, only: { source: largest, ...range } })));
      room = -1;
      continue;
    }
    const last = shares.at(-1);
    // A task with nothing to read would only make an empty file.
    const fits = steadyStarts ? !steadyStarts.has(first) : size === 0 || size <= room || room === taskBytes;
    if (last !== undefined && !last.only && fits) last.count++;
    else {
      shares.push({ first, count: 1 });
      room = taskBytes;
    }
    room -= size;
  }
  return shares;
}

/** Where tasks start, so that a partition that grows can divide its own task, and moves no other. */
function startsByHalving(sizes: readonly number[], taskBytes: number, first = 0): number[] {
  if (sum(sizes) === 0) return [];
  if (sizes.length === 1 || sum(sizes) <= taskBytes) return [first];
  const half = sizes.length >> 1;
  return [
    ...startsByHalving(sizes.slice(0, half), taskBytes, first),
    ...startsByHalving(sizes.slice(half), taskBytes, first + half),
  ];
}

function totalsOf({ pass, offset }: ShuffleSource, partitions: number, sizesOf: SizesOf): number[] {
  const totals = new Array<number>(partitions).fill(0);
  for (const encoded of sizesOf(pass)) {
    const sizes = decodeSizes(encoded ?? '');
    for (let partition = 0; partition < partitions; partition++) totals[partition] += sizes[offset + partition] ?? 0;
  }
  return totals;
}

/** Ranges of neighbouring writers, each ended once it weighs enough. */
function divide(weights: readonly number[], enough: number): { start: number; end: number }[] {
  const starts = [0];
  let held = 0;
  for (const [writer, weight] of weights.entries()) {
    if (held >= enough && weight > 0) {
      starts.push(writer);
      held = 0;
    }
    held += weight;
  }
  return starts.map((start, index) => ({ start, end: starts[index + 1] ?? weights.length }));
}

function sum(numbers: readonly number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
