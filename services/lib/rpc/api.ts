// The services as plain async interfaces. A gRPC client and an in-process coordinator both fit them, and this file
// loads no gRPC code.
import type * as jobs from './generated/mr/v1/jobs.js';
import type * as mr from './generated/mr/v1/mr.js';
import type * as shuffle from './generated/mr/v1/shuffle.js';

/** The signal aborts when the caller cancels or its connection breaks. */
type Unary<Request, Response> = (request: Request, signal?: AbortSignal) => Promise<Response>;
type Streaming<Request, Response> = (request: Request, signal?: AbortSignal) => AsyncIterable<Response>;

export interface CoordinatorApi {
  getMapTask: Unary<mr.GetMapTaskRequest, mr.GetMapTaskResponse>;
  reportMapTask: Unary<mr.ReportMapTaskRequest, mr.ReportMapTaskResponse>;
  getReduceTask: Unary<mr.GetReduceTaskRequest, mr.GetReduceTaskResponse>;
  reportReduceTask: Unary<mr.ReportReduceTaskRequest, mr.ReportReduceTaskResponse>;
  isFinish: Unary<mr.IsFinishRequest, mr.IsFinishResponse>;
}

export interface JobApi {
  listJobs: Unary<jobs.ListJobsRequest, jobs.ListJobsResponse>;
  getJob: Unary<jobs.GetJobRequest, jobs.GetJobResponse>;
  listTasks: Unary<jobs.ListTasksRequest, jobs.ListTasksResponse>;
  listWorkers: Unary<jobs.ListWorkersRequest, jobs.ListWorkersResponse>;
  getLogs: Unary<jobs.GetLogsRequest, jobs.GetLogsResponse>;
  submitJob: Unary<jobs.SubmitJobRequest, jobs.SubmitJobResponse>;
  watchJob: Streaming<jobs.WatchJobRequest, jobs.WatchJobResponse>;
  cancelJob: Unary<jobs.CancelJobRequest, jobs.CancelJobResponse>;
}

/** The part of `JobService` that the server answers from its flags. */
export interface DefaultsApi {
  getDefaults: Unary<jobs.GetDefaultsRequest, jobs.GetDefaultsResponse>;
}

export interface BlobApi {
  hasBlob: Unary<jobs.HasBlobRequest, jobs.HasBlobResponse>;
  putBlob: Unary<AsyncIterable<jobs.PutBlobRequest>, jobs.PutBlobResponse>;
  getBlob: Streaming<jobs.GetBlobRequest, jobs.GetBlobResponse>;
}

export interface ShuffleApi {
  fetchPartition: Streaming<shuffle.FetchPartitionRequest, shuffle.FetchPartitionResponse>;
}

/** In a coordinator's answers to health checks. It rises with each change of leader. */
export const TERM_HEADER = 'millrace-term';

/** With `UNAVAILABLE`, the answer to every call on a coordinator that does not lead. */
export const STANDING_BY = 'it is a standby, and not the leader';

export type RpcStatus = keyof typeof import('@grpc/grpc-js').status;

export class RpcError extends Error {
  override readonly name = 'RpcError';

  constructor(
    readonly status: RpcStatus,
    message: string,
  ) {
    super(message);
  }
}

/** Something answers at the address, but the two ends do not agree on TLS. */
export class TlsMistake extends RpcError {
  constructor(
    message: string,
    readonly hint: string,
  ) {
    super('UNAVAILABLE', message);
  }
}
