// The physical plan: what a task does for each node of the job's graph. It travels as the shape's notes, and so is a
// stored format.
import type { Need } from '../lib/analysis/needs.js';
import type { WriteOptions } from '../lib/formats/write.js';
import type { NodeId } from '../lib/job/graph.js';
import type { Aggregate, CodeRef, JoinKind, Named, Ordering, Selector } from './operators.js';

/** The fields that rows keep on their way between tasks, by place and with no names; or all, with their names. */
export type Layout = readonly string[] | 'all';

export type Side = 'left' | 'right';

/** How a join makes its rows from the two sides. */
export interface Pairing {
  how: JoinKind;
  /** The number of its keys. */
  width: number;
  shared: readonly string[];
  prefix: string;
  layouts: Record<Side, Layout>;
  result: Layout;
  /** What later operators do with the joined rows. */
  need: Need;
}

export interface Folding {
  keys: Named<Selector>;
  aggregates: Named<Aggregate>;
}

/** Rows that are shuffled by a key, and sorted within it. */
export interface Arrangement {
  keys: readonly Selector[] | 'row';
  orders: readonly Ordering[];
  layout: Layout;
  /** Only so many rows of each key are wanted. */
  keep?: number;
  /** The key is given to a function, so it must arrive with its types. */
  givesKey?: true;
}

/** The first step of a stage. */
export type RootStep =
  | { kind: 'scan'; reading: string; need: Need; filter?: CodeRef; folderFilters: readonly CodeRef[] }
  | { kind: 'values'; values: CodeRef; need: Need }
  | { kind: 'source'; read: CodeRef; need: Need }
  | { kind: 'load'; layout: Layout; width?: number }
  | ({ kind: 'finish-fold' } & Folding)
  | ({ kind: 'gather' } & Arrangement)
  | ({ kind: 'map-groups'; names: readonly string[]; code: CodeRef } & Arrangement)
  /** `held` is the side whose rows of one key are held while the other's stream by. */
  | ({ kind: 'merge-join'; held: Side } & Pairing)
  | { kind: 'commit' | 'abort'; code: CodeRef };

/** A step that is given rows, and gives rows. From a `key` to the join that follows, each row has its key beside it. */
export type RowStep =
  | { kind: 'map' | 'flatMap' | 'filter'; code: CodeRef }
  | { kind: 'mapAsync'; code: CodeRef; concurrency?: number }
  | { kind: 'extend'; fields: Named<CodeRef>; layout: Layout }
  | { kind: 'rename'; names: Named<string>; layout: Layout }
  | { kind: 'select'; fields: readonly string[] }
  | { kind: 'sample'; fraction: number; seed: number }
  | { kind: 'take'; count: number }
  | { kind: 'pass' }
  | { kind: 'key'; side: Side; keys: readonly Selector[]; keepsNulls: boolean }
  /** Drops most of the rows whose key is not among the hashes that these nodes stored. */
  | { kind: 'sift'; from: readonly NodeId[]; width: number }
  | ({ kind: 'probe'; from: readonly NodeId[]; held: Side } & Pairing);

/** The last step of a branch. With `keysOnly`, a row may be left out if its key has been seen. */
export type LeafStep =
  | { kind: 'store'; layout: Layout; width?: number; keysOnly?: true }
  | { kind: 'store-hashes'; width: number }
  | ({ kind: 'fold' } & Folding)
  | ({ kind: 'shuffle' } & Arrangement)
  | { kind: 'shuffle-side'; side: Side; width: number; layout: Layout; keysOnly?: true }
  | { kind: 'write'; format: WriteOptions | 'step'; folder: string; partitionBy: readonly string[] }
  | { kind: 'stage'; code: CodeRef };

export type Step = RootStep | RowStep | LeafStep;

export interface TaskNode<Kind extends Step = Step> {
  step: Kind;
  /** The nodes that it may be fused into. One of them runs. */
  parents: readonly NodeId[];
  /** The operator that it stands for, or is a part of. */
  operator: { id: number; name: string; at: string };
  /** Which of the operator's tallies it keeps. */
  tallies: readonly ('in' | 'out')[];
  /** Present if it, or a later step, may change the rows that it is given. */
  changes?: Pick<Need, 'changesRow' | 'changes'>;
}

export interface PipelineNotes {
  fingerprint: string;
  /** By the ids of the graph's nodes. */
  nodes: TaskNode[];
}
