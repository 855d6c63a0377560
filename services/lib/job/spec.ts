import type { Failure } from './failure.js';
import type { Graph, NodeId } from './graph.js';
import { MiB } from './units.js';

/** The latest version of specs, and of the plans that tasks get. A job has the lowest that can express it. */
export const SPEC_VERSION = 2;
export type SpecVersion = 1 | typeof SPEC_VERSION;

/** A planned job: all that a coordinator needs, as JSON, with no plugin code to run. */
export interface JobSpec {
  version: SpecVersion;
  /** For people: the plugin's name. */
  name: string;
  /** A digest of the plugin file's real path, which stays the same when the file is edited. */
  origin?: string;
  /** Absent when the workers bring the plugin. The first worker then supplies the shape. */
  plugin?: Shipped;
  shape?: JobShape;
  /** By name; inputs given without a name are under `UNNAMED_INPUT`. */
  inputs: Record<string, InputFile[]>;
  files: Record<string, Shipped>;
  params: Record<string, string>;
  output: OutputTarget;
  settings: Settings;
}

export const UNNAMED_INPUT = '';

/** The lowest version that expresses a job, so that coordinators and workers of earlier releases can run it. */
export function specVersionOf({ shape, inputs }: Pick<JobSpec, 'shape' | 'inputs'>): SpecVersion {
  const hasDetail = Object.values(inputs).some((files) => files.some(({ detail }) => detail !== undefined));
  return hasDetail || shape?.graph ? 2 : (shape?.version ?? 1);
}

/** A file that travels with the job. */
export interface Shipped {
  /** SHA-256, in hex. */
  digest: string;
  fileName: string;
}

export interface InputFile {
  /** Starts as the user typed it. */
  path: string;
  /** An absolute path or an s3:// URL. */
  location: string;
  bytes: number;
  /** The modification time or ETag that the file must keep. */
  version: string;
  /** What else its reader must know, as JSON: a member of an archive, partition values, the split of a `source`. */
  detail?: string;
}

/** The records that start in `[start, end)` of a file. */
export interface Split extends InputFile {
  /** The `name` of a `SourceShape`. */
  source: string;
  start: number;
  end: number;
  fromStep: boolean;
}

export interface OutputTarget {
  /** An absolute path or an s3:// URL. */
  location: string;
  overwrite: boolean;
  /** Replace only the folders that the job writes, whatever `overwrite` says. */
  overwritePartitions?: true;
  /** The result is printed and removed, so the next run of the same command has another location. */
  temporary?: boolean;
  /** `hadoop` names the files `part-00000` onward, leaves `_SUCCESS` empty, and wants a folder of its own. */
  layout: 'millrace' | 'hadoop';
}

export interface Settings {
  /** For steps that name none. Absent: from the input's size. */
  reducers?: number;
  /** Absent: from the input's size, or one task per file if the workers bring the plugin. */
  splitBytes?: number;
  memoryBytes: number;
  maxAttempts: number;
  maxBadRecords: number;
  stallMs: number;
  /** Read only this many records from the start of each input. */
  sampleRecords?: number;
  /** Plan so that a changed file moves only its own tasks, and take from the cache what has been done before. */
  incremental?: boolean;
  /** Where reusable work lives: an absolute path or an s3:// URL. Absent: nothing is kept. */
  cache?: string;
  /** Do not go on from the work of a run that was killed or failed. */
  fresh?: boolean;
  /** The checkpoint or step whose rows are the result. */
  until?: string;
  /** The result is for `rows()` or `collect()`, and so is written in the step format, which keeps every type. */
  values?: boolean;
  /** Input options from the command line. The plugin's own values win. */
  read: { encoding?: string; delimiter?: string; skipRows?: number };
}

export const DEFAULT_SETTINGS: Settings = {
  memoryBytes: 256 * MiB,
  maxAttempts: 4,
  maxBadRecords: 0,
  stallMs: 120_000,
  read: {},
};

/** What planning needs to know of a plugin. A runner finds it out by loading the plugin. */
export interface JobShape {
  /** The names of its inputs; `[UNNAMED_INPUT]` if it names none. */
  inputs: string[];
  /** Empty for a pipeline. */
  steps: StepShape[];
  /** Of a pipeline. A job's steps are compiled to one. */
  graph?: Graph;
  /** JSON that the plugin worked out at planning, and that each of its tasks is given. */
  notes?: unknown;
  /** When the job started, in epoch milliseconds. A resumed job keeps its own. */
  now?: number;
  /** The pipeline read `now` while it was built. */
  usesNow?: true;
  /** The checkpoints that its inputs lie in, which must not be pruned while it runs. */
  checkpoints?: { name: string; key: string }[];
  /** Those that the plugin defines as it loads. */
  services?: { name: string; concurrency?: number }[];
  /** 2 if a worker of the first release would get it wrong. */
  version?: SpecVersion;
}

export interface StepShape {
  name: string;
  /** In the order that their values reach `reduce`. */
  sources: SourceShape[];
  reducers?: number;
  /** A field of the step that would have no effect without a reduce stage. */
  needsReducers?: string;
  partition: 'hash' | 'range' | 'custom';
  backups: boolean;
  /** Never put two files in one task. */
  filePerTask: boolean;
  /** The last step never repeats: a plugin that ends so is given one more step, which writes the result. */
  repeat?: { while: string; max: number };
}

export interface SourceShape {
  /** Which of the step's map functions reads it. */
  name: string;
  /** An input's name, or an earlier step's index. Absent: nothing is read in the first round. */
  from?: string | number;
  splittable: boolean;
  /** From the second round on, the step's own output takes this source's place. */
  fedBack: boolean;
}

/** The pairs of one node. A task writes one segment, which holds its stage's shuffles one after another. */
export interface ShufflePlan {
  node: NodeId;
  partitions: number;
  partition: 'hash' | 'range' | 'custom';
  /** Its readers will be counted from the sizes of its partitions, so each task reports them. */
  measured?: true;
}

/** Of the pass that writes tables again to make them agree. */
export interface ConformPlan {
  /** What the files are to become. The `detail` of each names one by its place. */
  schemas: string[];
}

/** What all tasks of one stage share. A pass is one run of a step. */
export interface PassPlan {
  version: SpecVersion;
  plugin?: Shipped;
  files: Record<string, Shipped>;
  params: Record<string, string>;
  settings: Settings;
  layout: OutputTarget['layout'];
  /** The job's own folder in the output's staging folder. Attempts write there, and never create it. */
  staging: string;
  step: number;
  /** From 0. */
  round: number;
  /** The pass's numbers of tasks. A pipeline's pass has only one of the two kinds. */
  maps: number;
  reducers: number;
  /** The nodes that run in the pass, a root before those fused into it. */
  nodes: NodeId[];
  /** Those that this stage writes. */
  shuffles: ShufflePlan[];
  /** The stored rows that every task gets, by the node that wrote them. */
  broadcasts: Record<NodeId, InputFile[]>;
  conform?: ConformPlan;
  /** The shape's. */
  notes?: unknown;
  now?: number;
  /** Of range partitions: encoded keys in base64. */
  boundaries: string[];
  /** The totals of earlier steps, and of the round before. */
  counters: Record<string, number>;
}

export interface StagedFile {
  /** Its path in the published result. */
  name: string;
  /** Its name in `PassPlan.staging`. */
  staged: string;
  bytes: number;
  /** `crc32:` and eight hex digits. */
  checksum: string;
  /** The node that wrote it. Absent in a job of steps, whose stages each have one. */
  node?: number;
  /** Of a table: its columns, in a form that only the writers read. All files of an output are made to agree. */
  schema?: string;
  /** It holds no record. */
  empty?: boolean;
}

export interface TaskStats {
  recordsIn: number;
  recordsOut: number;
  bytesIn: number;
  bytesOut: number;
}

export interface HotKey {
  key: string;
  values: number;
}

/** What a successful attempt leaves. mr.proto has the same message. */
export interface TaskResult {
  counters: Record<string, number>;
  outputs: StagedFile[];
  digest: string;
  stats?: TaskStats;
  badRecords: number;
  badRecordsFile?: StagedFile;
  boundaries: string[];
  hotKeys: HotKey[];
  /** Of the segment's partitions, if any of its shuffles is measured: see `encodeSizes`. */
  partitionSizes?: string;
  /** The engine's own counts, such as the rows into an operator. They add up as counters do. */
  tallies?: Record<string, number>;
}

/** The tallies that the engine itself keeps. */
export const TALLIES = {
  localBytes: 'bytes:local',
  fetchedBytes: 'bytes:fetched',
  /** The result came from the cache. */
  reused: 'tasks:reused',
  /** The plugin read `context.task.index`, so the result is of no use to a task with another. */
  usedIndex: 'tasks:used-index',
  /** The plugin read `now`, so the result is of no use to a later job. */
  usedNow: 'tasks:used-now',
} as const;

export type TaskOutcome = { ok: true; result: TaskResult } | { ok: false; failure: Failure };
