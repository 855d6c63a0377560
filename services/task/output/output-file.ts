import type { ByteSink } from '../../lib/formats/format.js';
import type { FileWriter, LoadedOutputFormat } from '../../lib/formats/write.js';
import type { StagedFile } from '../../lib/job/spec.js';
import type { Attempt } from '../attempt.js';
import type { StagedWriter } from './staged-writer.js';

/** One file of a task's output. */
export class OutputFile {
  readonly writer: FileWriter;
  private readonly staged: StagedWriter;

  constructor(attempt: Attempt, name: string, format: LoadedOutputFormat) {
    this.staged = attempt.stage(name);
    this.writer = format.createWriter(sinkOf(attempt, this.staged));
  }

  /** Call it once the writer has ended. */
  async commit(): Promise<StagedFile> {
    const schema = this.writer.schema?.();
    return { ...(await this.staged.commit()), ...(schema !== undefined && { schema }) };
  }
}

/** A fault of the disk ends the attempt, though it passes through the plugin's code. */
export function sinkOf(attempt: Attempt, staged: StagedWriter): ByteSink {
  return (bytes) => {
    try {
      staged.write(bytes);
    } catch (error) {
      throw attempt.fail(error);
    }
  };
}
