// The graph that every plugin compiles to. It is JSON and part of the job spec, and so a stored format.

/** A node's place in `Graph.nodes`. */
export type NodeId = number;

export interface Graph {
  /** A node comes after all that it reads, and after those that its conditions measure. */
  nodes: GraphNode[];
  outputs: GraphOutput[];
}

/**
 * A piece of work with one output. A node that reads files, stored rows or shuffles is the root of a stage, and has
 * tasks. One that reads a fused edge runs inside the tasks of the node that it reads, so a stage is a tree of nodes.
 */
export interface GraphNode {
  name: string;
  /** An edge from a node that does not run is passed over. Of several fused edges, the conditions must leave one. */
  reads: Edge[];
  writes: 'fused' | 'shuffle' | 'rows' | 'result' | 'nothing';
  /** It runs only if all of these hold. */
  when?: Condition[];

  /** For the summary. A task tallies the rows of each as `in:ID` and `out:ID`. */
  operators?: { id: number; name: string; at: string }[];

  /** Of a root that reads files or stored rows: how they become tasks. By size, if absent. */
  cut?: 'file-per-task' | 'one-task';
  /**
   * Of a root that reads shuffles; `hash` if absent. A `range` shuffle has one writer, in a stage that reads files or
   * stored rows and writes no other range shuffle. A sample task runs that stage first, to choose the boundaries.
   */
  partition?: 'hash' | 'range' | 'custom';
  /**
   * Of a root that reads shuffles: its number of tasks, which wins over `--reducers`. With neither, `by-input` and
   * `range` count from what the writer reads, and all others from the bytes that were shuffled.
   */
  reducers?: number;
  sizing?: 'by-input';
  /** With false, no second attempt is started beside a live one, in whichever stage it runs. */
  backups?: false;
  /** Of a root that reads stored rows: it starts once no other work can run again, and so may do what is final. */
  last?: true;
  /** Of a root: it runs only if the job fails or is cancelled, after a node with `effects` and before any `last`. */
  onFailure?: true;
  /** It changes the world outside, so its tasks are never taken from the cache or from a failed job. */
  effects?: true;
  /** Of a node that writes `rows`: they are put in the cache once they are complete. */
  checkpoint?: { name: string; key: string };

  /** Of a root: the step that it is planned and reported with. Its own id, if absent. */
  step?: number;
  /** Of a step's first root: the step runs again while this counter is above 0. */
  repeat?: { while: string; max: number };
}

export type Edge =
  /** The files of `JobSpec.inputs[input]`. Their splits have `name` as their source. */
  | { kind: 'input'; name: string; input: string; splittable: boolean; rounds?: Rounds }
  /** The files of a node that writes `rows`, which lie in the job's staging folder. */
  | { kind: 'stored'; name: string; from: NodeId; splittable: boolean; rounds?: Rounds }
  /**
   * One share of a node's pairs. Equal keys arrive in the order of the edges, and then of the writer's tasks. With
   * `spread`, a partition that is far too large is divided among tasks, each of which gets all of the other edges' part.
   */
  | { kind: 'shuffle'; from: NodeId; spread?: true }
  /** All that a node wrote as `rows`, for every task. It is fetched once per worker. */
  | { kind: 'broadcast'; from: NodeId }
  | { kind: 'fused'; from: NodeId }
  /** Carries no data: the node waits for the other. */
  | { kind: 'after'; from: NodeId };

/** In a step that repeats, the rounds in which an edge is read. An edge for `later` rounds may read the step itself. */
export type Rounds = 'first' | 'later';

/**
 * A choice that is made late: whether the `rows` that some nodes wrote take at most `maxBytes`. A stage is planned only
 * when the conditions of all that may be fused into it are known, so `of` must not depend on that stage.
 */
export interface Condition {
  of: NodeId[];
  maxBytes: number;
  fits: boolean;
}

export interface GraphOutput {
  /** In the job's output; empty for its top. */
  folder: string;
  /** Nodes that write `result`. Their files are numbered through, in this order. */
  from: NodeId[];
}
