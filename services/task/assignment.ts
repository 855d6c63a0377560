import type { PassPlan, Split } from '../lib/job/spec.js';
import type { Run } from '../lib/records/run.js';

/** One attempt, with everything it needs brought to this machine. */
export type Assignment = MapAssignment | ReduceAssignment;

interface AssignmentBase {
  jobId: string;
  attemptId: number;
  index: number;
  plan: PassPlan;
  /** The plugin's bundle, a file that `import()` loads. */
  pluginPath: string;
  /** Local paths of the side files, by name. */
  files: Record<string, string>;
  /** An existing folder for this attempt alone. Whoever made it removes it. */
  scratch: string;
}

export interface MapAssignment extends AssignmentBase {
  kind: 'map' | 'sample';
  splits: Split[];
  /** Where to leave the segment, if the step has reducers. */
  segmentPath: string;
}

export interface ReduceAssignment extends AssignmentBase {
  kind: 'reduce';
  /** This partition of every segment, in the order of the map tasks. */
  runs: Run[];
}
