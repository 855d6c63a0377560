// Digests the code that a plugin can load beside its bundle: installed packages, all that those can load in turn, and
// files that a source loads in ways that the bundler does not follow. It errs towards too much, which only costs time.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { stampOf } from '../../lib/storage/files.js';
import type { Stamps } from '../../runner/loaded-files.js';
import { INSTALLED_PACKAGE } from './packages.js';

const SCRIPT = /\.[cm]?[jt]sx?$/;
const CODE = /\.([cm]?[jt]sx?|node|wasm)$/;
const NEVER_LOADED = /\.(d\.[cm]?ts|[cm]?[jt]s\.map)$/;
/** Other packages, and what a package or a tool writes as it runs. */
const NOT_ITS_OWN = ['node_modules', '.cache', '.git', '__pycache__'];

const SPECIFIER = /\b(?:(?:require|resolve|import)\s*\(\s*|(?:from|import)\s*)["'`]([^"'`\s]{1,214})["'`]/g;
const QUOTED_NAME = /["'`]([\w@./][\w@./\\ -]{0,255})["'`]/g;
const LOADS_BY_ITSELF = /\b(createRequire|__dirname|__filename|import\.meta\.|require\.resolve)/;
const COMPUTED_LOAD = /(?<![.\w])(require|import)\s*\(\s*(?!["'][^"']*["']\s*[,)])/;
const RELATIVE = /^\.\.?([\\/]|$)/;

export class Reach {
  /** Of every file that was digested and is loaded from where it lies. */
  readonly stamps: Stamps = [];
  private readonly digests: string[] = [];
  private readonly seen = new Set<string>();
  private readonly bundled: ReadonlySet<string>;

  constructor(bundled: readonly string[]) {
    this.bundled = new Set(bundled);
  }

  /** In an order that does not depend on where anything lies, nor on how it was reached. */
  sortedDigests(): string[] {
    return this.digests.toSorted();
  }

  /** Adds the package that `specifier` names for a file in `folder`. False if none is installed. */
  addPackageNamed(specifier: string, folder: string): boolean {
    const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0];
    if (name === undefined || name === 'millrace' || isBuiltin(specifier) || RELATIVE.test(specifier)) return false;
    for (let parent = folder; ; parent = dirname(parent)) {
      const candidate = join(parent, 'node_modules', name);
      const found = [candidate, `${candidate}.js`].find((path) => existsSync(path));
      if (found !== undefined) {
        if (statSync(found).isDirectory()) this.addPackage(realpathSync(found));
        else this.addFile(found);
        return true;
      }
      if (parent === dirname(parent)) return false;
    }
  }

  addPackage(folder: string): void {
    if (!this.isNew(folder)) return;
    const hash = createHash('sha256');
    const wanted = new Set(declaredDependencies(folder));
    // A linked package is somebody's working folder, and may hold data or a job's own output.
    const isLinked = !INSTALLED_PACKAGE.test(folder);
    for (const name of filesBelow(folder)) {
      if (NEVER_LOADED.test(name) || (isLinked && !CODE.test(name) && !name.endsWith('.json'))) continue;
      const contents = this.read(join(folder, name));
      hash.update(`${name}\0${contents.length}\0`).update(contents);
      // With a flat node_modules, a package can load one that it does not declare.
      if (/\.[cm]?js$/.test(name))
        for (const found of matches(contents.toString('latin1'), SPECIFIER)) wanted.add(found);
    }
    this.digests.push(hash.digest('hex'));
    for (const specifier of wanted) this.addPackageNamed(specifier, folder);
  }

  /** Adds a file that Node loads by itself, and what that imports. */
  addFile(path: string): void {
    const folder = INSTALLED_PACKAGE.exec(dirname(path))?.[0];
    if (folder !== undefined) return this.addPackage(folder);
    if (!this.isNew(path)) return;
    const contents = this.read(path);
    this.digests.push(
      createHash('sha256')
        .update(`${basename(path)}\0`)
        .update(contents)
        .digest('hex'),
    );
    if (!SCRIPT.test(path)) return;
    this.addImports(path, contents.toString());
    this.addHiddenLoads(path, contents.toString());
  }

  /** Adds what a source loads through its own `require`, by a computed name, or as a worker's script. */
  addHiddenLoads(path: string, source: string): void {
    const computesNames = COMPUTED_LOAD.test(source);
    if (!computesNames && !LOADS_BY_ITSELF.test(source)) return;
    const folder = dirname(path);
    const loadsByName = computesNames || source.includes('createRequire');
    if (loadsByName) this.addImports(path, withPlainRequire(source));
    for (const name of matches(source, QUOTED_NAME)) {
      // A data file that is named here may be the job's input, or a file that it writes.
      if (CODE.test(name)) this.addUnlessBundled(join(folder, name));
      else if (loadsByName && !name.includes('.')) this.addPackageNamed(name, folder);
    }
    const project = computesNames ? nearestWith('package.json', folder) : undefined;
    if (project) for (const name of declaredDependencies(project)) this.addPackageNamed(name, project);
  }

  private addImports(path: string, source: string): void {
    for (const specifier of matches(source, SPECIFIER)) {
      if (RELATIVE.test(specifier)) this.addUnlessBundled(resolveOrNothing(specifier, path));
      else this.addPackageNamed(specifier, dirname(path));
    }
  }

  private addUnlessBundled(path: string | undefined): void {
    if (path !== undefined && !this.bundled.has(path) && isFile(path)) this.addFile(path);
  }

  private isNew(path: string): boolean {
    return !this.seen.has(path) && Boolean(this.seen.add(path));
  }

  private read(path: string): Buffer {
    this.stamps.push([path, stampOf(path)]);
    return readFileSync(path);
  }
}

/** The folder, or the nearest above it, that holds a file of this name. */
export function nearestWith(name: string, folder: string): string | undefined {
  if (existsSync(join(folder, name))) return folder;
  return folder === dirname(folder) ? undefined : nearestWith(name, dirname(folder));
}

/** Spells each call of a function that `createRequire` made as `require(`. */
function withPlainRequire(source: string): string {
  const calls = [...matches(source, /\b(\w+)\s*=\s*[\w.]*createRequire\b/g), 'createRequire\\([^()]*\\)'];
  return source.replace(new RegExp(`\\b(${calls.join('|')})\\(`, 'g'), 'require(');
}

function matches(text: string, pattern: RegExp): Set<string> {
  return new Set(Array.from(text.matchAll(pattern), ([, found]) => found));
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** With `/` on every system, in order of code units. */
function filesBelow(folder: string, prefix = ''): string[] {
  return readdirSync(join(folder, prefix), { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const name = prefix + entry.name;
      if (entry.isDirectory()) return NOT_ITS_OWN.includes(entry.name) ? [] : filesBelow(folder, `${name}/`);
      return entry.isFile() || isFile(join(folder, name)) ? [name] : [];
    });
}

function declaredDependencies(folder: string): string[] {
  const path = join(folder, 'package.json');
  if (!existsSync(path)) return [];
  const manifest = JSON.parse(new TextDecoder().decode(readFileSync(path))) as Record<string, object | undefined>;
  return Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies, ...manifest.peerDependencies });
}

function resolveOrNothing(specifier: string, importer: string): string | undefined {
  try {
    return createRequire(importer).resolve(specifier);
  } catch {
    // The pattern also finds what stands in a comment, or is loaded only if it exists.
    return undefined;
  }
}
