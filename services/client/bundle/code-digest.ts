import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve, sep } from 'node:path';
import { packageFile } from '../../lib/job/package-files.js';
import type { Stamps } from '../../runner/loaded-files.js';
import { INSTALLED_PACKAGE } from './packages.js';
import { nearestWith, Reach } from './reach.js';

/**
 * Stands for whatever a plugin imports from 'millrace'. The engine is not the plugin: an unfinished job resumes after
 * an upgrade. Journals hold digests that were made with this value, so it must stay.
 */
const ENGINE_DIGEST = 'c23ec6a17e5b9dc1b08fee64ac41897c1ebf1b719ef297a77d0493f81a0f43e9';

/** What the bundler took in, and what it left out. */
export interface BundledCode {
  sources: readonly string[];
  /** Files of installed packages, and add-ons, that Node loads from where they are. */
  inPlace: Iterable<string>;
  /** Packages that each worker brings, by the names that were imported. */
  externals: Iterable<string>;
  /** Where to look for this machine's copy of those. */
  folders: readonly string[];
}

export interface CodeDigest {
  digest: string;
  /** Of the part that lies outside the bundle; empty if there is none. */
  outside: string;
  stamps: Stamps;
  /** Externals that are not installed here, and so are no part of the digest. */
  unseen: string[];
}

/** Digests contents and never a path, so that two checkouts, or two working folders, agree. */
export function digestCode({ sources, inPlace, externals, folders }: BundledCode): CodeDigest {
  const reach = new Reach(sources);
  const engine = packageFile('dist') + sep;
  const settings = new Set<string>();
  const digests = sources.flatMap((path) => {
    if (path.startsWith(engine)) return path === packageFile('dist/define.mjs') ? ENGINE_DIGEST : [];
    const contents = readFileSync(path);
    if (!INSTALLED_PACKAGE.test(path)) {
      if (/\.[cm]?[jt]sx?$/.test(path)) reach.addHiddenLoads(path, contents.toString());
      const project = /\.[cm]?tsx?$/.test(path) && nearestWith('tsconfig.json', dirname(path));
      if (project) addSettings(join(project, 'tsconfig.json'), settings);
    }
    return sha256(contents);
  });
  for (const path of inPlace) reach.addFile(path);
  const unseen = [...externals].filter((name) => !folders.some((folder) => reach.addPackageNamed(name, folder)));
  const outside = reach.sortedDigests();
  return {
    digest: sha256([...digests, ...outside, ...[...settings].map((path) => sha256(readFileSync(path)))].join()),
    outside: outside.length > 0 ? sha256(outside.join()) : '',
    stamps: reach.stamps,
    unseen,
  };
}

/** A tsconfig.json, with those that it extends, decides what class fields and decorators compile to. */
function addSettings(path: string, found: Set<string>): void {
  if (found.has(path)) return;
  found.add(path);
  const bases = /"extends"\s*:\s*("[^"]*"|\[[^\]]*\])/.exec(readFileSync(path, 'utf8'))?.[1].match(/"[^"]*"/g) ?? [];
  for (const name of bases.map((quoted) => quoted.slice(1, -1))) {
    const base = (createRequire(path).resolve.paths(name) ?? [])
      .map((folder) => resolve(folder, name))
      .flatMap((stem) => [stem, `${stem}.json`, join(stem, 'tsconfig.json')])
      .find((candidate) => candidate.endsWith('.json') && existsSync(candidate));
    if (base !== undefined) addSettings(base, found);
  }
}

function sha256(contents: string | Buffer): string {
  return createHash('sha256').update(contents).digest('hex');
}
