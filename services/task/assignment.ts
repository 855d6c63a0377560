import type { NodeId } from '../lib/job/graph.js';
import type { PassPlan, Split } from '../lib/job/spec.js';
import type { Run } from '../lib/records/run.js';

/** One attempt, with everything it needs brought to this machine. */
export type Assignment = MapAssignment | ReduceAssignment;

interface AssignmentBase {
  jobId: string;
  attemptId: number;
  index: number;
  /** Its broadcasts may name this machine's copies. */
  plan: PassPlan;
  /** The plugin's bundle, a file that `import()` loads. */
  pluginPath: string;
  /** Local paths of the side files, by name. */
  files: Record<string, string>;
  /** An existing folder for this attempt alone. Whoever made it removes it. */
  scratch: string;
  /** Where to leave the segment, if the stage writes shuffles. */
  segmentPath: string;
}

export interface MapAssignment extends AssignmentBase {
  kind: 'map' | 'sample';
  splits: Split[];
}

export interface ReduceAssignment extends AssignmentBase {
  kind: 'reduce';
  /** For each partition that the task reads, its runs: in the order of the edges, and then of the writers' tasks. */
  partitions: ShuffledRun[][];
}

export interface ShuffledRun extends Run {
  /** The node that wrote it. */
  node: NodeId;
}
