import { spawnSync } from 'node:child_process';
import { ROOT } from '../../support/mr.js';

test('the compiler accepts sound jobs and pipelines, TPC-H among them, and refuses the others', () => {
  const args = ['node_modules/typescript/bin/tsc', '--project', 'test/fixtures/types'];
  const { stdout, status } = spawnSync(process.execPath, args, { cwd: ROOT, encoding: 'utf8' });
  expect({ stdout, status }).toEqual({ stdout: '', status: 0 });
});
