// Workers are trusted to run the job, but not to be free of bugs. Nothing that they send is journaled unchecked.
import { failure, type Failure } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import type { JobShape, StagedFile, TaskResult } from '../lib/job/spec.js';
import { RpcError } from '../lib/rpc/api.js';
import type * as mr from '../lib/rpc/generated/mr/v1/mr.js';
import { SUCCESS_NAME } from './output/obstacles.js';
import { STAGING_NAME } from './output/staging.js';
import type { Greeting } from './scheduler/adoption.js';
import type { News } from './scheduler/reports.js';

const MAX_WAIT_MS = 60_000;
const MAX_ID_LENGTH = 512;
const MAX_LINE_LENGTH = 2000;
const MAX_DETAIL_LENGTH = 16_000;
const MAX_HOT_KEYS = 10;
const NONE = Object.freeze([]) as never[];

export function invalid(message: string): RpcError {
  return new RpcError('INVALID_ARGUMENT', message);
}

export function readId(field: string, id: string, { optional = false } = {}): string {
  if (id === '' && !optional) throw invalid(`${field} is missing`);
  if (id.length > MAX_ID_LENGTH) throw invalid(`${field} is longer than ${MAX_ID_LENGTH} characters`);
  return id;
}

export function readGreeting({ workerId, requestId, waitMs, worker }: mr.GetReduceTaskRequest): Greeting {
  readId('request_id', requestId, { optional: true });
  const greeting: Greeting = { workerId: readId('worker_id', workerId), waitMs: Math.min(waitMs, MAX_WAIT_MS) };
  if (worker) {
    const { slots, planVersion = 1 } = worker;
    greeting.info = { address: readId('address', worker.address, { optional: true }), slots, planVersion };
  }
  if (worker?.pluginDigest) {
    greeting.plugin = {
      digest: readId('plugin_digest', worker.pluginDigest),
      shape: readShape(worker.pluginShapeJson),
    };
  }
  return greeting;
}

/** Only a light check, to keep a schema library out of start-up. Planning refuses what this lets through. */
function readShape(json: string): JobShape {
  try {
    const shape = JSON.parse(json) as JobShape;
    const isCount = (count = 0): boolean => Number.isInteger(count) && count >= 0 && count <= LIMITS.reducers;
    const isSound = shape.graph
      ? shape.steps.length === 0
      : shape.steps[0].sources.length > 0 && isCount(shape.steps[0].reducers);
    if (Array.isArray(shape.inputs) && isSound) return shape;
  } catch {
    // It is refused below, like any other shape that is not one.
  }
  throw invalid('plugin_shape_json does not describe a plugin');
}

export function readNews({ state, progress, result, failure }: mr.ReportMapTaskRequest): News {
  switch (state) {
    case 'ATTEMPT_STATE_RUNNING':
      return { state: 'running', progress: progress && readProgress(progress) };
    case 'ATTEMPT_STATE_SUCCEEDED':
      return { state: 'succeeded', result: result && readResult(result) };
    case 'ATTEMPT_STATE_FAILED':
      return { state: 'failed', failure: failure && readFailure(failure) };
    default:
      throw invalid('state must be ATTEMPT_STATE_RUNNING, ATTEMPT_STATE_SUCCEEDED or ATTEMPT_STATE_FAILED');
  }
}

function readProgress({ ticks, fraction, activity, inputBytes, callsServices }: mr.Progress): mr.Progress {
  const progress = { ticks: ticks || 0, fraction: Math.min(1, Math.max(0, fraction || 0)), activity: cut(activity) };
  return { ...progress, inputBytes, ...(callsServices && { callsServices }) };
}

export function readPermits(permits: mr.PermitRequest): mr.PermitRequest {
  const times = permits.asks.flatMap(({ intervalMs, pauseMs, bookedMs }) => [intervalMs, pauseMs, bookedMs]);
  const numbers = [permits.sequence, ...times, ...Object.values(permits.tallies)];
  if (!numbers.every((number) => number >= 0 && number < Infinity)) throw invalid('permits has a number out of range');
  for (const { service } of permits.asks) readId('service', service);
  return permits;
}

function readFailure({ code, message, detail, hint, mapAttempts, workerId }: mr.Failure): Failure {
  const extras = { detail: cut(detail, MAX_DETAIL_LENGTH), hint: cut(hint), mapAttempts, workerId: cut(workerId) };
  return { ...failure('plugin-error', cut(message), extras), ...(code !== '' && { code: cut(code) }) };
}

function readResult(result: mr.TaskResult): TaskResult {
  const { counters, outputs, digest, stats, badRecords, badRecordsFile, boundaries, hotKeys } = result;
  const { partitionSizes, tallies = {} } = result;
  for (const [name, amount] of [...Object.entries(counters), ...Object.entries(tallies)]) {
    if (name.length > LIMITS.counterNameLength) throw invalid(`the name of counter "${cut(name)}" is too long`);
    if (!Number.isFinite(amount)) throw invalid(`counter "${name}" is ${amount}`);
  }
  return {
    counters,
    outputs: orNone(outputs.map(readStagedFile)),
    digest: readId('digest', digest, { optional: true }),
    stats,
    badRecords,
    badRecordsFile: badRecordsFile && readStagedFile(badRecordsFile),
    boundaries: orNone(boundaries),
    hotKeys: orNone(hotKeys.slice(0, MAX_HOT_KEYS).map(({ key, values }) => ({ key: cut(key), values }))),
    ...(partitionSizes !== undefined && { partitionSizes }),
    ...(Object.keys(tallies).length > 0 && { tallies }),
  };
}

/** Every task's result is kept, and most of a map's lists are empty, so those share one array. */
function orNone<Item>(items: Item[]): Item[] {
  return items.length > 0 ? items : NONE;
}

function readStagedFile({ name, staged, bytes, checksum, node, schema, empty }: mr.StagedFile): StagedFile {
  const parts = name.split('/');
  if (!parts.every(isPlainName) || parts[0] === SUCCESS_NAME || parts[0] === STAGING_NAME) {
    throw invalid(`${JSON.stringify(cut(name))} is not a name for a file in the output folder`);
  }
  if (!isPlainName(staged)) throw invalid(`${JSON.stringify(cut(staged))} is not a name for a staged file`);
  return { name, staged, bytes, checksum: readId('checksum', checksum, { optional: true }), node, schema, empty };
}

/** Whether the name, joined to a folder, gives something directly in that folder. */
export function isPlainName(name: string): boolean {
  return !/^\.{0,2}$|[/\0]/.test(name);
}

function cut(text: string, maxLength = MAX_LINE_LENGTH): string {
  return text.length > maxLength ? `${text.slice(0, maxLength)}…` : text;
}
