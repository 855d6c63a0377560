// A pass is one run of a step. These types are journaled, and so are a stored format.
import type { NodeId } from '../lib/job/graph.js';
import type { ConformPlan, ShufflePlan, Split, StagedFile, TaskStats } from '../lib/job/spec.js';
import type { StepSummary } from '../lib/job/summary.js';

export interface Position {
  step: number;
  /** From 0. */
  round: number;
}

export type TaskKind = 'sample' | 'map' | 'reduce';

/** Every choice that was made for a pass. */
export interface PassTasks {
  /** The splits of each map task. */
  maps: Split[][];
  reducers: number;
  /** The splits of the task that chooses range boundaries, if the pass needs one. */
  sample?: Split[];
  nodes: NodeId[];
  /** Written by its map tasks or, if it has none, by its reduce tasks. */
  shuffles: ShufflePlan[];
  /** What its reduce tasks read, in the order of the edges. */
  sources: ShuffleSource[];
  /** For each reduce task. If absent, each reads the partition that has its index. */
  shares?: Share[];
  /** The passes whose results went into these choices, or flow into its tasks. */
  parents: number[];
  conform?: ConformPlan;
}

export interface ShuffleSource {
  pass: number;
  node: NodeId;
  /** Where the shuffle's partitions start, among those of a segment. */
  offset: number;
}

/** Neighbouring partitions of every source. */
export interface Share {
  first: number;
  count: number;
  /** Of one source it reads only the segments of the tasks from `start` up to, but not including, `end`. */
  only?: { source: number; start: number; end: number };
}

/** What a finished pass leaves to later passes and to the summary. */
export interface PassReport extends Position {
  summary: StepSummary;
  stats: { map: TaskStats; reduce: TaskStats };
  counters: Record<string, number>;
  tallies?: Record<string, number>;
  outputs: StagedFile[];
  badRecords: number;
  badRecordFiles: StagedFile[];
}

/** A pass as an engine keeps it, in a list in which `number` is its place. */
export interface PassRecord extends Position {
  readonly number: number;
  plan: PassTasks;
  /** Once it is finished. */
  report?: PassReport;
  /** It was made from output that a redone task has since replaced, and counts for nothing. */
  discarded?: boolean;
}

/** The kind of the tasks that write the pass's segments. */
export function writerKind({ maps }: PassTasks): 'map' | 'reduce' {
  return maps.length > 0 ? 'map' : 'reduce';
}

export function writesSegments(tasks: PassTasks, kind: TaskKind): boolean {
  return tasks.shuffles.length > 0 && kind === writerKind(tasks);
}

/** The files that a node wrote in a finished pass. A job's tasks name no node, as only their last one writes files. */
export function filesOf({ plan, report }: PassRecord, node: NodeId): StagedFile[] {
  return report!.outputs.filter((file) => (file.node ?? plan.nodes.at(-1)) === node);
}

/** The reports that count, in an order that does not depend on which pass happened to run first. */
export function reportsOf(passes: readonly PassRecord[]): PassReport[] {
  return passes
    .flatMap(({ report, discarded }) => (discarded ? [] : (report ?? [])))
    .sort((a, b) => a.step - b.step || a.round - b.round);
}

/** What one reduce task reads of one source. */
export interface Reading extends ShuffleSource {
  edge: number;
  /** Among the partitions of a segment. */
  firstPartition: number;
  partitions: number;
  /** Whether it reads the segment of the writer's task with this index. */
  reads(writer: number): boolean;
}

export function readingsOf({ sources, shares }: PassTasks, index: number): Reading[] {
  const { first, count, only }: Share = shares?.[index] ?? { first: index, count: 1 };
  return sources.map((source, edge) => ({
    ...source,
    edge,
    firstPartition: source.offset + first,
    partitions: count,
    reads: (writer) => only?.source !== edge || (writer >= only.start && writer < only.end),
  }));
}
