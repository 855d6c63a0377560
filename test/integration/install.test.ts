// Installs the package as users do.
import { readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { copyCheckout, shell } from '../support/checkout.js';
import { folder, ROOT } from '../support/mr.js';

const PROJECT = {
  'package.json': '{ "type": "module" }',
  'in.txt': 'b a b\n',
  'words.ts': `export const words = (line: string): string[] => line.split(' ');`,
  'job.ts': `
    import { defineJob } from 'millrace';
    import { words } from './words.js';

    export default defineJob<string, string, number>({
      map: (line, { emit }) => words(line).forEach((word) => emit(word, 1)),
      combine: (a, b) => a + b,
    });`,
  'main.js': `import { run } from 'millrace'; await run({ plugin: 'job.ts', inputs: ['in.txt'], output: 'out' });`,
};

async function installAndRun(source: string) {
  const project = folder(PROJECT);
  await shell(project, 'npm', 'install', source);
  expect(await shell(project, 'node_modules/.bin/mr', 'run', 'job.ts', 'in.txt')).toBe('a 1\nb 2\n');
  return project;
}

test('the packed tarball runs a TypeScript plugin, from the command and the library, and has its types', async () => {
  const copy = await copyCheckout(folder());
  symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
  const tarball = (await shell(copy, 'npm', 'pack', '--silent')).trim().split('\n').at(-1)!;
  const project = await installAndRun(join(copy, tarball));

  await shell(project, process.execPath, 'main.js');
  expect(readFileSync(join(project, 'out/mr-out-0'), 'utf8')).toBe('a 1\nb 2\n');
  const tsc = join(ROOT, 'node_modules/.bin/tsc');
  expect(await shell(project, tsc, '--noEmit', '--strict', '--module', 'nodenext', '--types', 'node', 'job.ts')).toBe(
    '',
  );
}, 300_000);

test('a git URL installs, and runs a TypeScript plugin', async () => {
  const copy = await copyCheckout(folder());
  await shell(copy, 'git', 'init', '--quiet');
  await shell(copy, 'git', 'add', '.');
  await shell(
    copy,
    'git',
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.com',
    'commit',
    '--quiet',
    '-m',
    'Copy',
  );
  await installAndRun(`git+file://${copy}`);
}, 300_000);
