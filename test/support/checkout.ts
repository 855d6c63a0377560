import { execFile } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { ROOT } from './mr.js';

/** Runs a program, with npm kept quiet, and gives what it printed. */
export async function shell(cwd: string, command: string, ...args: string[]) {
  const quiet = { npm_config_audit: 'false', npm_config_fund: 'false', npm_config_prefer_offline: 'true' };
  return (await promisify(execFile)(command, args, { cwd, env: { ...process.env, ...quiet } })).stdout;
}

/** Fills `copy` as a fresh clone would be, so that dist/ here is not rebuilt under other tests. */
export async function copyCheckout(copy: string) {
  const names = await shell(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const name of names.split('\0')) {
    if (name !== '' && existsSync(join(ROOT, name))) cpSync(join(ROOT, name), join(copy, name));
  }
  return copy;
}
