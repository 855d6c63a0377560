import type { Context } from '../../lib/job/context.js';

/** The second argument of an operator's function. Its members are those of a job's context. */
export type RowContext = Pick<Context, 'count' | 'file' | 'signal' | 'progress' | 'params' | 'files'>;

/** What the functions of `source` and `write.to` get. */
export type TaskContext = RowContext & Pick<Context, 'task'>;

/** What a plugin gets whose default export is a function. */
export interface PipelineArguments extends Pick<Context, 'params' | 'files'> {
  /** When the job started. It is the same in every task, and after a resume. */
  readonly now: Date;
}
