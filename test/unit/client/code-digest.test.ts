import { createHash } from 'node:crypto';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { buildPlugin } from '../../../services/client/plugin.js';
import { folder } from '../../support/mr.js';

const build = (cwd: string, plugin = 'job.ts', options = {}) =>
  buildPlugin(plugin, folder(), { cwd, portable: false, external: [], ...options });

const FILES = {
  'job.ts': `
    import { createRequire } from 'node:module';
    import outer from 'outer';
    const load = createRequire(import.meta.url);
    export default [outer, () => load('./table.json'), () => load('late'), new URL('./thread.mjs', import.meta.url),
      new URL('./calls.log', import.meta.url)];`,
  'table.json': '1',
  'thread.mjs': `import './helper.mjs';`,
  'helper.mjs': '1',
  'calls.log': '',
  'tsconfig.json': '{ "extends": "./base" }',
  'base.json': '{}',
  'node_modules/late/index.js': '1',
  'node_modules/outer/package.json': JSON.stringify({
    dependencies: { declared: '1' },
    optionalDependencies: { '@os/linux': '1', absent: '1' },
    peerDependencies: { peer: '1' },
  }),
  'node_modules/outer/index.js': `module.exports = () => [require('undeclared/sub.js'), require('nested')];`,
  'node_modules/outer/words.txt': '1',
  'node_modules/outer/.cache/model': '1',
  'node_modules/outer/node_modules/nested/index.js': '1',
  'node_modules/nested/index.js': '1',
  'node_modules/declared/package.json': '{ "dependencies": { "deep": "1", "outer": "1" } }',
  'node_modules/deep/index.js': '1',
  'node_modules/@os/linux/binary.so': '1',
  'node_modules/peer/index.js': '1',
  'node_modules/undeclared/sub.js': '1',
  'node_modules/unrelated/index.js': '1',
};
const digestWith = async (changes = {}, options = {}) => build(folder({ ...FILES, ...changes }), 'job.ts', options);

test.each([
  ['node_modules/deep/index.js', true],
  ['node_modules/@os/linux/binary.so', true],
  ['node_modules/peer/index.js', true],
  ['node_modules/undeclared/sub.js', true],
  ['node_modules/outer/words.txt', true],
  ['node_modules/outer/node_modules/nested/index.js', true],
  ['node_modules/late/index.js', true],
  ['table.json', true],
  ['helper.mjs', true],
  ['base.json', true],
  ['node_modules/nested/index.js', false],
  ['node_modules/unrelated/index.js', false],
  ['node_modules/outer/.cache/model', false],
  ['calls.log', false],
])('a change of %s counts: %s', async (name, counts) => {
  const [before, after] = [await digestWith(), await digestWith({ [name]: '{ }' })];
  expect(before.digest !== after.digest).toBe(counts);
});

test.each([false, true])('the code has one digest from any working folder (portable: %s)', async (portable) => {
  const here = await digestWith({}, { portable });
  const there = await build(folder(), join(folder(FILES), 'job.ts'), { portable });
  expect(there.codeDigest).toBe(here.codeDigest);
});

test("an external counts by this machine's copy, and is named if there is none", async () => {
  const options = { portable: true, external: ['outer', 'theirs'] };
  const files = { 'job.ts': `import a from 'outer'; import b from 'theirs/b'; export default [a, b];` };
  const before = await digestWith(files, options);
  const after = await digestWith({ ...files, 'node_modules/deep/index.js': '2' }, options);
  expect(after.digest).not.toBe(before.digest);
  expect(after.codeDigest).not.toBe(before.codeDigest);
  expect(after.unseen).toEqual(['theirs']);
});

test("packages are followed through links, as in pnpm's layout", async () => {
  const digestOf = async (inner: string) => {
    const store = 'node_modules/.pnpm';
    const cwd = folder({
      'job.ts': `export { default } from 'outer';`,
      [`${store}/outer@1/node_modules/outer/index.js`]: `module.exports = require('inner');`,
      [`${store}/inner@1/node_modules/inner/index.js`]: inner,
    });
    mkdirSync(join(cwd, 'node_modules'), { recursive: true });
    symlinkSync(join(cwd, store, 'outer@1/node_modules/outer'), join(cwd, 'node_modules/outer'));
    symlinkSync(join(cwd, store, 'inner@1/node_modules/inner'), join(cwd, store, 'outer@1/node_modules/inner'));
    return (await build(cwd)).digest;
  };
  expect(await digestOf('1')).toBe(await digestOf('1'));
  expect(await digestOf('1')).not.toBe(await digestOf('2'));
});

test("a plugin with no packages has the digest that the first release's journals hold", async () => {
  const source = `import { defineJob } from 'millrace'; export default defineJob({ map() {} });`;
  const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
  const define = 'c23ec6a17e5b9dc1b08fee64ac41897c1ebf1b719ef297a77d0493f81a0f43e9';
  expect((await build(folder({ 'job.ts': source }))).digest).toBe(sha256(`${define},${sha256(source)}`));
});
