import { findJobReads } from '../lib/analysis/job-reads.js';
import { type DescribedShape, encodeReading } from '../lib/formats/reading.js';
import type { JobDefinition } from '../lib/job/definition.js';
import { shapeOf } from '../lib/job/definition.js';
import type { TaskResult } from '../lib/job/spec.js';
import type { Task } from './attempt.js';
import type { Exchange } from './exchange.js';
import { runMapTask } from './map-task.js';
import { runReduceTask } from './reduce-task.js';

/** A loaded plugin, whichever form its author chose. The engines know no more of it than this. */
export interface Program {
  /** Called at planning alone. */
  shape(): Promise<DescribedShape>;
  /** Runs one attempt of the stage that `task.plan` describes. */
  run(task: Omit<Task, 'job'>, exchange: Exchange): Promise<TaskResult>;
}

export function jobProgram(job: JobDefinition): Program {
  return {
    shape: async () => ({
      ...shapeOf(job),
      notes: await findJobReads(job),
      readings: Object.fromEntries([...job.inputs].map(([name, options]) => [name, encodeReading(options)])),
    }),
    run: (task, exchange) => (exchange.kind === 'reduce' ? runReduceTask : runMapTask)({ ...task, job }, exchange),
  };
}
