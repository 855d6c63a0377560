// Folders in which another engine's log says which files count.
import { dirname } from 'node:path';
import { errorCode } from '../../job/failure.js';
import { isS3, joinLocation } from '../../storage/locations.js';
import type { Found, Tree } from './tree.js';

export const DELTA_LOG = '_delta_log';
export const ICEBERG_METADATA = 'metadata';

const ENGINES = new Map([
  [DELTA_LOG, 'a Delta table'],
  [ICEBERG_METADATA, 'an Iceberg table'],
  ['.hoodie', 'a Hudi table'],
  ['_spark_metadata', "a Spark stream's output"],
]);
const ICEBERG_VERSION = /\.metadata\.json(\.gz)?$/;
/** The folders that lie between a table and its files. */
const INNER_FOLDER = /[/\\]([^/\\]*=[^/\\]*|data)$/;

export interface TableLog {
  found: Found;
  /** For when the folder is read without it. */
  warning: string;
}

export async function logIn(folder: Found, children: Found[], tree: Tree): Promise<TableLog | undefined> {
  for (const found of children) {
    const { name, isFolder } = found.entry;
    const engine = isFolder && ENGINES.get(name);
    if (!engine) continue;
    const isVersion = ({ entry }: Found): boolean => ICEBERG_VERSION.test(entry.name);
    if (name === ICEBERG_METADATA && !(await tree.children(found)).some(isVersion)) continue;
    const advice =
      name === DELTA_LOG
        ? "Name the table's own folder, and read it as 'parquet'."
        : 'Export the table with its own engine first.';
    const warning =
      `${folder.path} is ${engine}, but its files are read without its log, ${found.path}, ` +
      `so deleted or unfinished rows may be among them. ${advice}`;
    return { found, warning };
  }
  return undefined;
}

/** A warning if a name stands for a part of such a table. `checked` holds the folders that need no second look. */
export async function logAbove(item: Found, tree: Tree, checked: Set<string>): Promise<string | undefined> {
  const { location, isFolder } = item.entry;
  if (item.inArchive || (isFolder && !INNER_FOLDER.test(location))) return undefined;
  let top = isS3(location) ? location.slice(0, location.lastIndexOf('/')) : dirname(location);
  while (INNER_FOLDER.test(top) && !/^s3:\/\/[^/]*$/.test(top)) top = top.replace(INNER_FOLDER, '');
  if (top === '' || checked.has(top)) return undefined;
  checked.add(top);
  try {
    const candidates = [...ENGINES.keys()].map(async (name) => {
      const entry = await tree.storage.stat(joinLocation(top, name));
      return entry ? [{ path: entry.location, entry }] : [];
    });
    return (await logIn({ ...item, path: top }, (await Promise.all(candidates)).flat(), tree))?.warning;
  } catch (error) {
    // The user may read what was named, and need not be allowed to look around it.
    if (isS3(location) || errorCode(error) === 'EACCES') return undefined;
    throw error;
  }
}
