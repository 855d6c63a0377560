import { readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Plugin } from 'esbuild';
import { transform } from './esbuild.js';

const ASKS_FOR_LOCATION = /\b(__dirname|__filename|import\.meta\.(url|dirname|filename))\b/;

/** Keeps `__dirname`, `import.meta.url` and their kin pointing at each source file, rather than at the bundle. */
export function keepOwnLocation(): Plugin {
  return {
    name: 'own-location',
    setup(build) {
      build.onLoad({ filter: /\.[cm]?[jt]s$/, namespace: 'file' }, async ({ path }) => {
        const source = await readFile(path, 'utf8');
        if (!ASKS_FOR_LOCATION.test(source)) return undefined;
        const [file, folder, url] = [path, dirname(path), pathToFileURL(path).href].map((text) => JSON.stringify(text));
        const located = transform(source, {
          loader: path.endsWith('ts') ? 'ts' : 'js',
          sourcefile: path,
          sourcemap: 'inline',
          define: {
            __filename: file,
            __dirname: folder,
            'import.meta.filename': file,
            'import.meta.dirname': folder,
            'import.meta.url': url,
          },
        });
        // A file that does not parse is left to the bundler, which reports the error at the user's own line.
        return located.then(
          ({ code }) => ({ contents: code, loader: 'js' }),
          () => undefined,
        );
      });
    },
  };
}
