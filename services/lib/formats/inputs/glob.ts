import { sep } from 'node:path';
import { isS3 } from '../../storage/locations.js';
import { type Found, isHidden, type Tree } from './tree.js';

const MAY_BE_GLOB = /[*?[{(]/;

/**
 * The files and folders that match, or undefined if the name is no glob. It goes one part of the path at a time, so
 * that it means the same on disk, on S3 and in archives, and lists only folders that can hold a match.
 */
export async function expandGlob(typed: string, cwd: string, tree: Tree): Promise<Found[] | undefined> {
  const pattern = isS3(typed) ? typed : typed.replaceAll(sep, '/');
  const globAt = pattern.search(MAY_BE_GLOB);
  if (globAt < 0) return undefined;
  const { default: picomatch } = await import('picomatch');
  const base = pattern.slice(0, pattern.lastIndexOf('/', globAt) + 1);
  const root = await tree.find(base, cwd);
  let found = root ? [root] : [];
  let namesArchives = true;

  const parts = pattern.slice(base.length).split('/');
  // A folder is read with all that is below it anyway.
  while (parts.at(-1) === '' || parts.at(-1) === '**') parts.pop();
  for (const part of parts.filter((part) => part !== '')) {
    const isMatch = picomatch(part, { dot: true, nonegate: true, posix: true });
    const wantsHidden = isHidden({ name: part, isFolder: false });
    const matches = ({ entry }: Found): boolean =>
      entry.name === part || (isMatch(entry.name) && (wantsHidden || !isHidden(entry)));
    const next: Found[][] = [];
    for (const item of found) {
      // An archive is looked into only if the pattern names it as one: `*/a.csv` means folders.
      const folder = namesArchives ? await tree.opened(item) : item;
      if (!folder.entry.isFolder) continue;
      if (part === '**') next.push(await tree.foldersFrom(folder));
      else if (MAY_BE_GLOB.test(part)) next.push((await tree.children(folder)).filter(matches));
      else next.push([(await tree.child(folder, part)) ?? []].flat());
    }
    found = next.length === 1 ? next[0] : next.flat();
    namesArchives = part.includes('.');
  }
  return found;
}
