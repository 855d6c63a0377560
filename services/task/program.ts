import { findJobReads } from '../lib/analysis/job-reads.js';
import { type DescribedShape, encodeReading } from '../lib/formats/reading.js';
import type { JobDefinition } from '../lib/job/definition.js';
import { shapeOf } from '../lib/job/definition.js';
import { jobUntil } from '../lib/job/normalize.js';
import type { TaskResult } from '../lib/job/spec.js';
import type { Task } from './attempt.js';
import type { Exchange } from './exchange.js';
import { runMapTask } from './map-task.js';
import { runReduceTask } from './reduce-task.js';

/** What a plugin may be told at planning. */
export interface Circumstances {
  params: Record<string, string>;
  /** Local paths of the side files, by name. */
  files: Record<string, string>;
  /** In epoch milliseconds. */
  now: number;
  /** The checkpoint or step to stop at. */
  until?: string;
}

/** A loaded plugin, whichever form its author chose. The engines know no more of it than this. */
export interface Program {
  /** Called at planning alone. */
  shape(circumstances: Circumstances): Promise<DescribedShape>;
  /** Runs one attempt of the stage that `task.plan` describes. */
  run(task: Omit<Task, 'job'>, exchange: Exchange): Promise<TaskResult>;
}

export function jobProgram(whole: JobDefinition): Program {
  return {
    shape: async ({ until }) => {
      const job = jobUntil(whole, until);
      const readings = Object.fromEntries([...job.inputs].map(([name, options]) => [name, encodeReading(options)]));
      return { ...shapeOf(job), notes: await findJobReads(job), readings, ...(until !== undefined && { version: 2 }) };
    },
    run: (task, exchange) => {
      const job = jobUntil(whole, task.plan.settings.until);
      return (exchange.kind === 'reduce' ? runReduceTask : runMapTask)({ ...task, job }, exchange);
    },
  };
}
