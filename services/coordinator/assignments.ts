// An attempt, as its worker is told of it.
import assert from 'node:assert/strict';
import type { MapTask, ReduceTask, SegmentGroup } from '../lib/rpc/generated/mr/v1/mr.js';
import { readingsOf } from '../plan/pass.js';
import { writerStage } from './scheduler/queries.js';
import { isComplete } from './scheduler/stage.js';
import type { Attempt, Stage, State } from './scheduler/state.js';
import { planJsonOf } from './stage-plans.js';

type Common = Omit<ReduceTask, 'segments'>;

/** Built once and shared by the readers of a stage, until its accepted attempts or their workers' addresses change. */
const segmentLists = new WeakMap<Stage, { revision: number; groups: SegmentGroup[] }>();

export function mapTaskOf(state: State, attempt: Attempt): MapTask {
  const { stage, index } = attempt.task;
  const { sample, maps, reducers } = stage.pass.plan;
  const splits = stage.kind === 'sample' ? sample! : maps[index];
  const files = [...new Set(splits.map(({ path }) => path))];
  return { ...commonOf(state, attempt), files, splits, reducers, sample: stage.kind === 'sample' };
}

export function reduceTaskOf(state: State, attempt: Attempt): ReduceTask {
  const { stage, index } = attempt.task;
  const { job, plan, number } = stage.pass;
  // What is read whole is not copied: thousands of reduces at once would each hold a list of every map.
  const lists = readingsOf(plan, index).map(({ pass, node, edge, firstPartition, partitions, reads }) => {
    const groups = segmentsOf(state, writerStage(job.passes[pass]));
    if (pass === number) return groups;
    const share = { pass, node, edge, firstPartition, partitions };
    return groups.flatMap((group) => {
      if (group.mapIndexes.every(reads)) return [{ ...group, share }];
      const mapIndexes = group.mapIndexes.filter(reads);
      const attemptIds = group.attemptIds.filter((_, place) => reads(group.mapIndexes[place]));
      return attemptIds.length > 0 ? [{ ...group, mapIndexes, attemptIds, share }] : [];
    });
  });
  const segments = lists.length === 1 ? lists[0] : lists.flat();
  return { ...commonOf(state, attempt), segments };
}

function commonOf({ leaseMs }: State, { task, id: attemptId, workerId, startedAtMs }: Attempt): Common {
  const { stage, index } = task;
  const { job, step, number: pass } = stage.pass;
  return { jobId: job.id, step, pass, index, attemptId, workerId, startedAtMs, leaseMs, planJson: planJsonOf(stage) };
}

function segmentsOf({ workers }: State, stage: Stage): SegmentGroup[] {
  assert(isComplete(stage), 'a reduce task must be given every segment');
  const known = segmentLists.get(stage);
  const hasMoved = ({ workerId, address }: SegmentGroup): boolean =>
    (workers.get(workerId)?.address || address) !== address;
  if (known?.revision === stage.revision && !known.groups.some(hasMoved)) return known.groups;
  const groups = [...stage.acceptedOn].map(([workerId, held]) => {
    const attempts = [...held].sort((a, b) => a.task.index - b.task.index);
    const newest = attempts.reduce((latest, attempt) => (attempt.id > latest.id ? attempt : latest));
    return {
      workerId,
      address: workers.get(workerId)?.address || newest.address,
      mapIndexes: attempts.map(({ task }) => task.index),
      attemptIds: attempts.map(({ id }) => id),
    };
  });
  segmentLists.set(stage, { revision: stage.revision, groups });
  return groups;
}
