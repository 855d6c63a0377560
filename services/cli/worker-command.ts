import { addAbortListener } from 'node:events';
import { tmpdir } from 'node:os';
import { resolve } from 'node:path';
import { unlessAborted } from '../client/abort.js';
import { loadPlugin } from '../client/prepare.js';
import { withPool } from '../client/run.js';
import { MillraceError } from '../lib/job/failure.js';
import { availableCores } from '../worker/cores.js';
import { startRemoteWorker } from '../worker/remote.js';
import type { OwnPlugin } from '../worker/supervisor.js';
import { EXIT, exitCodeOfStop, interruption } from './exit.js';
import { DEFAULT_COORDINATOR, securityOf, type Flags } from './flags.js';
import { parseCommand, wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';
import { terminal } from './terminal.js';

export async function workerCommand(args: string[]): Promise<number> {
  const { operands, flags } = parseCommand(SYNTAX.worker, args);
  const [plugin, extra] = operands;
  if (extra !== undefined) throw wrongCall(`unexpected argument '${extra}': inputs go to the coordinator`, 'mr worker');
  const signal = interruption();
  try {
    if (plugin === undefined) return await work(flags, signal);
    return await withPool(flags, 1, async ({ workspace, pool, describe }) => {
      const loading = loadPlugin({ plugin }, { workspace, portable: false, describe });
      const { path, digest, shape, pipeline } = await unlessAborted(loading, signal);
      if (pipeline) {
        throw new MillraceError('refused', 'a pipeline is planned from its inputs, so a worker cannot bring it', {
          hint: `Start the worker with no plugin, and then: mr run ${plugin} --coordinator HOST:PORT`,
        });
      }
      await pool.close();
      return work(flags, signal, { path, digest, shape });
    });
  } catch (error) {
    if (signal.aborted) return exitCodeOfStop(signal);
    throw error;
  }
}

async function work(flags: Flags, signal: AbortSignal, ownPlugin?: OwnPlugin): Promise<number> {
  const worker = await startRemoteWorker({
    coordinator: flags.coordinator ?? DEFAULT_COORDINATOR,
    listen: flags.listen,
    advertise: flags.advertise,
    slots: flags.slots ?? availableCores(),
    scratch: resolve(flags.scratch ?? tmpdir()),
    security: securityOf(flags),
    ownPlugin,
    // A cluster's output is for `mr logs`; whoever brings the plugin is watching this terminal.
    onOutput: ownPlugin && terminal.pluginOutput,
    log: terminal.log,
  });
  addAbortListener(signal, () => worker.drain());
  const failure = await worker.done;
  if (failure) throw MillraceError.from(failure);
  return signal.aborted ? exitCodeOfStop(signal) : EXIT.success;
}
