// Cuts files into map tasks.
import { MillraceError } from '../lib/job/failure.js';
import { BatchedList, fileCount, isBatch, unbatched } from '../lib/job/file-batch.js';
import { canSplit } from '../lib/job/file-detail.js';
import type { GraphNode } from '../lib/job/graph.js';
import { LIMITS } from '../lib/job/limits.js';
import type { InputFile, JobSpec, Split } from '../lib/job/spec.js';
import { formatCount, KiB, MiB } from '../lib/job/units.js';

/** On less than this, starting and warming up another process costs more than it saves. */
const MIN_SPLIT_BYTES = 4 * MiB;
const MAX_SPLIT_BYTES = 64 * MiB;
const STEADY_SPLIT_BYTES = 32 * MiB;
const WANTED_MAPS = 16;
/** Opening a file costs about as much as reading this much of it. */
const FILE_COST_BYTES = 4 * KiB;
const MIN_SAMPLE_WINDOW_BYTES = KiB;
const MIN_SAMPLE_WINDOWS = 128;
const SAMPLE_WINDOWS_PER_REDUCER = 4;

/** A whole file of a source, before it is cut. */
export interface SourceFile {
  split: Split;
  splittable: boolean;
}

export function sourceFile(
  file: InputFile,
  source: { name: string; splittable: boolean },
  fromStep: boolean,
): SourceFile {
  // Spelt out, since V8 makes a slow and large object of a spread with more fields after it.
  const { path, location, bytes, version, detail } = file;
  const split = { path, location, bytes, version, source: source.name, start: 0, end: bytes, fromStep };
  return {
    split: detail === undefined ? split : { ...split, detail },
    splittable: source.splittable && (fromStep || canSplit(file)),
  };
}

export function bytesIn(files: readonly SourceFile[]): number {
  return files.reduce((sum, { split }) => sum + split.bytes, 0);
}

/** The splits of each task. There is always at least one task. */
export function planMaps(spec: JobSpec, cut: GraphNode['cut'], files: readonly SourceFile[]): Split[][] {
  const { splitBytes, sampleRecords, incremental } = spec.settings;
  // Stored rows move with a job's staging folder, so they must stay in plain sight.
  const batches = files.some(({ split }) => isBatch(split)) && !files.some(({ split }) => split.fromStep);
  // One task sees every file, so that it can stop after the first records of each input.
  const isTrial = sampleRecords !== undefined && files.some(({ split }) => !split.fromStep);
  if (files.length === 0) return [[]];
  if (isTrial || cut === 'one-task') return pack(splitsOf(files, Infinity), Infinity, batches);

  const workersBringPlugin = spec.plugin === undefined;
  if (workersBringPlugin && splitBytes === undefined) return Array.from(splitsOf(files, Infinity), (split) => [split]);

  // Under --incremental a file's tasks follow from that file alone.
  const taskBytes =
    splitBytes ?? (incremental ? STEADY_SPLIT_BYTES : defaultSplitBytes(files.map(({ split }) => split)));
  const splits = splitsOf(files, taskBytes);
  return cut === 'file-per-task' || incremental
    ? Array.from(splits, (split) => [split])
    : pack(splits, taskBytes, batches);
}

/** Tasks of whole files. */
export function packFiles(files: Split[]): Split[][] {
  return pack(files, defaultSplitBytes(files), false);
}

function defaultSplitBytes(files: readonly Split[]): number {
  const cost = files.reduce((sum, file) => sum + file.bytes + fileCount(file) * FILE_COST_BYTES, 0);
  return clamp(Math.ceil(cost / WANTED_MAPS), MIN_SPLIT_BYTES, MAX_SPLIT_BYTES);
}

/** A batch's files are made as they are needed, and never all held at once. */
function* eachFile(files: readonly SourceFile[]): Generator<SourceFile> {
  for (const file of files) {
    const { split, splittable } = file;
    if (!isBatch(split)) yield file;
    else for (const inner of unbatched([split])) yield sourceFile(inner, { name: split.source, splittable }, false);
  }
}

function* splitsOf(files: readonly SourceFile[], pieceBytes: number): Generator<Split> {
  let total = 0;
  for (const { split, splittable } of eachFile(files)) {
    const pieces = splittable ? Math.max(1, Math.ceil(split.bytes / pieceBytes)) : 1;
    if ((total += pieces) > LIMITS.mapTasks) {
      throw new MillraceError('limit-exceeded', `the input makes more than ${formatCount(LIMITS.mapTasks)} map tasks`, {
        hint: 'Pass a larger --split-size.',
      });
    }
    yield* pieces === 1 ? [split] : cutEvenly(split, pieces);
  }
}

function cutEvenly(file: Split, pieces: number): Split[] {
  const edge = (index: number): number => (index === pieces ? file.bytes : Math.floor((file.bytes * index) / pieces));
  return Array.from({ length: pieces }, (_, index) => ({ ...file, start: edge(index), end: edge(index + 1) }));
}

/** Only neighbours share a task, which keeps values in input order. */
function pack(splits: Iterable<Split>, taskBytes: number, batches: boolean): Split[][] {
  const tasks: Split[][] = [];
  let task: BatchedList<Split> | undefined;
  // A copy, since an array that has grown keeps room for at least 17 splits.
  const endTask = (): unknown => task && tasks.push(task.flush().slice());
  let room = -1;
  for (const split of splits) {
    const cost = split.end - split.start + FILE_COST_BYTES;
    if (cost > room) {
      endTask();
      task = new BatchedList(batches ? 1 : Infinity);
      room = taskBytes;
    }
    task!.push(split);
    room -= cost;
  }
  endTask();
  return tasks;
}

/** Cuts the input into windows. The sample task reads some records of each, in proportion to its size. */
export function sampleWindows(files: readonly SourceFile[], reducers: number): Split[] {
  const wanted = Math.max(MIN_SAMPLE_WINDOWS, reducers * SAMPLE_WINDOWS_PER_REDUCER);
  const windowBytes = Math.max(MIN_SAMPLE_WINDOW_BYTES, bytesIn(files) / wanted);
  const windows = function* (): Generator<Split> {
    for (const { split, splittable } of eachFile(files)) {
      yield* splittable ? cutEvenly(split, Math.ceil(split.bytes / windowBytes)) : [split];
    }
  };
  let count = 0;
  for (const all = windows(); !all.next().done;) count++;
  // Many small files make too many windows. Those are thinned out, and full-sized ones are all kept.
  const keepEvery = Math.max(1, Math.floor(count / wanted));
  const kept: Split[] = [];
  let index = 0;
  for (const window of windows()) {
    if (index++ % keepEvery === 0 || window.end - window.start > windowBytes / 2) kept.push(window);
  }
  return kept;
}

export function clamp(value: number, min: number, max: number): number {
  return Math.min(max, Math.max(min, value));
}
