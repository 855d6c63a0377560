import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';

const ADDRESS = /127\.0\.0\.1:\d+/;

/** Lends `work` a standing coordinator with two one-slot workers: its address, and the three processes. */
export async function withCluster({ cli, workDir }, work) {
  const processes = [];
  const exits = [];
  function start(...args) {
    const child = spawn(process.execPath, [cli, ...args], { stdio: ['ignore', 'ignore', 'pipe'] });
    processes.push(child);
    exits.push(once(child, 'exit'));
    return new Promise((resolve, reject) => {
      child.stderr.setEncoding('utf8').on('data', (text) => text.match(ADDRESS)?.forEach(resolve));
      child.on('exit', (code) => reject(new Error(`mr ${args[0]} exited with ${code}`)));
    });
  }
  try {
    const address = await start('coordinator', '--state', join(workDir, 'state'), '--listen', '127.0.0.1:0');
    await Promise.all([1, 2].map(() => start('worker', '--slots', '1', '--coordinator', address)));
    return await work({ address, processes });
  } finally {
    for (const child of processes) child.kill();
    await Promise.all(exits);
  }
}
