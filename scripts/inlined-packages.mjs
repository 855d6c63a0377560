// Packages that nearly every job loads go into dist/, because Node spends milliseconds on finding and linking each file.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';

const INLINED = /^(acorn|eslint-scope|fastest-levenshtein|hyparquet|hyparquet-writer|p-map|yargs-parser)(\/|$)/;
const inlinedFolders = new Set();

export function isInlined(path, importer) {
  return !isBuiltin(path) && (INLINED.test(path) || importer.includes('node_modules'));
}

/** An esbuild plugin that bundles those packages, with their own dependencies, and leaves all others to Node. */
export const inlinePackages = {
  name: 'inline-packages',
  setup(build) {
    build.onResolve({ filter: /^[^./]/ }, ({ path, importer, kind }) => {
      if (kind === 'entry-point') return undefined;
      return isInlined(path, importer) ? undefined : { external: true };
    });
    build.onLoad({ filter: /node_modules/ }, ({ path }) => {
      inlinedFolders.add(/.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(path)[0]);
    });
  },
};

/** Their licences ask that a copy of the code carries the notice. */
export function writeLicences(path) {
  const notices = [...inlinedFolders].map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    // A package with no such file has the notice at the top of its main one.
    const text = file
      ? readFileSync(`${folder}/${file}`, 'utf8')
      : /^\/\*[^]*?\*\//.exec(readFileSync(`${folder}/${name}.js`, 'utf8'))[0];
    return `${name} ${version} (${license})\n\n${text.trim()}\n`;
  });
  writeFileSync(path, notices.sort().join('\n\n'));
}
