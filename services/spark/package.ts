import { cp, mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { build } from 'esbuild';
import { packageFile } from '../lib/job/package-files.js';
import type { JobSpec } from '../lib/job/spec.js';
import { shippedPath } from './wire.js';

const PROGRAMS = ['spark-task', 'runner', 'watchdog'];

/** Fills `folder` with a small copy of this package that needs no node_modules, and with the job's own files. */
export async function buildPackage(folder: string, spec: JobSpec, paths: ReadonlyMap<string, string>): Promise<void> {
  await build({
    entryPoints: PROGRAMS.map((name) => packageFile('dist', `${name}.js`)),
    outdir: join(folder, 'dist'),
    bundle: true,
    splitting: true,
    chunkNames: 'chunks/[name]-[hash]',
    platform: 'node',
    format: 'esm',
    target: 'node20',
    banner: {
      js: `import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);`,
    },
    // The bzip2 package looks for its WebAssembly beside its own code.
    loader: { '.wasm': 'copy' },
    assetNames: 'chunks/[name]',
    define: { __dirname: 'import.meta.dirname' },
    logLevel: 'silent',
  });
  await cp(packageFile('dist', 'wasm'), join(folder, 'dist', 'wasm'), { recursive: true });
  const manifest = { name: 'millrace', type: 'module', exports: { './package.json': './package.json' } };
  await writeFile(join(folder, 'package.json'), JSON.stringify(manifest));

  const shipped = new Map([spec.plugin!, ...Object.values(spec.files)].map((file) => [shippedPath(file), file.digest]));
  for (const [path, digest] of shipped) {
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await symlink(resolve(paths.get(digest)!), join(folder, path));
  }
}
