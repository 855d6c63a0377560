import { accessSync, constants } from 'node:fs';
import type { Readable } from 'node:stream';
import { errorCode, MillraceError } from '../job/failure.js';
import { canSplit } from '../job/file-detail.js';
import type { InputFile } from '../job/spec.js';
import { formatBytes, MiB } from '../job/units.js';
import { storage } from '../storage/index.js';
import { isS3, resolveLocation } from '../storage/locations.js';
import { isGzip } from './gzip.js';
import { FileFinder } from './inputs/file-finder.js';
import { expandGlob } from './inputs/glob.js';
import { openStream, spool } from './inputs/spool.js';

const LARGE_GZIP_BYTES = 16 * MiB;
/** A file with this share of the input keeps one task busy after the others are done. */
const LARGE_GZIP_SHARE = 1 / 3;

export interface ResolveOptions {
  cwd: string;
  /** Where `-` and pipes are copied to. It is made if it is needed; the caller removes it. */
  spoolDir: string;
  stdin?: Readable;
  /** The job's output, which is passed over where it lies inside an input folder. */
  exclude?: string;
  /** How the files will be read, from `encodeReading`. It decides which folders and archives are looked into. */
  reading?: string;
}

/** Finds and pins the files that names stand for: in the order given, and by name within a folder or glob. */
export async function resolveInputs(
  names: readonly string[],
  options: ResolveOptions,
): Promise<{ files: InputFile[]; warnings: string[] }> {
  const finder = new FileFinder(storage, options.exclude);
  try {
    for (const name of names) await addInput(name, finder, options);
    for (const { location } of finder.files) if (!isS3(location)) accessSync(location, constants.R_OK);
  } catch (error) {
    // Whatever the storage met, nothing has started yet.
    if (error instanceof MillraceError) throw MillraceError.from({ ...error.failure, code: 'refused' });
    const code = errorCode(error);
    if (code !== 'EACCES' && code !== 'ENOENT' && code !== 'ELOOP') throw error;
    const cause = code === 'EACCES' ? 'permission is denied' : 'it is a link to nothing';
    throw new MillraceError('refused', `cannot read the input ${(error as NodeJS.ErrnoException).path}: ${cause}`);
  }
  return { files: finder.files, warnings: [...finder.warnings, ...(await largeGzipWarnings(finder.files))] };
}

async function addInput(name: string, finder: FileFinder, { cwd, spoolDir, stdin }: ResolveOptions): Promise<void> {
  if (name === '') throw new MillraceError('refused', 'the name of an input is empty');
  const location = name === '-' ? name : resolveLocation(name, cwd);
  const stream = isS3(location) ? undefined : openStream(location, stdin);
  const entry = await storage.stat(stream ? await spool(stream, spoolDir) : location);
  const found = entry ? [{ path: name, entry }] : await expandGlob(name, cwd, storage, finder);
  if (found === undefined) throw new MillraceError('refused', `the input ${name} does not exist`);
  if (!(await finder.addAll(found))) {
    throw new MillraceError('refused', entry ? `the input folder ${name} holds no files` : `no file matches ${name}`, {
      hint: 'Files whose names start with _ or . are read only when they are named.',
    });
  }
}

async function largeGzipWarnings(files: InputFile[]): Promise<string[]> {
  const totalBytes = files.reduce((sum, { bytes }) => sum + bytes, 0);
  const warnings: string[] = [];
  for (const file of files) {
    if (file.bytes < LARGE_GZIP_BYTES || file.bytes <= totalBytes * LARGE_GZIP_SHARE) continue;
    if (canSplit(file) && !(await startsAsGzip(file))) continue;
    warnings.push(
      `${file.path} is ${formatBytes(file.bytes)} of gzip, which cannot be split, so one task reads all of it. ` +
        'To use more cores, unpack it or cut it into several files.',
    );
  }
  return warnings;
}

async function startsAsGzip(file: InputFile): Promise<boolean> {
  const handle = await storage.open(file);
  const head = Buffer.alloc(2);
  await handle.read(head, 0).finally(() => handle.close());
  return isGzip(head);
}
