// What becomes of a plugin's npm packages. On this machine Node loads them from where they are installed, so all of
// them work. For a cluster they are bundled, which only a package that is plain JavaScript survives.
import { existsSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { OnResolveResult, Plugin } from 'esbuild';

const SHIM_NAMESPACE = 'millrace-shim';

const BARE_NAME = /^[^./]/;
export const INSTALLED_PACKAGE = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;

/**
 * Loads a module with `require` when the bundle runs. The bundler sees CommonJS, so named imports work just as they
 * do when the package is bundled; Node's own `import` finds only some of them.
 */
function requireAtRunTime(path: string): OnResolveResult {
  return { path, namespace: SHIM_NAMESPACE };
}

/** Leaves these packages, and paths inside them, to be found from the worker's working folder, and lists them in `used`. */
export function leaveExternalsOut(names: readonly string[], used: Set<string>): Plugin {
  return {
    name: 'externals',
    setup(build) {
      build.onResolve({ filter: /./, namespace: SHIM_NAMESPACE }, ({ path }) => ({ path, external: true }));
      build.onLoad({ filter: /./, namespace: SHIM_NAMESPACE }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)});`,
      }));
      if (names.length === 0) return;
      build.onResolve({ filter: BARE_NAME }, ({ path }) => {
        const name = names.find((each) => path === each || path.startsWith(`${each}/`));
        if (name === undefined) return undefined;
        used.add(name);
        return requireAtRunTime(path);
      });
    },
  };
}

/** Points imports of installed packages and add-ons at their files, and lists those in `files`. */
export function leavePackagesInPlace(files: Set<string>): Plugin {
  const nested = Symbol('nested');
  return {
    name: 'packages-in-place',
    setup(build) {
      build.onResolve({ filter: /^[^./]|\.node$/ }, async ({ path, kind, importer, resolveDir, pluginData }) => {
        const isImport = kind !== 'entry-point' && kind !== 'require-resolve';
        if (pluginData === nested || !isImport || path === 'millrace' || isBuiltin(path)) return undefined;
        const found = await build.resolve(path, { kind, importer, resolveDir, pluginData: nested });
        // Linked packages and path aliases are the user's own sources, and may well be TypeScript.
        const isInstalled = INSTALLED_PACKAGE.test(found.path) && /\.[cm]?js$/.test(found.path);
        if (!isInstalled && !found.path.endsWith('.node')) return undefined;
        files.add(found.path);
        return kind !== 'require-call' && isEsModule(found.path)
          ? { path: pathToFileURL(found.path).href, external: true }
          : requireAtRunTime(found.path);
      });
    },
  };
}

/** An add-on's loader usually computes the binary's path, so the bundle would build and then fail on the workers. */
export function refuseAddOns(): Plugin {
  const checked = new Set<string>();
  return {
    name: 'add-ons',
    setup(build) {
      build.onLoad({ filter: /node_modules|\.node$/, namespace: 'file' }, ({ path }) => {
        const folder = INSTALLED_PACKAGE.exec(path)?.[0] ?? dirname(path);
        const isAddOn = path.endsWith('.node') || (!checked.has(folder) && existsSync(join(folder, 'binding.gyp')));
        checked.add(folder);
        if (!isAddOn) return undefined;
        const name = folder.split(`node_modules${sep}`).at(-1);
        const text = `${name} is a native add-on, which cannot be bundled: install it on the workers, and pass --external ${name}`;
        return { errors: [{ text }] };
      });
    },
  };
}

function isEsModule(file: string): boolean {
  if (!file.endsWith('.js')) return file.endsWith('.mjs');
  for (let folder = dirname(file); INSTALLED_PACKAGE.test(folder); folder = dirname(folder)) {
    const manifest = join(folder, 'package.json');
    if (existsSync(manifest))
      return (JSON.parse(readFileSync(manifest, 'utf8')) as { type?: string }).type === 'module';
  }
  return false;
}
