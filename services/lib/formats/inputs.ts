import type { Readable } from 'node:stream';
import { errorCode, MillraceError } from '../job/failure.js';
import type { InputFile, Settings } from '../job/spec.js';
import { storage } from '../storage/index.js';
import { isS3, resolveLocation } from '../storage/locations.js';
import { FileFinder } from './inputs/file-finder.js';
import { columnWarnings, noteCompression } from './inputs/first-look.js';
import { expandGlob } from './inputs/glob.js';
import { openStream, spool } from './inputs/spool.js';
import { type Found, Tree } from './inputs/tree.js';
import { decodeReading, withReadFlags } from './reading.js';
import { RAW_BYTES } from './text/encoding.js';

export interface ResolveOptions {
  cwd: string;
  /** Where `-` and pipes are copied to. It is made if it is needed; the caller removes it. */
  spoolDir: string;
  stdin?: Readable;
  /** The job's output, which is passed over where it lies inside an input folder. */
  exclude?: string;
  /** How the files will be read, from `encodeReading`. It decides which folders and archives are looked into. */
  reading?: string;
  flags?: Settings['read'];
}

/**
 * Finds and pins the files that names stand for: in the order given, and by name within a folder or glob. A long list
 * ends in batches, which `unbatched` takes apart.
 */
export async function resolveInputs(
  names: readonly string[],
  options: ResolveOptions,
): Promise<{ files: InputFile[]; warnings: string[] }> {
  const own = options.reading === undefined ? undefined : decodeReading(options.reading);
  const reading = withReadFlags(own ?? { format: 'lines' }, options.flags ?? {});
  const tree = new Tree(storage, options.exclude, reading.compression !== 'none' && reading.encoding !== RAW_BYTES);
  const finder = new FileFinder(tree, own && reading, names.length);
  try {
    for (const name of names) await addInput(name, names.length === 1, { tree, finder, ...options });
  } catch (error) {
    // Whatever the storage met, nothing has started yet.
    if (error instanceof MillraceError) throw MillraceError.from({ ...error.failure, code: 'refused' });
    const code = errorCode(error);
    if (code !== 'EACCES' && code !== 'ENOENT' && code !== 'ELOOP') throw error;
    const cause = code === 'EACCES' ? 'permission is denied' : 'it is a link to nothing';
    throw new MillraceError('refused', `cannot read the input ${(error as NodeJS.ErrnoException).path}: ${cause}`);
  }
  const { files, warnings } = finder.finish();
  warnings.push(
    ...(await noteCompression(files, reading, storage)),
    ...(await columnWarnings(files, reading, storage)),
  );
  return { files, warnings };
}

async function addInput(
  name: string,
  isAlone: boolean,
  { tree, finder, cwd, spoolDir, stdin }: ResolveOptions & { tree: Tree; finder: FileFinder },
): Promise<void> {
  if (name === '') throw new MillraceError('refused', 'the name of an input is empty');
  const location = name === '-' ? name : resolveLocation(name, cwd);
  const stream = isS3(location) ? undefined : openStream(location, stdin);
  const exact = await tree.find(stream ? await spool(stream, spoolDir) : name, cwd);
  // Looking into every file would make a long list slow, so others are known for archives by their names.
  const isSniffed = isAlone || stream !== undefined;
  const found: Found[] | undefined = exact
    ? [isSniffed ? await tree.opened({ ...exact, path: name }, true) : exact]
    : await expandGlob(name, cwd, tree);
  if (found === undefined) throw new MillraceError('refused', `the input ${name} does not exist`);
  if (!(await finder.addAll(found))) {
    throw new MillraceError('refused', exact ? `the input folder ${name} holds no files` : `no file matches ${name}`, {
      hint: 'Files whose names start with _ or . are read only when they are named.',
    });
  }
}
