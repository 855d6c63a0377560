import { rewriteTable } from '../../lib/formats/writers/rewrite.js';
import type { Split, StagedFile, TaskResult } from '../../lib/job/spec.js';
import { decodeSchema, type Misfit } from '../../lib/job/table-schema.js';
import type { Task } from '../attempt.js';
import { StagedWriter } from './staged-writer.js';

/** Writes again each of these staged tables, which differ from what their output agrees on. No plugin code runs. */
export async function runConformTask(task: Omit<Task, 'job'>, splits: readonly Split[]): Promise<TaskResult> {
  const { attemptId, plan, storage, scratch, board, signal } = task;
  const writers: StagedWriter[] = [];
  const outputs: StagedFile[] = [];
  const onProgress = (): void => {
    signal?.throwIfAborted();
    board.tick();
  };
  board.begin('saving the output');
  try {
    for (const [index, { detail, ...file }] of splits.entries()) {
      const { node, schema, target } = JSON.parse(detail!) as Misfit;
      const agreed = plan.conform!.schemas[target];
      const staged = `${attemptId}-${index}`;
      const writer = new StagedWriter(file.path, staged, storage.create(`${plan.staging}/${staged}`, scratch));
      writers.push(writer);
      const rewrite = { file, schema: decodeSchema(schema), agreed: decodeSchema(agreed), storage, onProgress };
      await rewriteTable(rewrite, (bytes) => writer.write(bytes));
      outputs.push({ ...(await writer.commit()), node });
      onProgress();
      board.fraction = (index + 1) / splits.length;
    }
  } catch (error) {
    await Promise.allSettled(writers.map((writer) => writer.discard()));
    throw error;
  }
  return { counters: {}, outputs, digest: '', badRecords: 0, boundaries: [], hotKeys: [] };
}
