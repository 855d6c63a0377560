import { isInlined } from './inlined-packages.mjs';

const NAMESPACE = 'required';

/**
 * An esbuild plugin for a program in one file. esbuild runs a module that is imported late only when it is wanted, but would lift
 * that module's own imports of packages to the top of the file. As calls of `require` they stay where they are.
 */
export const lazyImports = {
  name: 'lazy-imports',
  setup(build) {
    build.initialOptions.banner = {
      js: "import { createRequire as requireFrom } from 'node:module';\nconst require = requireFrom(import.meta.url);",
    };
    build.onResolve({ filter: /^[^./]/ }, ({ path, importer, kind }) =>
      kind === 'import-statement' && !isInlined(path, importer) ? { path, namespace: NAMESPACE } : undefined,
    );
    build.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({
      contents: `module.exports = require(${JSON.stringify(path)});`,
    }));
  },
};
