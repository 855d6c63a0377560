#!/usr/bin/env node
import { RunnerPool } from '../runner/pool.js';
import { reportError } from './exit.js';

/** Each command loads only when it is the one called. It returns its exit code. */
const COMMANDS = new Map<string, (args: string[]) => Promise<number>>([
  ['run', run],
  ['coordinator', async (args) => (await import('./coordinator-command.js')).coordinatorCommand(args)],
  ['worker', async (args) => (await import('./worker-command.js')).workerCommand(args)],
  ['sequential', async (args) => (await import('./sequential-command.js')).sequentialCommand(args)],
  ['explain', async (args) => (await import('./explain-command.js')).explainCommand(args)],
  ['schema', async (args) => (await import('./schema-command.js')).schemaCommand(args)],
  ['cache', async (args) => (await import('./cache-command.js')).cacheCommand(args)],
  ['status', async (args) => (await import('./cluster-commands.js')).statusCommand(args)],
  ['cancel', async (args) => (await import('./cluster-commands.js')).cancelCommand(args)],
  ['logs', async (args) => (await import('./cluster-commands.js')).logsCommand(args)],
  ['streaming', async (args) => (await import('./streaming-command.js')).streamingCommand(args)],
]);

/** A child takes as long to start as the rest of this program does to load, so the two happen side by side. */
async function run(args: string[]): Promise<number> {
  const pool = new RunnerPool({});
  try {
    pool.warm(1);
    return await (await import('./run-command.js')).runCommand(args, pool);
  } finally {
    await pool.close();
  }
}

async function main(words: string[]): Promise<number> {
  const [name, ...args] = words[0] === 'help' ? [...words.slice(1), '--help'] : words;
  try {
    return await (COMMANDS.get(name)?.(args) ?? (await import('./overview.js')).overview(name ? [name, ...args] : []));
  } catch (error) {
    return reportError(error);
  }
}

const streams = [process.stdout, process.stderr];
// A reader that has gone away is no reason to abandon a job. Where a write matters, its own result is checked.
for (const stream of streams) stream.on('error', () => {});
const code = await main(process.argv.slice(2));
await Promise.all(streams.map((stream) => new Promise((resolve) => stream.write('', resolve))));
// Standard input, or a timer in a plugin under `mr sequential`, could otherwise keep the process alive.
process.exit(code);
