import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { buildPlugin } from '../../../services/client/plugin.js';
import { folder, ROOT } from '../../support/mr.js';
import { PROJECT } from '../../support/project.js';

const build = (cwd: string, plugin: string, options = {}) =>
  buildPlugin(plugin, folder(), { cwd, portable: false, external: [], ...options });

/** The bundle's default export, as Node itself loads it in `cwd`. */
function defaultExport({ path }: { path: string }, cwd = folder()) {
  const script = `console.log(JSON.stringify((await import(${JSON.stringify(path)})).default))`;
  return JSON.parse(execFileSync(process.execPath, ['--input-type=module', '-e', script], { cwd, encoding: 'utf8' }));
}

describe.each([false, true])('portable: %s', (portable) => {
  const digestOf = async (changes = {}) =>
    (await build(folder({ ...PROJECT, ...changes }), 'jobs/count.ts', { portable })).digest;

  test('the digest is the same in any folder, and changes with any import', async () => {
    const digest = await digestOf();
    expect(await digestOf()).toBe(digest);
    expect(await digestOf({ 'jobs/unused.ts': 'export {}' })).toBe(digest);
    const changed = [
      await digestOf({ 'jobs/lib/weights.ts': 'export enum Weight { Word = 11 }' }),
      await digestOf({ 'jobs/stop-words.json': '[]' }),
      await digestOf({ 'node_modules/legacy/index.js': 'exports.split = () => [];' }),
    ];
    expect(new Set([digest, ...changed]).size).toBe(4);
  });

  test('each file keeps its own location, and a name that it declares itself is left alone', async () => {
    const cwd = folder({
      "it's here/job.ts": `
        import old from './lib/old.cjs';
        import own from './lib/own.mjs';
        export default [import.meta.url, import.meta.dirname as string, old, own];`,
      "it's here/lib/old.cjs": `#!/usr/bin/env node\nmodule.exports = require('path').relative(__dirname, __filename) + __dirname;`,
      "it's here/lib/own.mjs": `
        import { createRequire } from 'node:module';
        const require = createRequire(import.meta.url);
        const __dirname = 'mine';
        export default __dirname + require('./data.json');`,
      "it's here/lib/data.json": '7',
    });
    expect(defaultExport(await build(cwd, "it's here/job.ts", { portable }))).toEqual([
      `file://${cwd}/it's%20here/job.ts`,
      `${cwd}/it's here`,
      `old.cjs${cwd}/it's here/lib`,
      'mine7',
    ]);
  });

  test('a linked package may be TypeScript, and tsconfig paths apply', async () => {
    const cwd = folder({
      'job.ts': `import a from 'shared'; import b from '@lib/b'; export default a + b;`,
      'tsconfig.json': '{ "compilerOptions": { "paths": { "@lib/*": ["./lib/*"] } } }',
      'lib/b.ts': 'export default 2 as number;',
      'shared/package.json': '{ "main": "main.ts" }',
      'shared/main.ts': 'export default 1 as number;',
    });
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync('../shared', join(cwd, 'node_modules/shared'));
    expect(defaultExport(await build(cwd, 'job.ts', { portable }))).toBe(3);
  });
});

test('a portable bundle needs none of its sources, and holds none of the engine', async () => {
  const cwd = folder(PROJECT);
  const built = await build(cwd, 'jobs/count.ts', { portable: true });
  rmSync(cwd, { recursive: true });
  expect(defaultExport(built)).toEqual({});
  expect(readFileSync(built.path).length).toBeLessThan(10_000);
});

test.each(['run', 'rows', 'submit'])('a plugin that calls %s as it loads is told to guard the call', async (name) => {
  const source = `import { ${name} } from 'millrace';
    export default await (async () => ${name}())().catch(({ message }) => message);`;
  expect(defaultExport(await build(folder({ 'job.ts': source }), 'job.ts'))).toContain('if (!isTask)');
});

const COMPUTES_ITS_IMPORTS = {
  'job.mjs': `import { place } from 'picky'; export default place;`,
  'node_modules/picky/binding.gyp': '{}',
  'node_modules/picky/index.js': `exports.place = require(['.', process.platform].join('/')); exports.never = () => require('absent');`,
  [`node_modules/picky/${process.platform}.js`]: `module.exports = 'here';`,
};

test('on this machine, a package that cannot be bundled works', async () => {
  expect(defaultExport(await build(folder(COMPUTES_ITS_IMPORTS), 'job.mjs'))).toBe('here');
});

test('on this machine, a real add-on works', async () => {
  const cwd = folder({
    'job.mjs': `import { minifySync } from '@swc/core'; export default minifySync('a( 1 + 1 )').code;`,
  });
  symlinkSync(join(ROOT, 'node_modules'), join(cwd, 'node_modules'));
  expect(defaultExport(await build(cwd, 'job.mjs'))).toBe('a(2);');
});

test("for a cluster an add-on is refused, until --external leaves it to the worker's folder", async () => {
  const cwd = folder(COMPUTES_ITS_IMPORTS);
  await expect(build(cwd, 'job.mjs', { portable: true })).rejects.toMatchObject({
    failure: { code: 'refused', detail: expect.stringMatching(/picky is a native add-on.*--external/) },
  });
  const worker = folder({ 'node_modules/picky/index.js': `exports.place = 'there';` });
  expect(defaultExport(await build(cwd, 'job.mjs', { portable: true, external: ['picky'] }), worker)).toBe('there');
});

test.each([
  ['const url = import.meta.url;\nconst = 1;', /^job\.ts:2:7: Expected identifier/, /^$/],
  [`import x from 'absent'; x();`, /^job\.ts:1:15: Could not resolve "absent"/, /install the package/],
  [`import { watch } from 'millrace'; watch();`, /"watch"/, /from another file/],
])('%j is refused at its own line', async (source, detail, hint) => {
  await expect(build(folder({ 'job.ts': source }), 'job.ts')).rejects.toMatchObject({
    failure: { code: 'refused', detail: expect.stringMatching(detail), hint: expect.stringMatching(hint) },
  });
});

test('a plugin that is missing, or is not code, is refused', async () => {
  const cwd = folder({ 'in.txt': '' });
  await expect(build(cwd, 'wcc')).rejects.toMatchObject({ failure: { hint: expect.stringMatching(/grep.* wc/) } });
  await expect(build(cwd, 'in.txt')).rejects.toThrow('is not a JavaScript or TypeScript file');
});
