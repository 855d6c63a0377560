export const SUMMARY_VERSION = 1;

/** What a service has cost. */
export interface ServiceFigures {
  /** Calls made, retries among them. */
  calls: number;
  /** Answers that took no call: from the cache, or shared by equal arguments. */
  remembered: number;
  retries: number;
  /** How long calls waited for the rate, the concurrency or a retry, added up over tasks. */
  waitedMs: number;
}

/** The contents of `_SUCCESS`. Later releases may add fields, and never change these. */
export interface Summary {
  version: typeof SUMMARY_VERSION;
  /** The job's id. */
  job: string;
  name: string;
  /** Tells apart plugins of one name: see `JobSpec.origin`. */
  origin?: string;
  /** ISO 8601. */
  startedAt: string;
  finishedAt: string;
  /** Present if the job ran under `--sample`, and so read only this many records. */
  sampleRecords?: number;
  counters: Record<string, number>;
  /** In task order; by name if partitions of an earlier result were kept. */
  outputs: PublishedFile[];
  tasks: { map: number; reduce: number };
  attempts: { total: number; failed: number; backups: number };
  badRecords: { count: number; files: PublishedFile[] };
  /** One entry per step or stage, or per round of a step that repeats. */
  steps: StepSummary[];
  /** By name, what the services cost the accepted attempts. Absent if none was called. */
  services?: Record<string, ServiceFigures>;
  /** Under `--incremental`: how many of the tasks were taken from the cache. */
  reusedTasks?: number;
  /** On a cluster: the share of the shuffled and broadcast bytes that tasks found on their own worker. */
  localShare?: number;
  /** What looks like a mistake in the plugin, though the job succeeded. */
  warnings?: string[];
}

export interface PublishedFile {
  /** Relative to the output folder. */
  name: string;
  bytes: number;
  /** `crc32:` and eight hex digits. */
  checksum: string;
}

export interface StepSummary {
  name: string;
  /** From 0. */
  round: number;
  maps: number;
  reducers: number;
  recordsIn: number;
  bytesIn: number;
  shuffledBytes: number;
  recordsOut: number;
  /** The keys that brought `reduce` the most values. `hot` marks those that stand out enough to hold a task up. */
  hotKeys: { key: string; values: number; hot?: true }[];
  /** The input of the largest reduce task over that of the mean one. */
  skew: number;
  /** From when it could start until it finished. Stages that run side by side overlap. */
  ms?: number;
  /** Of a pipeline's stage. `at` is the operator's file and line. */
  operators?: { name: string; at: string; rowsIn: number; rowsOut: number }[];
}
