import { toFailure } from '../lib/job/failure.js';
import type { TaskOutcome } from '../lib/job/spec.js';
import { storage } from '../lib/storage/index.js';
import { watchStorage } from '../lib/storage/waiting.js';
import type { Assignment } from '../task/assignment.js';
import type { Task } from '../task/attempt.js';
import { Exchange } from '../task/exchange.js';
import type { Program } from '../task/program.js';
import { ProgressBoard } from '../task/progress-board.js';
import { loadPlugin } from './load-plugin.js';

export interface ExecuteHooks extends Partial<Pick<Task, 'board' | 'signal' | 'storage' | 'observer' | 'allot'>> {
  /** If given, the plugin's file is not loaded. */
  program?: Program;
}

/** Runs one attempt in this process. It never rejects. */
export async function executeAssignment(assignment: Assignment, hooks: ExecuteHooks = {}): Promise<TaskOutcome> {
  const { board = new ProgressBoard(), signal, observer, allot } = hooks;
  const unwatch = watchStorage(board.tick);
  try {
    board.fraction = 0;
    const task = { ...assignment, storage: hooks.storage ?? storage, board, signal, observer, allot };
    if (assignment.kind === 'map' && assignment.plan.conform) {
      const { runConformTask } = await import('../task/output/conform.js');
      return { ok: true, result: await runConformTask(task, assignment.splits) };
    }
    board.begin('loading the plugin');
    const program = hooks.program ?? (await loadPlugin(assignment.pluginPath));
    return { ok: true, result: await program.run(task, new Exchange(assignment, board)) };
  } catch (error) {
    return { ok: false, failure: toFailure(error) };
  } finally {
    unwatch();
  }
}
