// The segments of a local job outlive its process, so that the next run of an interrupted job finds them.
import { existsSync } from 'node:fs';
import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';

export const JOB_FOLDER_PREFIX = 'millrace-job-';
const NOTE_NAME = 'held-by.json';
/** A job that is resumed later than this makes its segments again. */
const KEPT_MS = 7 * 24 * 3600_000;

interface Note {
  /** The name of the private folder of the last process that ran the job. */
  workspace: string;
  /** A local path that exists for as long as the job can be resumed. */
  anchor?: string;
}

export function jobFolder(workspace: string, jobId: string): string {
  return join(dirname(workspace), JOB_FOLDER_PREFIX + jobId);
}

/** Makes the folder, and notes in it how to tell that its job was abandoned. */
export async function holdJobFolder(folder: string, workspace: string, anchor: string | undefined): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(join(folder, NOTE_NAME), JSON.stringify({ workspace: basename(workspace), anchor } satisfies Note));
}

/** Call it once the private folders of dead processes have been swept. */
export async function isAbandoned(folder: string): Promise<boolean> {
  const path = join(folder, NOTE_NAME);
  const note = existsSync(path) ? (JSON.parse(await readFile(path, 'utf8')) as Note) : undefined;
  if (note && existsSync(join(dirname(folder), note.workspace))) return false;
  if (note?.anchor !== undefined && !existsSync(note.anchor)) return true;
  return Date.now() - (await stat(note ? path : folder)).mtimeMs > KEPT_MS;
}
