// The engine of `mr sequential`: one process, with no retries.
import { once } from 'node:events';
import { writeSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { JobShape, JobSpec } from '../lib/job/spec.js';
import { loadPlugin } from '../runner/load-plugin.js';
import { guardProcess } from '../runner/process-guard.js';
import type { Circumstances, Program } from '../task/program.js';
import { ProgressBoard } from '../task/progress-board.js';
import { type ReferenceResult, type ReferenceRun, runReference } from './reference/engine.js';
import { MemoryStorage } from './reference/memory-storage.js';

export interface InMemoryOptions extends Pick<ReferenceRun, 'files' | 'scratch' | 'openCache'> {
  pluginPath: string;
  jobId?: string;
}

export function describeInProcess(pluginPath: string, circumstances: Circumstances): Promise<JobShape> {
  return withPlugin(pluginPath, (program) => program.shape(circumstances));
}

/** Gives the files that any other engine must write for this spec. It writes none itself. */
export function runInMemory(
  spec: JobSpec,
  { pluginPath, jobId = 'sequential', ...options }: InMemoryOptions,
): Promise<ReferenceResult> {
  return withPlugin(pluginPath, (program, watch) =>
    runReference({ ...options, ...watch, spec, jobId, program, storage: new MemoryStorage() }),
  );
}

/** The plugin shares this process, and must not be able to end it without a word, or with a status of success. */
async function withPlugin<Result>(
  pluginPath: string,
  use: (program: Program, watch: Pick<ReferenceRun, 'board' | 'signal'>) => Promise<Result>,
): Promise<Result> {
  const board = new ProgressBoard();
  const controller = new AbortController();
  const { signal } = controller;
  const release = guardProcess(board, {
    onFault: (error) => controller.abort(error),
    onExit({ message }) {
      writeSync(process.stderr.fd, `error: ${message}\n`);
      process.exitCode = 1;
    },
  });
  try {
    const program = await Promise.race([loadPlugin(pluginPath), once(signal, 'abort')]);
    signal.throwIfAborted();
    return await use(program as Program, { board, signal });
  } finally {
    // What the last attempt's end rejected shows only once the event loop turns.
    await nextTurn();
    release();
  }
}
