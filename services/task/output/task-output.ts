import type { ByteSink } from '../../lib/formats/format.js';
import { type FileWriter, type LoadedOutputFormat, loadOutputFormat } from '../../lib/formats/write.js';
import type { DeferredWrite } from '../../lib/job/definition.js';
import { errorMessage, MillraceError } from '../../lib/job/failure.js';
import { LIMITS } from '../../lib/job/limits.js';
import type { TaskResult } from '../../lib/job/spec.js';
import { formatCount } from '../../lib/job/units.js';
import { encodeKey } from '../../lib/records/key-codec.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Attempt, Task } from '../attempt.js';
import { copyRecord } from '../copy-record.js';
import type { InputStats } from '../input/map-stage.js';
import { checkFolder, outputName } from './output-names.js';
import { userFrames } from '../plugin-errors.js';
import type { StagedWriter } from './staged-writer.js';

interface OutputFile {
  staged: StagedWriter;
  writer: FileWriter;
}

/** Each writer bounds what it holds, which is enough only while there are few of them. */
const MAX_UNFLUSHED_FOLDERS = 16;
const RECORDS_PER_FLUSH = 50_000;
const COMMITS_AT_ONCE = 16;
/** Escaping changes the user's data, so the summary must show it. */
const ESCAPED_COUNTER = 'CSV formulas escaped';

/** The files of a step's last stage: one in the output folder itself, and one in each sub-folder written to. */
export class TaskOutput {
  records = 0;
  private readonly root: OutputFile;
  private readonly folders = new Map<string, OutputFile>();
  private readonly observer: Task['observer'];

  private constructor(
    private readonly attempt: Attempt,
    private readonly format: LoadedOutputFormat,
    private readonly fileName: string,
  ) {
    this.root = this.create(fileName);
    this.observer = attempt.step.destination === 'result' ? attempt.task.observer : undefined;
  }

  /** `tasks` is the number of tasks in this stage. */
  static async open(attempt: Attempt, tasks: number): Promise<TaskOutput> {
    const { job, plan, index } = attempt.task;
    const format = await loadOutputFormat(attempt.step.destination === 'result' ? job.output : 'step', () =>
      attempt.counters.add(ESCAPED_COUNTER, 1),
    );
    return new TaskOutput(attempt, format, outputName(plan.layout, index, tasks) + format.extension);
  }

  /** Takes ready lines, if the output is text. */
  get lines(): ByteSink | undefined {
    return this.root.writer.lines;
  }

  readonly emit = (key: unknown, value?: unknown): void => {
    this.attempt.checkTakesEffects('emit');
    checkKey(key);
    this.pair(key, value);
  };

  /** For a pair that came through the shuffle, and so has a good key. */
  readonly pair = (key: unknown, value: unknown): void => {
    try {
      this.root.writer.pair(key, value);
    } catch (error) {
      throw this.refused(error);
    }
    this.records++;
    this.observer?.emit(key, value);
  };

  readonly write = (record: unknown, folder?: string): void => {
    this.attempt.checkTakesEffects('write');
    this.checkWrite(folder);
    const isDeferred = this.attempt.step.destination === 'deferred';
    const file = folder === undefined || isDeferred ? this.root : this.fileIn(folder);
    try {
      file.writer.record(isDeferred ? ({ record, folder } satisfies DeferredWrite) : record);
      if (++this.records % RECORDS_PER_FLUSH === 0 && this.folders.size > MAX_UNFLUSHED_FOLDERS) {
        for (const { writer } of this.folders.values()) writer.flush?.();
      }
    } catch (error) {
      throw this.refused(error);
    }
    this.observer?.write(record, folder);
  };

  readonly prepareEmit = (key: unknown, value: unknown): (() => void) => {
    checkKey(key);
    const [keyCopy, valueCopy] = [copyRecord(key), copyRecord(value)];
    return () => this.emit(keyCopy, valueCopy);
  };

  readonly prepareWrite = (record: unknown, folder: string | undefined): (() => void) => {
    this.checkWrite(folder);
    const copy = copyRecord(record);
    return () => this.write(copy, folder);
  };

  async commit(read: InputStats): Promise<Pick<TaskResult, 'outputs' | 'stats'>> {
    const { board } = this.attempt.task;
    board.begin('saving the output');
    const files = [this.root, ...[...this.folders.keys()].sort().map((folder) => this.fileIn(folder))];
    const outputs = await mapInParallel(files, COMMITS_AT_ONCE, ({ writer, staged }) => {
      board.tick();
      try {
        writer.end();
      } catch (error) {
        throw this.refused(error);
      }
      return staged.commit();
    });
    const bytesOut = outputs.reduce((sum, { bytes }) => sum + bytes, 0);
    return { outputs, stats: { ...read, recordsOut: this.records, bytesOut } };
  }

  private checkWrite(folder: string | undefined): void {
    if (folder === undefined || this.folders.has(folder)) return;
    if (this.attempt.step.destination === 'next-step') {
      throw this.attempt.fail(misuse('only the last step can write to a folder: the others feed later steps'));
    }
    checkFolder(folder);
  }

  private fileIn(folder: string): OutputFile {
    let file = this.folders.get(folder);
    if (file === undefined) {
      if (this.folders.size === LIMITS.outputFolders) {
        const limit = formatCount(LIMITS.outputFolders);
        throw this.attempt.fail(new MillraceError('limit-exceeded', `there are more than ${limit} output folders`));
      }
      file = this.create(`${folder}/${this.fileName}`);
      this.folders.set(folder, file);
    }
    return file;
  }

  private create(name: string): OutputFile {
    const staged = this.attempt.stage(name);
    const writer = this.format.createWriter((bytes) => {
      try {
        staged.write(bytes);
      } catch (error) {
        throw this.attempt.fail(error);
      }
    });
    return { staged, writer };
  }

  /** What the format cannot hold is a fault of the job and not of one record, as it would be after a shuffle. */
  private refused(error: unknown): MillraceError {
    if (error instanceof MillraceError) return this.attempt.fail(error);
    const detail = userFrames(error).join('\n');
    return this.attempt.fail(
      new MillraceError('plugin-error', `the output format refused a record: ${errorMessage(error)}`, { detail }),
    );
  }
}

function checkKey(key: unknown): void {
  if (typeof key !== 'string' && typeof key !== 'number') encodeKey(key);
}

/** A call that no retry and no other record could make right. */
export function misuse(message: string, hint = ''): MillraceError {
  return new MillraceError('plugin-invalid', message, { detail: userFrames(new Error()).join('\n'), hint });
}
