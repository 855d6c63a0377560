// The state, as JobService shows it.
import { unbatched } from '../lib/job/file-batch.js';
import type { Failure } from '../lib/job/failure.js';
import type { Edge } from '../lib/job/graph.js';
import type { TaskStats } from '../lib/job/spec.js';
import { counted } from '../lib/job/units.js';
import type * as api from '../lib/rpc/generated/mr/v1/jobs.js';
import { reportsOf } from '../plan/pass.js';
import { conformStep, readsShuffles, stepName } from '../plan/plan.js';
import { operatorsOf, sumCounters, summaryJson, sumTallies } from '../plan/results.js';
import { CLUSTER, type Notices } from './notices.js';
import { invalid } from './requests.js';
import * as query from './scheduler/queries.js';
import { isComplete } from './scheduler/stage.js';
import type { Attempt, Job, Pass, Stage, State, Task } from './scheduler/state.js';

const DEFAULT_PAGE_SIZE = 1000;
const MAX_PAGE_SIZE = 10_000;
const LOSS_SHOWN_MS = 3_600_000;

const TASK_KINDS = { sample: 'TASK_KIND_SAMPLE', map: 'TASK_KIND_MAP', reduce: 'TASK_KIND_REDUCE' } as const;
const TASK_STATES = {
  pending: 'TASK_STATE_PENDING',
  running: 'TASK_STATE_RUNNING',
  accepted: 'TASK_STATE_ACCEPTED',
} as const;
const OUTCOMES = {
  running: 'ATTEMPT_OUTCOME_RUNNING',
  accepted: 'ATTEMPT_OUTCOME_ACCEPTED',
  failed: 'ATTEMPT_OUTCOME_FAILED',
  dropped: 'ATTEMPT_OUTCOME_DROPPED',
} as const;

/** `live` are the tallies of running attempts. */
export function jobView(job: Job, notices: api.Notice[], live: readonly Record<string, number>[] = []): api.Job {
  const { phase } = job;
  const ending = phase.name === 'ended' ? phase.ending : undefined;
  const totals = [...reportsOf(job.passes), ...query.stagesInHand(job).map(totalsOf)];
  return {
    jobId: job.id,
    name: job.spec.name,
    state: jobState(job),
    output: job.spec.output.location,
    submittedAtMs: job.submittedAtMs,
    endedAtMs: phase.name === 'ended' ? phase.atMs : 0,
    passes: job.passes.map(passView),
    counters: sumCounters(totals),
    tallies: sumTallies([...totals, ...live.map((tallies) => ({ tallies }))]),
    restoredTasks: job.restored?.tasks,
    attempts: job.nextAttemptId - 1 - job.skippedIds,
    failedAttempts: job.failedAttempts,
    backupAttempts: job.backupAttempts,
    badRecords: query.badRecordCount(job),
    failure: failureOf(job),
    summaryJson: ending?.outcome === 'succeeded' ? summaryJson(ending.summary) : '',
    notices,
  };
}

function totalsOf({ counters, tallies }: Stage): Record<'counters' | 'tallies', Record<string, number>> {
  return { counters: Object.fromEntries(counters), tallies: Object.fromEntries(tallies) };
}

function failureOf({ phase, lastFailure, spec }: Job): Failure | undefined {
  if (phase.name !== 'ended') return lastFailure;
  if (phase.ending.outcome === 'succeeded') return undefined;
  const { failure } = phase.ending;
  if (!phase.keptTasks) return failure;
  const kept = `Kept ${counted(phase.keptTasks, 'finished task')} in ${spec.settings.cache}: the same command goes on from there, and --fresh starts over.`;
  return { ...failure, hint: [failure.hint, kept].filter(Boolean).join('\n') };
}

function jobState({ phase }: Job): api.JobState {
  if (phase.name !== 'ended') return phase.name === 'running' ? 'JOB_STATE_RUNNING' : 'JOB_STATE_PUBLISHING';
  if (phase.ending.outcome === 'failed') return 'JOB_STATE_FAILED';
  if (phase.ending.outcome === 'cancelled') return 'JOB_STATE_CANCELLED';
  return phase.released ? 'JOB_STATE_SUCCEEDED' : 'JOB_STATE_PUBLISHING';
}

function passView(pass: Pass): api.Pass {
  const { job, round, stages, plan, report, discarded = false } = pass;
  const tallies = sumTallies(report ? [report] : [stages.map, stages.reduce].map(totalsOf));
  const common = {
    step: stepName(job.plan, pass.step),
    round,
    parents: plan.parents.filter((parent) => readsFrom(pass, job.passes[parent])),
    startedAtMs: pass.plannedAtMs,
    operators: operatorsOf(job.plan, plan.nodes, tallies),
    discarded,
  };
  if (!report) return { ...common, map: stageView(stages.map), reduce: stageView(stages.reduce), hotKeys: [], skew: 0 };
  const { maps, reducers, hotKeys, skew, ms } = report.summary;
  const finished = (tasks: number, stats: TaskStats): api.Stage => ({
    tasks,
    accepted: tasks,
    running: 0,
    fraction: 1,
    stats,
  });
  return {
    ...common,
    map: finished(maps, report.stats.map),
    reduce: finished(reducers, report.stats.reduce),
    hotKeys,
    skew,
    ms,
  };
}

/** A pass also follows from those that it only waited for, or whose sizes chose its way. */
function readsFrom({ job, plan, step }: Pass, parent: Pass): boolean {
  const edges = plan.nodes.flatMap((node) => job.plan.nodes[node]?.reads ?? []);
  const isOfParent = (edge: Edge): boolean =>
    edge.kind !== 'input' && edge.kind !== 'after' && parent.plan.nodes.includes(edge.from);
  return !job.plan.shape.graph || step === conformStep(job.plan) || edges.some(isOfParent);
}

function stageView(stage: Stage): api.Stage {
  const { accepted, running } = stage.count;
  const furthest = new Map<Task, number>();
  for (const attempt of stage.pass.job.running) {
    const { task } = attempt;
    if (task.stage === stage) furthest.set(task, Math.max(furthest.get(task) ?? 0, query.pulseOf(attempt).fraction));
  }
  const done = [...furthest.values()].reduce((sum, fraction) => sum + fraction, accepted);
  const tasks = stage.tasks.length;
  return { tasks, accepted, running, fraction: tasks > 0 ? done / tasks : 0, stats: { ...stage.stats } };
}

/** A token is a pass and an offset in it, so that it stays right when older passes are forgotten. */
export function taskPage(
  job: Job,
  { pageSize, pageToken }: api.ListTasksRequest,
  nowMs: number,
): api.ListTasksResponse {
  if (!/^(\d{1,9}:\d{1,9})?$/.test(pageToken)) throw invalid('page_token is not one that ListTasks gave');
  const [firstPass, firstOffset = 0] = pageToken.split(':').map(Number);
  const size = Math.min(pageSize || DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE);
  const tasks: api.Task[] = [];
  for (const pass of job.passes.slice(firstPass)) {
    for (let offset = pass.number === firstPass ? firstOffset : 0; offset < query.taskCount(pass); offset++) {
      if (tasks.length === size) return { tasks, nextPageToken: `${pass.number}:${offset}` };
      tasks.push(taskView(taskAt(pass, offset), nowMs));
    }
  }
  return { tasks, nextPageToken: '' };
}

function taskAt({ stages: { sample, map, reduce } }: Pass, offset: number): Task {
  const mapIndex = offset - sample.tasks.length;
  return sample.tasks[offset] ?? map.tasks[mapIndex] ?? reduce.tasks[mapIndex - map.tasks.length];
}

function taskView(task: Task, nowMs: number): api.Task {
  const {
    stage: { kind, pass },
    index,
    state,
    history,
  } = task;
  const splits = kind === 'reduce' ? [] : kind === 'map' ? pass.plan.maps[index] : pass.plan.sample!;
  const holder =
    state.status === 'pending' ? undefined : state.status === 'running' ? state.attempts.at(-1) : state.attempt;
  return {
    pass: pass.number,
    step: stepName(pass.job.plan, pass.step),
    kind: TASK_KINDS[kind],
    index,
    inputs: [...new Set(Array.from(unbatched(splits), ({ path }) => path))],
    state: taskState(task),
    workerId: holder?.workerId ?? '',
    attempts: task.attemptCount,
    ageMs: Math.max(0, nowMs - (history.at(-1)?.startedAtMs ?? nowMs)),
    history: history.map(attemptView),
    inputBytes:
      kind === 'reduce' ? shuffledBytesOf(task) : splits.reduce((sum, { start, end }) => sum + end - start, 0),
    hotKeys: task.result?.hotKeys ?? [],
  };
}

function shuffledBytesOf({ state, result }: Task): number | undefined {
  const running = state.status === 'running' ? state.attempts.map((attempt) => query.pulseOf(attempt).inputBytes) : [];
  return result?.stats?.bytesIn ?? running.find((bytes) => bytes !== undefined);
}

function taskState({ stage, state, history }: Task): api.TaskState {
  if (state.status !== 'pending' || stage.pass.job.phase.name !== 'ended') return TASK_STATES[state.status];
  return history.at(-1)?.status.outcome === 'failed' ? 'TASK_STATE_FAILED' : 'TASK_STATE_DROPPED';
}

function attemptView({ id: attemptId, workerId, startedAtMs, backup, status }: Attempt): api.Attempt {
  const end = status.outcome === 'running' ? undefined : status;
  const outcome = OUTCOMES[status.outcome];
  const view = { attemptId, workerId, startedAtMs, endedAtMs: end?.atMs ?? 0, outcome, backup, failure: end?.failure };
  if (status.outcome !== 'running') return view;
  const { ticks, fraction, activity, inputBytes } = status.pulse;
  return { ...view, progress: { ticks, fraction, activity, inputBytes } };
}

export function lossesOf({ workers, time }: State, notices: Notices): api.Notice[] {
  const losses = notices.of(CLUSTER).filter(({ kind, workerId, atMs }) => {
    return kind === 'worker-lost' && !workers.has(workerId) && time.wallMs - atMs < LOSS_SHOWN_MS;
  });
  return [...new Map(losses.map((loss) => [loss.workerId, loss])).values()];
}

export function workerViews(state: State): api.Worker[] {
  const running = new Map<string, number>();
  for (const { workerId } of query.runningAttempts(state)) running.set(workerId, (running.get(workerId) ?? 0) + 1);
  return [...state.workers.values()].map((worker) => {
    const { id: workerId, address, slots } = worker;
    return { workerId, address, slots, running: running.get(workerId) ?? 0, setAside: query.isSetAside(state, worker) };
  });
}

export function hasFinished(job: Job, stage: 'map' | 'reduce' | 'all'): boolean {
  if (stage === 'all') return jobState(job) === 'JOB_STATE_SUCCEEDED';
  const { phase, plan, passes } = job;
  if (phase.name === 'publishing' || query.awaitsPublishing(job)) return true;
  if (phase.name === 'ended' && phase.ending.outcome === 'succeeded') return true;
  const hasMapped = ({ number, roots }: { number: number; roots: number[] }): boolean => {
    const pass = passes.findLast(({ step, discarded }) => step === number && !discarded);
    return pass ? pass.report !== undefined || isComplete(pass.stages.map) : readsShuffles(plan.nodes[roots[0]]);
  };
  return stage === 'map' && [...plan.steps.values()].every((step) => step.onFailure || hasMapped(step));
}
