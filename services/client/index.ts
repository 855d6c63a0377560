/**
 * Millrace as a library: types for writing a job, and functions for running one.
 *
 * @packageDocumentation
 */
import './script-services.js';

export type { ServiceFigures } from '../lib/calls/figures.js';
export type { BatchService, CallContext, ServiceOptions, SingleService } from '../lib/calls/define-service.js';
export { defineJob, defineService, defineStep } from '../lib/job/define.js';
export type { Context, Emit, Input, Job, Key, Output, Pair, Step, SteppedJob, TaskInfo } from '../lib/job/define.js';
export { MillraceError, type Failure } from '../lib/job/failure.js';
export type { Summary } from '../lib/job/summary.js';
export type { AttemptLog, JobNotice, JobStatus } from './job-status.js';
export type { ClusterOptions, JobOptions, RunOptions } from './options.js';
export { cancel, logs, status, watch } from './remote.js';
export { run, submit } from './run.js';
