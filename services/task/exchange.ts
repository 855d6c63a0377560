import { unbatched } from '../lib/job/file-batch.js';
import type { NodeId } from '../lib/job/graph.js';
import { encodeSizes } from '../lib/job/partition-sizes.js';
import type { Split, TaskResult } from '../lib/job/spec.js';
import { encodeGroup, type Grouping } from '../lib/records/grouping.js';
import { MapOutput } from '../lib/records/map-output.js';
import { chooseBoundaries, type Partitioning } from '../lib/records/partition.js';
import type { Assignment, ShuffledRun } from './assignment.js';
import { openGroups, type Groups } from './groups.js';
import type { ProgressBoard } from './progress-board.js';
import { KeySample, sampleReading } from './sampling.js';

/** Progress asks only the latest readers, as a task may open one for each partition and edge. */
const WATCHED_READERS = 4;

export type Emit = (key: unknown, value?: unknown) => void;

/** What a task wrote to its shuffles. */
export interface Shuffled {
  result: Pick<TaskResult, 'digest' | 'boundaries' | 'partitionSizes'>;
  pairs: number;
  bytes: number;
}

/** What flows into and out of one attempt, but for the files that it stages. */
export class Exchange {
  /** A `sample` task runs its stage on a few records, and must keep nothing: no file, no count and no bad record. */
  readonly kind: Assignment['kind'];
  /** Of a reduce task, none. */
  readonly splits: readonly Split[] = [];
  /** In a sample task: how many records to take from the start of a split. */
  readonly quota?: (split: Split) => number;
  /** How many partitions a reduce task reads. No key is in two of them. */
  readonly partitions: number = 0;
  private readonly outputs = new Map<NodeId, MapOutput>();
  private readonly sample = new KeySample();
  private readonly bytesToMerge: number = 0;
  private readonly opened: Groups[] = [];
  private mergedBytes = 0;

  constructor(
    private readonly assignment: Assignment,
    private readonly board: ProgressBoard,
  ) {
    this.kind = assignment.kind;
    if (assignment.kind === 'reduce') {
      this.partitions = assignment.partitions.length;
      this.bytesToMerge = this.bytesOf({});
    } else if (assignment.kind === 'map') this.splits = [...unbatched(assignment.splits)];
    else ({ splits: this.splits, quota: this.quota } = sampleReading(assignment.plan, assignment.splits));
  }

  /** The files of a broadcast edge, to be read with `openSplit`. */
  broadcast(node: NodeId): Split[] {
    const files = this.assignment.plan.broadcasts[node];
    return files.map((file) => ({ ...file, source: '', start: 0, end: file.bytes, fromStep: true }));
  }

  /** Call it once for each of the plan's shuffles. Those of one stage share the task's memory. */
  openShuffle(node: NodeId, grouping: Grouping, choose?: (key: unknown, reducers: number) => unknown): Emit {
    const { plan, scratch } = this.assignment;
    const { partitions: reducers, partition } = plan.shuffles.find((shuffle) => shuffle.node === node)!;
    if (this.kind === 'sample') {
      return partition === 'range' ? (key) => this.sample.add(encodeGroup(key, grouping)) : () => {};
    }
    const partitioning: Partitioning = choose
      ? { kind: 'custom', choose }
      : partition === 'range'
        ? { kind: 'range', boundaries: plan.boundaries }
        : { kind: 'hash' };
    const memoryBytes = Math.floor(plan.settings.memoryBytes / plan.shuffles.length);
    const output = new MapOutput({
      grouping,
      partitioning,
      reducers,
      memoryBytes,
      scratch,
      onProgress: this.board.tick,
    });
    this.outputs.set(node, output);
    // V8 can inline the closures of one function, task after task, but only a single bound function.
    return (key, value) => output.emit(key, value);
  }

  /** The groups of every partition in turn, or of those runs alone that `only` names. Several may be open at once. */
  openGroups(grouping: Grouping, only: RunFilter = {}): Groups {
    const { plan, scratch } = this.assignment;
    const onProgress = (): void => {
      this.board.tick();
      const merged = this.opened.reduce((sum, { bytesRead }) => sum + bytesRead, this.mergedBytes);
      this.board.fraction = merged / Math.max(1, this.bytesToMerge);
    };
    const options = { grouping, memoryBytes: plan.settings.memoryBytes, scratch, onProgress };
    // A lone task of a measured shuffle has little to read, and people like a small result in the order of its keys.
    const partitions = plan.reducers === 1 ? [this.runsOf(only).flat()] : this.runsOf(only);
    const groups = openGroups(partitions, options);
    if (this.opened.push(groups) > WATCHED_READERS) this.mergedBytes += this.opened.shift()!.bytesRead;
    return groups;
  }

  /** The encoded size of what `openGroups` would read. */
  bytesOf(only: RunFilter): number {
    return this.runsOf(only)
      .flat()
      .reduce((sum, { start, end }) => sum + end - start, 0);
  }

  /** Writes the segment, if the stage has shuffles. Nothing may be emitted after it. */
  finish(): Shuffled {
    const { plan, segmentPath } = this.assignment;
    const nothing = { result: { digest: '', boundaries: [] }, pairs: 0, bytes: 0 };
    if (plan.shuffles.length === 0) return nothing;
    if (this.kind === 'sample') {
      const { partitions } = plan.shuffles.find(({ partition }) => partition === 'range')!;
      return { ...nothing, result: { digest: '', boundaries: chooseBoundaries(this.sample.keys, partitions) } };
    }
    this.board.begin('sorting the map output');
    const outputs = plan.shuffles.map(({ node }) => this.outputs.get(node)!);
    const { digest, bytes, runs, pairs } = MapOutput.finish(outputs, segmentPath);
    const isMeasured = plan.shuffles.some(({ measured }) => measured);
    const sizes = isMeasured && { partitionSizes: encodeSizes(runs.map(({ start, end }) => end - start)) };
    return { result: { digest, boundaries: [], ...sizes }, pairs, bytes };
  }

  private runsOf({ partition, node }: RunFilter): ShuffledRun[][] {
    const all = this.assignment.kind === 'reduce' ? this.assignment.partitions : [];
    const chosen = partition === undefined ? all : [all[partition]];
    return node === undefined ? chosen : chosen.map((runs) => runs.filter((run) => run.node === node));
  }
}

export interface RunFilter {
  /** From 0, and below `Exchange.partitions`. */
  partition?: number;
  /** The writer of one of the edges. */
  node?: NodeId;
}
