/**
 * Millrace as a library: what a pipeline or a job is written with, and functions for running one.
 *
 * @packageDocumentation
 */
import { pipelineHost } from '../pipeline/api/host.js';
import { collectRows, resultRows, type RowsOptions } from './rows.js';
import './script-services.js';

export type { BatchService, CallContext, ServiceOptions, SingleService } from '../lib/calls/define-service.js';
export { defineJob, defineService, defineStep } from '../lib/job/define.js';
export type { Context, Emit, Input, Job, Key, Output, Pair, Step, SteppedJob, TaskInfo } from '../lib/job/define.js';
export type { ColumnTypes } from '../lib/job/column-types.js';
export { MillraceError, type Failure } from '../lib/job/failure.js';
export type { ServiceFigures, Summary } from '../lib/job/summary.js';
export type { AttemptLog, JobNotice, JobStatus } from './job-status.js';
export type { ClusterOptions, JobOptions, RunOptions } from './options.js';
export { cancel, logs, status, watch } from './remote.js';
export { run, submit } from './run.js';
export * from '../pipeline/api/index.js';

/** True in a process that Millrace has loaded a plugin into, for planning too. Guard a plugin's own `rows()` with it. */
export const isTask: boolean = pipelineHost().isTask;

/**
 * Runs a job as `run` does, and yields the values of its result with their types intact. A job's pairs come as
 * `{ key, value }`. Nothing starts until the first value is asked for.
 */
export function rows<Row = unknown>(options: RowsOptions): AsyncGenerator<Row, void> {
  return resultRows(options) as AsyncGenerator<Row, void>;
}

pipelineHost().collect = collectRows;
