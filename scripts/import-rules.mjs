// Two ESLint rules on imports. Both count imports of types, and `import()`, which the usual plugins pass over.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, relative, resolve, sep } from 'node:path';
import ts from 'typescript';

const ROOT = resolve(import.meta.dirname, '..');
const scanned = new Map();

const nameOf = (path) => relative(ROOT, path).replaceAll(sep, '/');

/** The project's own files that a text imports, each with the place where it is named. */
function importsIn(text, path) {
  return ts
    .preProcessFile(text)
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName, pos }) => ({ pos, target: resolve(dirname(path), fileName.replace(/\.js$/, '.ts')) }))
    .filter(({ target }) => existsSync(target));
}

function importsOf(path) {
  const { mtimeMs } = statSync(path);
  if (scanned.get(path)?.mtimeMs !== mtimeMs) {
    scanned.set(path, { mtimeMs, imports: importsIn(readFileSync(path, 'utf8'), path) });
  }
  return scanned.get(path).imports;
}

/** The files on a way from one to the other, both included; undefined if there is none. */
function findWay(from, to, seen = new Set()) {
  if (from === to) return [to];
  if (seen.has(from)) return undefined;
  seen.add(from);
  for (const { target } of importsOf(from)) {
    const rest = findWay(target, to, seen);
    if (rest) return [from, ...rest];
  }
  return undefined;
}

const importRule = (problemOf) => ({
  meta: { type: 'problem', schema: false },
  create: (context) => ({
    Program() {
      const { sourceCode, filename, options } = context;
      for (const { pos, target } of importsIn(sourceCode.text, filename)) {
        const message = problemOf(filename, target, ...options);
        if (message) context.report({ loc: sourceCode.getLocFromIndex(pos), message });
      }
    },
  }),
});

function cycleProblem(path, target) {
  const way = findWay(target, path);
  return way && `This import closes a cycle: ${[path, ...way].map(nameOf).join(' > ')}`;
}

/** `layers` lists folders from the lowest up. A file may import its own folder, and those in lower layers. */
function layerProblem(path, target, layers) {
  const [from, to] = [path, target].map((file) => {
    const holds = (folder) => nameOf(file).startsWith(`${folder}/`);
    return { folder: layers.flat().find(holds), layer: layers.findIndex((folders) => folders.some(holds)) };
  });
  if (from.folder === undefined) return 'Give this folder a layer in eslint.config.mjs.';
  if (from.folder === to.folder || to.layer < from.layer) return undefined;
  return `${from.folder} may not import ${to.folder}: see docs/architecture.md.`;
}

export default { rules: { 'no-cycle': importRule(cycleProblem), layers: importRule(layerProblem) } };
