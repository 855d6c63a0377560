// Names that a result cannot have, or that would take the place of something else.
import { MillraceError } from '../../lib/job/failure.js';
import type { StagedFile } from '../../lib/job/spec.js';
import { isS3, joinLocation } from '../../lib/storage/locations.js';
import { mapInParallel } from '../../lib/storage/parallel.js';
import type { Entry, Storage } from '../../lib/storage/storage.js';
import { STAGING_NAME } from './staging.js';

export const SUCCESS_NAME = '_SUCCESS';

const PARALLEL_LISTINGS = 16;

/**
 * Refuses if publishing `files` would replace anything but `oldFiles`. `isOurs` says whether a file that already has
 * a new file's name was put there by an earlier try.
 */
export async function assertNothingInTheWay(
  storage: Storage,
  output: string,
  files: readonly StagedFile[],
  oldFiles: readonly string[],
  isOurs: (file: StagedFile, standing: Entry) => boolean = () => false,
): Promise<void> {
  const unfit = files.find(({ name }) => !isResultName(name));
  if (unfit) throw refusal(`a result cannot have a file called ${unfit.name}`, 'Give `write` another folder name.');

  const folders = new Set(files.flatMap(({ name }) => foldersAbove(name)));
  const byName = new Map(files.map((file) => [file.name, file]));
  const spellings = new Map([...folders, ...byName.keys()].map((name) => [folded(name), name]));
  const old = new Set(oldFiles);
  /** The new name that stands for this entry, which on some disks is spelt otherwise. */
  const newNameOf = async (name: string, entry: Entry): Promise<string> => {
    const alike = spellings.get(folded(name));
    if (alike === undefined || folders.has(name) || byName.has(name)) return name;
    const [a, b] = await Promise.all([storage.identify(entry.location), storage.identify(joinLocation(output, alike))]);
    return a === b ? alike : name;
  };
  const isObstacle = (name: string, entry: Entry): boolean => {
    const file = byName.get(name);
    return file ? entry.isFolder || !isOurs(file, entry) : folders.has(name) || name === SUCCESS_NAME;
  };
  // Going down level by level lists only the folders that exist, which are mostly none.
  for (let level = ['.']; level.length > 0;) {
    const next: string[] = [];
    await mapInParallel(level, PARALLEL_LISTINGS, async (folder) => {
      for (const entry of await storage.list(folder === '.' ? output : joinLocation(output, folder))) {
        const listed = folder === '.' ? entry.name : `${folder}/${entry.name}`;
        if (!entry.isFolder && old.has(listed)) continue;
        const name = await newNameOf(listed, entry);
        if (entry.isFolder && folders.has(name)) next.push(listed);
        else if (isObstacle(name, entry)) throw inTheWay(entry.location);
      }
    });
    level = next;
  }
}

/** Refuses two folders that the output's disk takes for one. Only the disk can tell, so it is tried in `staging`. */
export async function assertNamesStayApart(
  storage: Storage,
  output: string,
  staging: string,
  files: readonly { name: string }[],
): Promise<void> {
  if (isS3(output)) return;
  const spellings = new Map<string, string[]>();
  for (const folder of new Set(files.flatMap(({ name }) => foldersAbove(name)))) {
    spellings.set(folded(folder), [...(spellings.get(folded(folder)) ?? []), folder]);
  }
  for (const [index, alike] of [...spellings.values()].filter(({ length }) => length > 1).entries()) {
    const trial = joinLocation(staging, `spellings-${index}`);
    await storage.removeTree(trial);
    for (const folder of alike.filter(isResultName)) {
      if (await storage.stat(joinLocation(trial, folder))) {
        const names = alike.map((name) => JSON.stringify(name)).join(' and ');
        throw refusal(
          `the job's folders ${names} would overwrite each other, as the disk of ${output} takes them for one name`,
          'Make the names differ in more than case or accents, or write to a disk that tells them apart.',
        );
      }
      await storage.makeFolder(joinLocation(trial, folder));
    }
  }
}

/** For `a/b/c`: `a/b`, then `a`. */
export function foldersAbove(name: string): string[] {
  const end = name.lastIndexOf('/');
  return end <= 0 ? [] : [name.slice(0, end), ...foldersAbove(name.slice(0, end))];
}

/** Names come from workers and from an old summary. Neither may reach outside the folder, or into our own files. */
export function isResultName(name: string): boolean {
  const parts = name.split('/');
  const isOurs = parts[0] === STAGING_NAME || parts[0] === SUCCESS_NAME;
  return !isOurs && parts.every((part) => !['', '.', '..'].includes(part) && !part.includes('\0'));
}

export function inTheWay(location: string): MillraceError {
  return refusal(
    `${location} is in the way: it has the name of an output, but is not part of an earlier result`,
    'Move or remove it, or choose another folder. Not even --overwrite replaces such a file.',
  );
}

export function refusal(message: string, hint: string): MillraceError {
  return new MillraceError('refused', message, { hint });
}

/** The same for all names that a disk of Windows or macOS may take for one. */
function folded(name: string): string {
  return name.toLowerCase().toUpperCase().normalize('NFD');
}
