// Cuts files into map tasks.
import { MillraceError } from '../lib/job/failure.js';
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

export function sourceFile(file: InputFile, source: { name: string; splittable: boolean }, fromStep: boolean): SourceFile {
  return {
    split: { ...file, source: source.name, start: 0, end: file.bytes, fromStep },
    splittable: source.splittable && (fromStep || canSplit(file)),
  };
}

export function bytesIn(files: readonly SourceFile[]): number {
  return files.reduce((sum, { split }) => sum + split.bytes, 0);
}

/** The splits of each task. There is always at least one task. */
export function planMaps(spec: JobSpec, cut: GraphNode['cut'], files: readonly SourceFile[]): Split[][] {
  const { splitBytes, sampleRecords, incremental } = spec.settings;
  const wholeFiles = files.map(({ split }) => split);
  // One task sees every file, so that it can stop after the first records of each input.
  const isTrial = sampleRecords !== undefined && wholeFiles.some((split) => !split.fromStep);
  if (files.length === 0 || isTrial || cut === 'one-task') return [wholeFiles];

  const workersBringPlugin = spec.plugin === undefined;
  if (workersBringPlugin && splitBytes === undefined) return wholeFiles.map((split) => [split]);

  // Under --incremental a file's tasks follow from that file alone.
  const taskBytes = splitBytes ?? (incremental ? STEADY_SPLIT_BYTES : defaultSplitBytes(wholeFiles));
  const pieceCounts = files.map(({ split, splittable }) =>
    splittable ? Math.max(1, Math.ceil(split.bytes / taskBytes)) : 1,
  );
  if (pieceCounts.reduce((sum, count) => sum + count) > LIMITS.mapTasks) {
    throw new MillraceError('limit-exceeded', `the input makes more than ${formatCount(LIMITS.mapTasks)} map tasks`, {
      hint: 'Pass a larger --split-size.',
    });
  }
  const splits = wholeFiles.flatMap((split, index) => cutEvenly(split, pieceCounts[index]));
  return cut === 'file-per-task' || incremental ? splits.map((split) => [split]) : pack(splits, taskBytes);
}

/** Tasks of whole files. */
export function packFiles(files: Split[]): Split[][] {
  return pack(files, defaultSplitBytes(files));
}

function defaultSplitBytes(files: readonly Split[]): number {
  const cost = files.reduce((sum, { bytes }) => sum + bytes + FILE_COST_BYTES, 0);
  return clamp(Math.ceil(cost / WANTED_MAPS), MIN_SPLIT_BYTES, MAX_SPLIT_BYTES);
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
export function sampleWindows(files: readonly SourceFile[], reducers: number): Split[] {
  const wanted = Math.max(MIN_SAMPLE_WINDOWS, reducers * SAMPLE_WINDOWS_PER_REDUCER);
  const windowBytes = Math.max(MIN_SAMPLE_WINDOW_BYTES, bytesIn(files) / wanted);
  const windows = files.flatMap(({ split, splittable }) =>
    splittable ? cutEvenly(split, Math.ceil(split.bytes / windowBytes)) : [split],
  );
  // Many small files make too many windows. Those are thinned out, and full-sized ones are all kept.
  const keepEvery = Math.max(1, Math.floor(windows.length / wanted));
  return windows.filter(({ start, end }, index) => index % keepEvery === 0 || end - start > windowBytes / 2);
}

export function clamp(value: number, min: number, max: number): number {
  return Math.min(max, Math.max(min, value));
}
