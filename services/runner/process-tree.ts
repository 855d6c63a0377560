// Ends a runner together with whatever its plugin has spawned.
import { type ChildProcess, execFile } from 'node:child_process';
import { join } from 'node:path';
import { errorCode } from '../lib/job/failure.js';
import { IS_WINDOWS } from '../lib/storage/windows.js';

/**
 * Elsewhere a runner leads a process group. On Windows, Node ends a process's children with it unless they are
 * detached, and a detached one would open a console for each program that it starts.
 */
export const TREE_OPTIONS = { detached: !IS_WINDOWS, windowsHide: true };

export function killTree(child: ChildProcess): void {
  if (child.pid === undefined) return;
  if (IS_WINDOWS) return killTreeOnWindows(child);
  try {
    process.kill(-child.pid, 'SIGKILL');
  } catch (error) {
    // The group is empty or, on macOS, holds only zombies.
    if (errorCode(error) !== 'ESRCH' && errorCode(error) !== 'EPERM') throw error;
  }
}

export function killOwnTree(): void {
  process.kill(IS_WINDOWS ? process.pid : -process.pid, 'SIGKILL');
}

/** Node's own clean-up misses what a shell has started. taskkill finds that, but only while the root lives. */
function killTreeOnWindows(child: ChildProcess): void {
  // The id of a process that has exited may be another's by now.
  if (child.exitCode !== null || child.signalCode !== null) return;
  const taskkill = join(process.env.SystemRoot ?? 'C:\\Windows', 'System32', 'taskkill.exe');
  execFile(taskkill, ['/f', '/t', '/pid', String(child.pid)], { windowsHide: true }, () => child.kill('SIGKILL'));
}
