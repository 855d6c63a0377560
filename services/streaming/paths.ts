import { readdirSync, statSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { refusal } from './arguments.js';

/** Hadoop's lists are split at commas, but not at those inside a glob's braces. */
export function splitPaths(list: string): string[] {
  return list.match(/(?:\{[^}]*\}|[^,])+/g) ?? [];
}

/** On Hadoop, a path with no scheme lies on the file system that `fs.defaultFS` names. */
export function qualify(option: string, path: string, defaultFs = 'file:///'): string {
  if (/^\w+:\//.test(path) || /^(file:\/*|local)$/.test(defaultFs)) return path;
  const bucket = /^s3[an]?:\/\/[^/]+/.exec(defaultFs)?.[0];
  if (bucket !== undefined && path.startsWith('/')) return bucket + path;
  const where = bucket === undefined ? 'which cannot be reached' : "below the Hadoop user's home folder";
  throw refusal(
    `${option} ${path} is not supported: with -D fs.defaultFS it lies on ${defaultFs}, ${where}`,
    'Give a whole s3:// or file:// URL, or leave fs.defaultFS out to use local paths.',
  );
}

/** A Hadoop path as Millrace spells it. */
export function toLocation(option: string, path: string): string {
  const location = path.replace(/^s3[an]:/, 's3:').replace(/^file:(\/\/)?(?=\/)/, '');
  const scheme = /^(\w+):\/\//.exec(location)?.[1];
  if (scheme === undefined || scheme === 's3') return location;
  throw refusal(`${option} ${path} is not supported: ${scheme}:// cannot be reached`, 'Use local files or S3.');
}

/** The local path of each file to ship, by its path in a task's working folder. An entry is PATH or PATH#NAME. */
export function filesToShip(entries: string[]): Map<string, string> {
  const files = new Map<string, string>();
  function add(name: string, path: string): void {
    const found = statSync(path, { throwIfNoEntry: false });
    if (!found) throw refusal(`the file to ship ${path} does not exist`, '-file and -files take local paths.');
    if (found.isDirectory()) {
      for (const child of readdirSync(path).sort()) add(`${name}/${child}`, join(path, child));
    } else if ((files.get(name) ?? resolve(path)) === resolve(path)) {
      files.set(name, resolve(path));
    } else {
      throw refusal(`two files to ship are both named ${name}`, 'Rename one with -files PATH#NAME.');
    }
  }
  for (const entry of entries) {
    const [path, name = basename(resolve(path))] = toLocation('-files', entry).split('#', 2);
    if (/^\.{0,2}$|\//.test(name)) throw refusal(`-files ${entry} must end in a plain file name`);
    add(name, path);
  }
  return files;
}
