// Builds dist/. Entry points are bundled because Node loads one large module much faster than many small ones.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { build } from 'esbuild';
import buildWasm from './build-wasm.mjs';
import { inlinePackages, writeLicences } from './inlined-packages.mjs';
import { lazyImports } from './lazy-imports.mjs';

const common = { bundle: true, platform: 'node', format: 'esm', target: 'node20', outdir: 'dist', logLevel: 'warning' };
const PAGE = 'services/coordinator/status/page';

// Each process is built by itself. Code shared between them would be cut into many small chunks.
const programs = [
  { index: 'services/client/index.ts', testing: 'services/client/testing.ts' },
  { runner: 'services/runner/start.ts' },
  { watchdog: 'services/runner/watchdog.ts' },
  { 'spark-task': 'services/spark/task-main.ts' },
];

// These are shipped to workers as they are, so each must stand alone.
const shipped = {
  define: 'services/pipeline/plugin-exports.ts',
  'streaming-job': 'services/streaming/job.ts',
  ...Object.fromEntries(
    readdirSync('plugins')
      .filter((name) => name.endsWith('.ts'))
      .map((name) => [`plugins/${name.slice(0, -'.ts'.length)}`, `plugins/${name}`]),
  ),
};

for (const name of existsSync('dist') ? readdirSync('dist') : []) {
  if (name !== 'types') rmSync(`dist/${name}`, { recursive: true });
}
await Promise.all([
  buildWasm(),
  // Its commands share so much that `mr run` would load 75 chunks.
  build({
    ...common,
    entryPoints: { cli: 'services/cli/main.ts' },
    plugins: [lazyImports, inlinePackages],
    loader: { '.py': 'text' },
  }),
  ...programs.map((entryPoints) =>
    build({
      ...common,
      entryPoints,
      plugins: [inlinePackages],
      splitting: true,
      chunkNames: `chunks/${Object.keys(entryPoints)[0]}-[hash]`,
      loader: { '.py': 'text' },
    }),
  ),
  build({
    ...common,
    entryPoints: shipped,
    alias: { millrace: './services/lib/job/define.ts' },
    // A plugin's bundle can leave out an unused package only if that is an ES module.
    mainFields: ['module', 'main'],
    outExtension: { '.js': '.mjs' },
  }),
  build({
    ...common,
    platform: 'browser',
    target: 'es2022',
    entryPoints: ['main.ts', 'style.css', 'index.html', 'icon.svg'].map((name) => `${PAGE}/${name}`),
    outdir: 'dist/page',
    loader: { '.html': 'copy', '.svg': 'copy' },
  }),
]);
writeLicences('dist/licences.txt');
