import { MillraceError } from '../../lib/job/failure.js';
import { preview } from '../../lib/job/field-checks.js';
import type { OutputTarget } from '../../lib/job/spec.js';

const MAX_NAME_BYTES = 255;
/** Leaves room in an S3 key, which holds 1,024 bytes, for the output's own path and the file's name. */
const MAX_FOLDER_BYTES = 700;
const HADOOP_INDEX_WIDTH = 5;
const FORBIDDEN_ON_WINDOWS = /[<>:"|?*]|[. ]$|^(con|prn|aux|nul|(com|lpt)[1-9¹²³]) *(\.|$)/i;

/** A task's index, padded so that names sort in task order. */
export function paddedIndex(index: number, tasks: number, minWidth = 1): string {
  return String(index).padStart(Math.max(minWidth, String(tasks - 1).length), '0');
}

export function outputName(layout: OutputTarget['layout'], index: number, tasks: number): string {
  return layout === 'hadoop'
    ? `part-${paddedIndex(index, tasks, HADOOP_INDEX_WIDTH)}`
    : `mr-out-${paddedIndex(index, tasks)}`;
}

/** What a file of a task's result or bad records would be called, had the task had this index. */
export function renumbered(name: string, layout: OutputTarget['layout'], index: number, tasks: number): string {
  return name
    .replace(/(?<=^|\/)(mr-out|part)-\d+(?=[^/]*$)/, outputName(layout, index, tasks))
    .replace(/(?<=^_bad-records\/.*-)\d+(?=\.jsonl$)/, paddedIndex(index, tasks));
}

/**
 * Folder names come from the data. Throws unless this one stays inside the output, and clear of the engine's files.
 * A name that only a limit or the system forbids is a `MillraceError`, which no allowance of bad records covers.
 */
export function checkFolder(folder: string, { isPartition = false, isOnWindows = false } = {}): void {
  const refusal = (problem: string): string => `${preview(folder)} cannot be an output folder: ${problem}`;
  const problem = folderProblem(folder, isPartition);
  if (problem !== undefined) throw new TypeError(refusal(problem));
  if (isOnWindows && folder.split('/').some((name) => FORBIDDEN_ON_WINDOWS.test(name))) {
    const rule = 'Windows forbids < > : " | ? *, a dot or space at the end, and device names such as CON and NUL';
    throw new MillraceError('plugin-invalid', refusal(rule));
  }
  if (Buffer.byteLength(folder) > MAX_FOLDER_BYTES) {
    throw new MillraceError('limit-exceeded', refusal(`it is longer than ${MAX_FOLDER_BYTES} bytes`));
  }
  if (folder.split('/').some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES)) {
    throw new MillraceError('limit-exceeded', refusal(`a name in it is longer than ${MAX_NAME_BYTES} bytes`));
  }
}

function folderProblem(folder: string, isPartition: boolean): string | undefined {
  if (typeof folder !== 'string') return 'it is not a string';
  if (/[\\\p{Cc}\p{Cs}]/u.test(folder)) return 'it holds a backslash, a control character or half a surrogate pair';
  if (folder.startsWith('/')) return 'it is outside the output';
  for (const name of folder.split('/')) {
    if (name === '..') return 'it could lead outside the output';
    if (name === '') return 'a name in it is empty';
    // Readers make an exception for partition folders, such as `_day=1`.
    if (name.startsWith('.') || (name.startsWith('_') && !isPartition)) {
      return 'names that start with "." or "_" are hidden from whatever reads the result';
    }
    if (/^(mr-out-\d|part-\d{5})/i.test(name)) return 'it is named like an output file';
  }
  return undefined;
}
