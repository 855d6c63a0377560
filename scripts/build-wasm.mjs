// Compiles each wasm/NAME/index.ts, which is AssemblyScript, to dist/wasm/NAME.wasm. Jest runs it too, before any test.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** No allocator and no checks: a kernel works on memory that its caller lays out. */
const FLAGS = ['-O3', '--enable', 'simd', '--runtime', 'stub', '--noAssert', '--use', 'abort=', '--initialMemory', '1'];
/** The compiler takes seconds to load, which most builds can do without. */
const CACHE = 'node_modules/.cache/millrace';

export default async function buildWasm() {
  mkdirSync('dist/wasm', { recursive: true });
  mkdirSync(CACHE, { recursive: true });
  for (const name of readdirSync('wasm').filter((name) => existsSync(`wasm/${name}/index.ts`))) {
    const entry = `wasm/${name}/index.ts`;
    const inputs = [FLAGS, readFileSync('node_modules/assemblyscript/package.json', 'utf8'), [...sourcesOf(entry)]];
    const cached = `${CACHE}/${name}-${createHash('sha256').update(JSON.stringify(inputs)).digest('hex')}.wasm`;
    if (!existsSync(cached)) replaceFile(cached, await compile(entry));
    replaceFile(`dist/wasm/${name}.wasm`, readFileSync(cached));
  }
}

function sourcesOf(path, sources = new Map()) {
  if (sources.has(path)) return sources;
  sources.set(path, readFileSync(path, 'utf8'));
  for (const [, imported] of sources.get(path).matchAll(/from '(\.[^']+)'/g)) {
    sourcesOf(join(dirname(path), `${imported}.ts`), sources);
  }
  return sources;
}

async function compile(entry) {
  const { main } = await import('assemblyscript/asc');
  let binary;
  const { error, stderr } = await main([entry, ...FLAGS, '--outFile', 'out.wasm'], {
    writeFile: (_, contents) => void (binary = contents),
  });
  if (error) throw new Error(`cannot compile ${entry}\n${stderr}`);
  return binary;
}

/** Another build or a running test may be reading it. */
function replaceFile(path, contents) {
  writeFileSync(`${path}.${process.pid}`, contents);
  renameSync(`${path}.${process.pid}`, path);
}
