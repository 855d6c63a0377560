// An attempt, as its worker is told of it.
import assert from 'node:assert/strict';
import { type PassPlan } from '../lib/job/spec.js';
import type { MapTask, ReduceTask, SegmentGroup } from '../lib/rpc/generated/mr/v1/mr.js';
import { visibleCounters } from '../plan/results.js';
import { stepOf } from './scheduler/queries.js';
import type { Stage } from './scheduler/stage.js';
import type { Attempt, Pass, State } from './scheduler/state.js';

type Common = Omit<ReduceTask, 'segments'>;

/** Built once and shared by the tasks of a stage, until what they were built from changes. */
const plans = new WeakMap<Stage, { spec: object; json: string }>();
const segmentLists = new WeakMap<Stage, { revision: number; groups: SegmentGroup[] }>();

export function mapTaskOf(state: State, attempt: Attempt): MapTask {
  const { stage, index } = attempt.task;
  const { sample, maps, reducers } = stage.pass.plan;
  const splits = stage.kind === 'sample' ? sample! : maps[index];
  const files = [...new Set(splits.map(({ path }) => path))];
  return { ...commonOf(state, attempt), files, splits, reducers, sample: stage.kind === 'sample' };
}

export function reduceTaskOf(state: State, attempt: Attempt): ReduceTask {
  return { ...commonOf(state, attempt), segments: segmentsOf(attempt.task.stage.pass) };
}

function commonOf({ leaseMs }: State, { task, id: attemptId, workerId, startedAtMs }: Attempt): Common {
  const { stage, index } = task;
  const { job, step, number: pass } = stage.pass;
  return { jobId: job.id, step, pass, index, attemptId, workerId, startedAtMs, leaseMs, planJson: planJsonOf(stage) };
}

function planJsonOf(stage: Stage): string {
  const { job, step, round, plan, stages } = stage.pass;
  const { spec } = job;
  const known = plans.get(stage);
  if (known?.spec === spec) return known.json;
  const json = JSON.stringify({
    version: spec.version,
    plugin: spec.plugin,
    files: spec.files,
    params: spec.params,
    settings: spec.settings,
    layout: spec.output.layout,
    staging: job.staging,
    step,
    round,
    maps: plan.maps.length,
    reducers: plan.reducers,
    boundaries: stages.sample.tasks.at(0)?.result?.boundaries ?? [],
    nodes: [],
    broadcasts: {},
    shuffles:
      plan.reducers > 0 ? [{ node: 0, partitions: plan.reducers, partition: stepOf(stage.pass).partition }] : [],
    counters: visibleCounters(job.reports, step),
  } satisfies PassPlan);
  plans.set(stage, { spec, json });
  return json;
}

function segmentsOf({ stages: { map } }: Pass): SegmentGroup[] {
  assert(map.complete, 'a reduce task must be given every segment');
  const known = segmentLists.get(map);
  if (known?.revision === map.revision) return known.groups;
  const groups = [...map.acceptedOn].map(([workerId, held]) => {
    const attempts = [...held].sort((a, b) => a.task.index - b.task.index);
    return {
      workerId,
      address: attempts.reduce((latest, attempt) => (attempt.id > latest.id ? attempt : latest)).address,
      mapIndexes: attempts.map(({ task }) => task.index),
      attemptIds: attempts.map(({ id }) => id),
    };
  });
  segmentLists.set(map, { revision: map.revision, groups });
  return groups;
}
