import { toFailure } from '../lib/job/failure.js';
import type { TaskOutcome, TaskResult } from '../lib/job/spec.js';
import { GroupReader } from '../lib/records/group-reader.js';
import { MapOutput } from '../lib/records/map-output.js';
import { storage } from '../lib/storage/index.js';
import type { Assignment, MapAssignment, ReduceAssignment } from '../task/assignment.js';
import type { Task } from '../task/attempt.js';
import { loadPlugin } from './load-plugin.js';
import { runMapTask } from '../task/map-task.js';
import { ProgressBoard } from '../task/progress-board.js';
import { runReduceTask } from '../task/reduce-task.js';
import { runSampleTask } from '../task/sample-task.js';

export type ExecuteHooks = Partial<Pick<Task, 'board' | 'signal' | 'job'>>;

/** Runs one attempt in this process. It never rejects. With `hooks.job`, the plugin's file is not loaded. */
export async function executeAssignment(assignment: Assignment, hooks: ExecuteHooks = {}): Promise<TaskOutcome> {
  const { board = new ProgressBoard(), signal } = hooks;
  try {
    board.fraction = 0;
    board.begin('loading the plugin');
    const job = hooks.job ?? (await loadPlugin(assignment.pluginPath));
    const task: Task = { ...assignment, job, storage, board, signal };
    return {
      ok: true,
      result: await (assignment.kind === 'reduce' ? reduce(task, assignment) : map(task, assignment)),
    };
  } catch (error) {
    return { ok: false, failure: toFailure(error) };
  }
}

function map(task: Task, { kind, splits, segmentPath }: MapAssignment): Promise<TaskResult> {
  if (kind === 'sample') return runSampleTask(task, splits);
  const { plan, scratch, board } = task;
  return runMapTask(task, splits, (grouping, partitioning) => {
    const { reducers, settings } = plan;
    const { memoryBytes } = settings;
    const output = new MapOutput({ grouping, partitioning, reducers, memoryBytes, scratch, onProgress: board.tick });
    return { emit: output.emit.bind(output), finish: () => output.finish(segmentPath) };
  });
}

function reduce(task: Task, { runs }: ReduceAssignment): Promise<TaskResult> {
  const { plan, scratch, board } = task;
  const totalBytes = runs.reduce((sum, { start, end }) => sum + end - start, 0);
  let reader: GroupReader | undefined;
  const onProgress = (): void => {
    board.tick();
    board.fraction = (reader?.bytesRead ?? 0) / Math.max(1, totalBytes);
  };
  const { memoryBytes } = plan.settings;
  return runReduceTask(task, (grouping) => {
    reader = new GroupReader(runs, { grouping, memoryBytes, scratch, onProgress });
    return reader;
  });
}
