// What `mr` and the tasks on Spark's executors say to each other. Both ends always come from one installation.
import { createHash } from 'node:crypto';
import type { PassPlan, Shipped, Split, TaskResult } from '../lib/job/spec.js';

/** Marks what a plugin prints among the lines of an executor's log. */
export const PLUGIN_OUTPUT_PREFIX = 'millrace| ';

export interface SparkPlan {
  jobId: string;
  plan: PassPlan;
  /** The pass has a map stage and a reduce stage, which Spark's shuffle joins. */
  isPiped: boolean;
}

/** A task that Spark is handed as one line. A job's reduce task gets its pairs through Spark's shuffle instead. */
export type TaskInput = { index: number; splits: Split[] } | { index: number; reads: StoredShare[] };

/** Neighbouring partitions of the segments that some attempts left in the staging folder. */
export interface StoredShare {
  node: number;
  firstPartition: number;
  partitions: number;
  attemptIds: number[];
}

export interface IndexedResult {
  index: number;
  result: TaskResult;
}

/** What a task of a Spark job's last stage prints. */
export interface FinalLine extends IndexedResult {
  attemptId: number;
  /** From a job's reduce task. */
  shuffle?: {
    /** `digestOfAll` the segments that it read. */
    digest: string;
    /** The results that came through the shuffle to this task. Each map sends its own to one reduce task. */
    maps: IndexedResult[];
  };
}

/** Spark's pipes carry lines in the JVM's default character set, so only ASCII is safe. */
export function encodeLine(message: TaskInput | FinalLine | TaskResult): string {
  return Buffer.from(JSON.stringify(message)).toString('base64');
}

export function decodeLine<T>(line: string): T {
  return JSON.parse(Buffer.from(line, 'base64').toString()) as T;
}

export function digestOfAll(segments: readonly { digest: string }[]): string {
  const hash = createHash('sha256');
  for (const { digest } of segments) hash.update(`${digest}\n`);
  return hash.digest('hex');
}

/** Where a file lies in the shipped package. */
export function shippedPath({ digest, fileName }: Shipped): string {
  return `job/${digest}/${fileName}`;
}
