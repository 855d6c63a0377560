import { existsSync } from 'node:fs';
import { realpath, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { BuildFailure, Message } from 'esbuild';
import { withPath } from '../../lib/job/disk-full.js';
import { MillraceError } from '../../lib/job/failure.js';
import { packageFile } from '../../lib/job/package-files.js';
import { pinLoadedFiles } from '../../runner/loaded-files.js';
import { digestFile } from '../digest.js';
import { digestCode } from './code-digest.js';
import { build } from './esbuild.js';
import { keepOwnLocation } from './own-location.js';
import { leaveExternalsOut, leavePackagesInPlace, refuseAddOns } from './packages.js';

export interface BundleOptions {
  cwd: string;
  /** The bundle is for other machines, so it must hold the npm packages too. */
  portable: boolean;
  external: readonly string[];
}

export interface Digests {
  /** Of a portable plugin, the file's SHA-256, and otherwise `codeDigest`. */
  digest: string;
  /** Changes when any code that the plugin can load does, the engine apart. It is the same from any folder. */
  codeDigest: string;
  /** Packages that are left to the workers and not installed here, so that no digest covers them. */
  unseen: string[];
}

/** Stands in for the working folder in a portable bundle's source map, which is then the same from any folder. */
const PORTABLE_SOURCE_ROOT = 'millrace-plugin:';
const MAX_ERRORS_SHOWN = 5;

/** Writes the plugin at `source`, with its imports, to the one ES module `target`. */
export async function bundle(source: string, target: string, options: BundleOptions): Promise<Digests> {
  const { portable, external } = options;
  // esbuild follows links, so paths are only relative to each other once these are real too.
  const [cwd, entry] = await Promise.all([realpath(options.cwd), realpath(source)]);
  const [inPlace, externals] = [new Set<string>(), new Set<string>()];
  const requireFrom = portable ? `process.cwd() + '/'` : JSON.stringify(entry);
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    absWorkingDir: cwd,
    // Nothing is written here. It makes the source map's paths start at the working folder.
    outfile: join(cwd, 'millrace-bundle.mjs'),
    write: false,
    metafile: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    target: 'node20.19',
    // Choose among a package's exports as Node does, which knows no "module" condition.
    conditions: [],
    sourcemap: 'inline',
    sourcesContent: false,
    sourceRoot: portable ? PORTABLE_SOURCE_ROOT : pathToFileURL(cwd + sep).href,
    logLevel: 'silent',
    alias: { millrace: packageFile('dist/define.mjs') },
    banner: {
      js: `import { createRequire as millraceCreateRequire } from 'node:module';
const require = millraceCreateRequire(${requireFrom});`,
    },
    plugins: [
      leaveExternalsOut(portable ? external : [], externals),
      portable ? refuseAddOns() : leavePackagesInPlace(inPlace),
      keepOwnLocation(),
    ],
  }).catch((error: unknown) => {
    throw (error as Partial<BuildFailure>).errors ? refusal(relative(cwd, entry), error as BuildFailure) : error;
  });
  const sources = Object.keys(metafile.inputs)
    .map((name) => resolve(cwd, name))
    // The bundler also lists modules of its own making, such as the stand-ins for packages.
    .filter((path) => existsSync(path));
  const code = digestCode({ sources, inPlace, externals, folders: [cwd, dirname(entry)] });
  // So that a portable bundle's digest, too, changes with what it leaves out.
  const footer = portable && code.outside ? `// Beside this bundle: ${code.outside}\n` : '';
  await writeFile(target, [outputFiles[0].contents, footer]).catch((error: unknown) => {
    throw withPath(error, target);
  });
  if (!portable) pinLoadedFiles(target, code.stamps);
  return { digest: portable ? await digestFile(target) : code.digest, codeDigest: code.digest, unseen: code.unseen };
}

function refusal(plugin: string, { errors }: BuildFailure): MillraceError {
  const isUnresolved = errors.some(({ text }) => text.startsWith('Could not resolve'));
  const importsEngine = errors.some(({ text }) => /^No matching export in ".*define\.mjs"/.test(text));
  return new MillraceError('refused', `the plugin ${plugin} cannot be loaded`, {
    detail: errors.slice(0, MAX_ERRORS_SHOWN).map(describeError).join('\n'),
    hint: importsEngine
      ? "From 'millrace', a plugin can import what jobs and pipelines are written with. Watch or cancel a job from another file."
      : isUnresolved
        ? 'Check the path, or install the package. Leave one that cannot be bundled to the workers with --external.'
        : '',
  });
}

function describeError({ text, location }: Message): string {
  return location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text;
}
