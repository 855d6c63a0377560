import type { ByteSink } from '../../lib/formats/format.js';
import { type LoadedOutputFormat, loadOutputFormat, type WriteOptions } from '../../lib/formats/write.js';
import type { DeferredWrite } from '../../lib/job/definition.js';
import { errorMessage, MillraceError } from '../../lib/job/failure.js';
import { preview } from '../../lib/job/field-checks.js';
import type { NodeId } from '../../lib/job/graph.js';
import { LIMITS } from '../../lib/job/limits.js';
import type { TaskResult } from '../../lib/job/spec.js';
import { formatCount, MiB } from '../../lib/job/units.js';
import { encodeKey } from '../../lib/records/key-codec.js';
import { isS3 } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Attempt, Task } from '../attempt.js';
import { copyRecord } from '../copy-record.js';
import type { InputStats } from '../input/map-stage.js';
import { userFrames } from '../plugin-errors.js';
import { OutputFile } from './output-file.js';
import { checkFolder, outputName } from './output-names.js';
import { PartitionFolders, withoutFields } from './partition-folders.js';

/** Where a node's records go. */
export interface Destination {
  /** `step` is for stored rows. */
  format: WriteOptions | 'step';
  /** The number of tasks in this stage. */
  tasks: number;
  node?: NodeId;
  /** In the job's output. It starts the name of each file. */
  folder?: string;
  /** Fields that leave each row, and name its folder. */
  partitionBy?: readonly string[];
  /** Of a job's step that does not write the result: whether it may name folders, for a later step to write to. */
  folders?: 'deferred' | 'refused';
}

/** Each writer bounds what it holds, which is enough only while there are few of them. */
const MAX_HELD_BYTES = 64 * MiB;
const RECORDS_PER_WEIGHING = 256;
const COMMITS_AT_ONCE = 16;
/** No character takes more than this in a key. */
const MAX_BYTES_PER_CHARACTER = 4;
/** Escaping changes the user's data, so the summary must show it. */
const ESCAPED_COUNTER = 'CSV formulas escaped';

/** The files that a task writes for one node: one in the output's own folder, and one in each sub-folder written to. */
export class TaskOutput {
  records = 0;
  private top?: OutputFile;
  private readonly folders = new Map<string, OutputFile>();
  private readonly observer: Task['observer'];
  private recordsInFolders = 0;
  private nextWeighing = RECORDS_PER_WEIGHING;

  private constructor(
    private readonly attempt: Attempt,
    private readonly destination: Destination,
    private readonly format: LoadedOutputFormat,
    private readonly partitions?: PartitionFolders,
  ) {
    if (partitions === undefined) this.top = this.create();
    this.observer = destination.format === 'step' ? undefined : attempt.task.observer;
  }

  /** The output of a job's step. `tasks` is the number of tasks in this stage. */
  static open(attempt: Attempt, tasks: number): Promise<TaskOutput> {
    const { destination } = attempt.step;
    const format = attempt.task.plan.settings.values ? 'step' : attempt.job.output;
    if (destination === 'result') return TaskOutput.to(attempt, { format, tasks });
    const folders = destination === 'deferred' ? 'deferred' : 'refused';
    return TaskOutput.to(attempt, { format: 'step', tasks, folders });
  }

  static async to(attempt: Attempt, destination: Destination): Promise<TaskOutput> {
    const { format, partitionBy = [] } = destination;
    const onEscape = (): void => attempt.counters.add(ESCAPED_COUNTER, 1);
    if (format === 'step' || partitionBy.length === 0) {
      return new TaskOutput(attempt, destination, await loadOutputFormat(format, onEscape));
    }
    const loaded = await loadOutputFormat(withoutFields(format, partitionBy), onEscape);
    return new TaskOutput(attempt, destination, loaded, new PartitionFolders(partitionBy, format));
  }

  /** Takes ready lines, if the output is text and nobody needs to see its pairs. */
  get lines(): ByteSink | undefined {
    return this.observer ? undefined : this.root.writer.lines;
  }

  readonly emit = (key: unknown, value?: unknown): void => {
    this.attempt.checkTakesEffects('emit');
    this.checkKey(key);
    this.pair(key, value);
  };

  /** For a pair that came through the shuffle, and so has a good key. */
  readonly pair = (key: unknown, value: unknown): void => {
    try {
      this.root.writer.pair(key, value);
    } catch (error) {
      throw this.refused(error, `the key ${preview(key)}`);
    }
    this.records++;
    this.observer?.emit(key, value);
  };

  readonly write = (record: unknown, folder?: string): void => {
    this.attempt.checkTakesEffects('write');
    if (this.destination.folders === 'deferred') {
      this.checkWrite(folder);
      return this.add({ record, folder } satisfies DeferredWrite, undefined);
    }
    if (this.partitions === undefined) return this.add(record, folder);
    try {
      folder = this.partitions.folderOf(record);
      if (!this.folders.has(folder)) this.fileIn(folder);
    } catch (error) {
      throw this.refused(error, `the record ${preview(record)}`);
    }
    this.add(this.partitions.restOf(record), folder);
  };

  readonly prepareEmit = (key: unknown, value: unknown): (() => void) => {
    this.checkKey(key);
    const [keyCopy, valueCopy] = [copyRecord(key), copyRecord(value)];
    return () => this.emit(keyCopy, valueCopy);
  };

  readonly prepareWrite = (record: unknown, folder: string | undefined): (() => void) => {
    this.checkWrite(folder);
    const copy = copyRecord(record);
    return () => this.write(copy, folder);
  };

  async commit(read: InputStats = { recordsIn: 0, bytesIn: 0 }): Promise<Pick<TaskResult, 'outputs' | 'stats'>> {
    const { board } = this.attempt.task;
    const { node } = this.destination;
    board.begin('saving the output');
    const files = [...this.folders.keys()].sort().map((folder) => this.fileIn(folder));
    if (this.top !== undefined || files.length === 0) files.unshift(this.root);
    const outputs = await mapInParallel(files, COMMITS_AT_ONCE, async (file) => {
      board.tick();
      try {
        file.writer.end();
      } catch (error) {
        throw this.refused(error, 'a record');
      }
      const isEmpty = file === this.top && this.records === this.recordsInFolders;
      return { ...(await file.commit()), ...(isEmpty && { empty: true }), ...(node !== undefined && { node }) };
    });
    const bytesOut = outputs.reduce((sum, { bytes }) => sum + bytes, 0);
    return { outputs, stats: { ...read, recordsOut: this.records, bytesOut } };
  }

  private get root(): OutputFile {
    return (this.top ??= this.create());
  }

  private add(record: unknown, folder: string | undefined): void {
    const file = folder === undefined ? this.root : this.fileIn(folder);
    try {
      file.writer.record(record);
      if (folder !== undefined && ++this.recordsInFolders === this.nextWeighing) this.boundMemory();
    } catch (error) {
      throw this.refused(error, `the record ${preview(record)}`);
    }
    this.records++;
    this.observer?.write(record, folder);
  }

  /** Flushes the fullest writers, so that the others can still gather row groups of a useful size. */
  private boundMemory(): void {
    this.nextWeighing += Math.max(RECORDS_PER_WEIGHING, this.folders.size);
    const loads = [...this.folders.values()].map(({ writer }) => ({ writer, bytes: writer.heldBytes ?? 0 }));
    let held = loads.reduce((sum, { bytes }) => sum + bytes, 0);
    if (held <= MAX_HELD_BYTES) return;
    for (const { writer, bytes } of loads.sort((a, b) => b.bytes - a.bytes)) {
      writer.flush?.();
      if ((held -= bytes) <= MAX_HELD_BYTES / 2) return;
    }
  }

  private checkKey(key: unknown): void {
    if (typeof key === 'number') return;
    if (typeof key === 'string' && key.length * MAX_BYTES_PER_CHARACTER < LIMITS.keyBytes) return;
    try {
      encodeKey(key);
    } catch (error) {
      throw error instanceof MillraceError ? this.attempt.fail(error) : error;
    }
  }

  private checkWrite(folder: string | undefined): void {
    if (folder === undefined || this.folders.has(folder)) return;
    if (this.destination.folders === 'refused') {
      throw this.attempt.fail(misuse('only the last step can write to a folder: the others feed later steps'));
    }
    try {
      const isOnWindows = process.platform === 'win32' && !isS3(this.attempt.task.plan.staging);
      checkFolder(folder, { isPartition: this.partitions !== undefined, isOnWindows });
    } catch (error) {
      throw error instanceof MillraceError ? this.attempt.fail(error) : error;
    }
  }

  private fileIn(folder: string): OutputFile {
    let file = this.folders.get(folder);
    if (file === undefined) {
      this.checkWrite(folder);
      if (this.folders.size === LIMITS.outputFolders) {
        const limit = formatCount(LIMITS.outputFolders);
        throw this.attempt.fail(new MillraceError('limit-exceeded', `there are more than ${limit} output folders`));
      }
      this.folders.set(folder, (file = this.create(folder)));
    }
    return file;
  }

  private create(folder?: string): OutputFile {
    const { plan, index } = this.attempt.task;
    const fileName = outputName(plan.layout, index, this.destination.tasks) + this.format.extension;
    const name = [this.destination.folder, folder, fileName].filter(Boolean).join('/');
    return new OutputFile(this.attempt, name, this.format);
  }

  /** What the format cannot hold is a fault of the job and not of one record, as it would be after a shuffle. */
  private refused(error: unknown, what: string): MillraceError {
    if (error instanceof MillraceError) return this.attempt.fail(error);
    const detail = userFrames(error).join('\n');
    const message = `the output format refused a record: ${errorMessage(error)} (in ${what})`;
    return this.attempt.fail(new MillraceError('plugin-error', message, { detail }));
  }
}

/** A call that no retry and no other record could make right. */
export function misuse(message: string, hint = ''): MillraceError {
  return new MillraceError('plugin-invalid', message, { detail: userFrames(new Error()).join('\n'), hint });
}
