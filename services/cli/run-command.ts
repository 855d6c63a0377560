import { limitHeapGrowth } from '../coordinator/heap-growth.js';
import type { RunnerPool } from '../runner/pool.js';
import { executeJob } from './execute.js';
import { jobOptionsOf, type Flags } from './flags.js';
import { parseCommand, wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';

const START_UP_MS = 1000;

export function runCommand(args: string[], pool: RunnerPool): Promise<number> {
  const { operands, flags } = parseCommand(SYNTAX.run, args);
  const [plugin, ...inputs] = operands;
  if (plugin === undefined) throw wrongCall('name a plugin to run', 'mr run');
  // Not at once: after a change of its flags, V8 cannot use the compiled code that makes Node's own modules load fast.
  setTimeout(limitHeapGrowth, START_UP_MS).unref();
  return executeJob({ plugin, inputs: jobOptionsOf(flags, inputs).inputs, pool }, flags);
}

/** The flags of `mr run`, for a command that gets its plugin and inputs in another way. */
export function parseRunFlags(args: string[]): Flags {
  const { operands, flags } = parseCommand(SYNTAX.run, args);
  if (operands.length > 0) throw wrongCall(`unexpected argument '${operands[0]}'`, 'mr run');
  return flags;
}
