// Cuts a step into tasks. All of it depends on the spec and the files' sizes alone, so that every engine, on any
// number of workers, writes the same bytes.
import { MillraceError } from '../lib/job/failure.js';
import { LIMITS } from '../lib/job/limits.js';
import type { InputFile, JobSpec, Settings, SourceShape, Split, StagedFile, StepShape } from '../lib/job/spec.js';
import { formatCount, KiB, MiB } from '../lib/job/units.js';

/** On less than this, starting and warming up another process costs more than it saves. */
const MIN_SPLIT_BYTES = 4 * MiB;
const MAX_SPLIT_BYTES = 64 * MiB;
const WANTED_MAPS = 16;
/** Opening a file costs about as much as reading this much of it. */
const FILE_COST_BYTES = 4 * KiB;
const BYTES_PER_REDUCER = 128 * MiB;
const MAX_DEFAULT_REDUCERS = 256;
const MIN_SAMPLE_WINDOW_BYTES = KiB;
const MIN_SAMPLE_WINDOWS = 128;
const SAMPLE_WINDOWS_PER_REDUCER = 4;

export interface PassTasks {
  /** The splits of each map task. There is always at least one task. */
  maps: Split[][];
  reducers: number;
  /** The splits of the task that chooses range boundaries, if the pass needs one. */
  sample?: Split[];
}

/** A whole file of a source, before it is cut. */
interface SourceFile {
  split: Split;
  splittable: boolean;
}

/** `stepOutputs[i]` is the latest output of step i: for a step that repeats, that of the round before. */
export function planPass(
  spec: JobSpec,
  step: StepShape,
  position: { step: number; round: number },
  stepOutputs: readonly InputFile[][],
): PassTasks {
  checkReducers(step, spec.settings);
  const files = step.sources.flatMap((source) => {
    const from = source.fedBack && position.round > 0 ? position.step : source.from;
    if (from === undefined) return [];
    return (typeof from === 'number' ? stepOutputs[from] : spec.inputs[from]).map((file) =>
      sourceFile(file, source, typeof from === 'number'),
    );
  });
  const totalBytes = files.reduce((sum, { split }) => sum + split.bytes, 0);
  const reducers = step.reducers ?? spec.settings.reducers ?? defaultReducers(totalBytes);
  const maps = planMaps(spec, step, files, totalBytes);
  const needsSample = step.partition === 'range' && reducers > 1;
  return { maps, reducers, ...(needsSample && { sample: sampleWindows(files, totalBytes, reducers) }) };
}

/** With no reduce stage, such a step would succeed with a result that is not folded, grouped or sorted. */
export function checkReducers({ reducers, needsReducers }: StepShape, settings: Settings): void {
  if ((reducers ?? settings.reducers) !== 0 || needsReducers === undefined) return;
  throw new MillraceError('refused', `--reducers 0 cannot be used with a plugin that has "${needsReducers}"`);
}

/** A step's accepted files, as the input of a later pass. They never change, so they need no version. */
export function stagedInputs(staging: string, stepName: string, files: readonly StagedFile[]): InputFile[] {
  return files.map(({ staged, bytes }) => ({ path: stepName, location: `${staging}/${staged}`, bytes, version: '' }));
}

export function isGzipName(path: string): boolean {
  return /\.gz(ip)?$/i.test(path);
}

function sourceFile(file: InputFile, source: SourceShape, fromStep: boolean): SourceFile {
  return {
    split: { ...file, source: source.name, start: 0, end: file.bytes, fromStep },
    splittable: source.splittable && (fromStep || !isGzipName(file.location)),
  };
}

function defaultReducers(totalBytes: number): number {
  return clamp(Math.ceil(totalBytes / BYTES_PER_REDUCER), 1, MAX_DEFAULT_REDUCERS);
}

function planMaps(spec: JobSpec, step: StepShape, files: SourceFile[], totalBytes: number): Split[][] {
  const { splitBytes, sampleRecords } = spec.settings;
  const wholeFiles = files.map(({ split }) => split);
  // One task sees every file, so that it can stop after the first records of each input.
  const isTrial = sampleRecords !== undefined && wholeFiles.some((split) => !split.fromStep);
  if (files.length === 0 || isTrial) return [wholeFiles];

  const workersBringPlugin = spec.plugin === undefined;
  if (workersBringPlugin && splitBytes === undefined) return wholeFiles.map((split) => [split]);

  const totalCost = totalBytes + files.length * FILE_COST_BYTES;
  const taskBytes = splitBytes ?? clamp(Math.ceil(totalCost / WANTED_MAPS), MIN_SPLIT_BYTES, MAX_SPLIT_BYTES);
  const pieceCounts = files.map(({ split, splittable }) =>
    splittable ? Math.max(1, Math.ceil(split.bytes / taskBytes)) : 1,
  );
  if (pieceCounts.reduce((sum, count) => sum + count) > LIMITS.mapTasks) {
    throw new MillraceError('limit-exceeded', `the input makes more than ${formatCount(LIMITS.mapTasks)} map tasks`, {
      hint: 'Pass a larger --split-size.',
    });
  }
  const splits = wholeFiles.flatMap((split, index) => cutEvenly(split, pieceCounts[index]));
  return step.filePerTask ? splits.map((split) => [split]) : pack(splits, taskBytes);
}

function cutEvenly(file: Split, pieces: number): Split[] {
  const edge = (index: number): number => (index === pieces ? file.bytes : Math.floor((file.bytes * index) / pieces));
  return Array.from({ length: pieces }, (_, index) => ({ ...file, start: edge(index), end: edge(index + 1) }));
}

/** Only neighbours share a task, which keeps values in input order. */
function pack(splits: Split[], taskBytes: number): Split[][] {
  const tasks: Split[][] = [];
  let room = -1;
  for (const split of splits) {
    const cost = split.end - split.start + FILE_COST_BYTES;
    if (cost > room) {
      // An array that starts empty reserves room for 17 splits at its first push.
      tasks.push([split]);
      room = taskBytes;
    } else tasks[tasks.length - 1].push(split);
    room -= cost;
  }
  return tasks;
}

/** Cuts the input into windows. The sample task reads the first records of each, in proportion to its size. */
function sampleWindows(files: SourceFile[], totalBytes: number, reducers: number): Split[] {
  const wanted = Math.max(MIN_SAMPLE_WINDOWS, reducers * SAMPLE_WINDOWS_PER_REDUCER);
  const windowBytes = Math.max(MIN_SAMPLE_WINDOW_BYTES, totalBytes / wanted);
  const windows = files.flatMap(({ split, splittable }) =>
    splittable ? cutEvenly(split, Math.ceil(split.bytes / windowBytes)) : [split],
  );
  // Many small files make too many windows. Those are thinned out, and full-sized ones are all kept.
  const keepEvery = Math.max(1, Math.floor(windows.length / wanted));
  return windows.filter(({ start, end }, index) => index % keepEvery === 0 || end - start > windowBytes / 2);
}

function clamp(value: number, min: number, max: number): number {
  return Math.min(max, Math.max(min, value));
}
