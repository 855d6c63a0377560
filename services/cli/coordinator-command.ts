import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { unlessAborted } from '../client/abort.js';
import { outcomeOf } from '../client/job-status.js';
import { withPortableJob } from '../client/run.js';
import { DEFAULT_LEASE_MS, followJob, openJob, withdrawIfNew } from '../client/single-job.js';
import { BlobStore } from '../coordinator/blobs.js';
import { limitHeapGrowth } from '../coordinator/heap-growth.js';
import type { SingleJob } from '../coordinator/open.js';
import { Seat } from '../coordinator/server.js';
import { assertMayListen } from '../lib/rpc/security.js';
import { isS3, resolveLocation } from '../lib/storage/locations.js';
import { EXIT, interruption, reportError } from './exit.js';
import { INPUT_FLAGS, JOB_FLAGS, jobOptionsOf, securityOf, TASK_FLAGS, type Flags } from './flags.js';
import { parseCommand, refuseFlags, wrongCall } from './parse.js';
import { withProgress } from './progress.js';
import { startServing } from './serving.js';
import { serveCluster } from './standing-coordinator.js';
import { describeSummary } from './summary.js';
import { SYNTAX } from './syntax.js';
import { terminal } from './terminal.js';

const DEFAULT_REDUCERS = 10;

const { log } = terminal;

export async function coordinatorCommand(args: string[]): Promise<number> {
  const { operands: inputs, flags } = parseCommand(SYNTAX.coordinator, args);
  for (const address of [flags.listen, flags.http]) if (address) assertMayListen(address, securityOf(flags));
  limitHeapGrowth();
  const signal = interruption();
  if (inputs.length === 0 && !flags.typed.has('input')) {
    if (flags.state === undefined) {
      throw wrongCall('name the inputs of one job, or pass --state DIR to take submitted jobs', 'mr coordinator');
    }
    const jobFlags = [
      'plugin',
      'external',
      'stay',
      'fresh',
      'incremental',
      'until',
      ...JOB_FLAGS,
      ...INPUT_FLAGS,
      ...TASK_FLAGS,
    ] as const;
    refuseFlags(flags, jobFlags, 'belongs to one job: name its inputs, or pass it to `mr run --coordinator`');
    return serveCluster(resolveLocation(flags.state, process.cwd()), flags, signal);
  }
  refuseFlags(flags, ['standby'], 'is for a standing cluster: leave out the inputs, and submit them with `mr run`');
  if (flags.state && isS3(resolveLocation(flags.state, process.cwd()))) {
    throw wrongCall(
      'a --state in S3 is for a standing cluster: leave out the inputs, or name a folder',
      'mr coordinator',
    );
  }
  try {
    return await serveOneJob(inputs, flags, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    log('warn', 'interrupted; the same command resumes the job');
    return EXIT.interrupted;
  }
}

function serveOneJob(inputs: string[], flags: Flags, signal: AbortSignal): Promise<number> {
  const { plugin, output = '.', reducers = DEFAULT_REDUCERS, state, taskTimeout: leaseMs = DEFAULT_LEASE_MS } = flags;
  const options = { ...jobOptionsOf(flags, inputs), plugin, output, reducers, signal, log };
  return withPortableJob(options, async ({ spec, paths }, workspace) => {
    const blobs = new BlobStore(join(workspace, 'blobs'));
    for (const path of paths.values()) await blobs.add(path);
    const opened = await openJob(spec, { stateDir: state && resolve(state), leaseMs, log }, log);
    try {
      const seat = new Seat({ coordinator: opened.coordinator, blobs, term: 0 });
      const server = await withdrawIfNew(opened, () => startServing(seat, flags));
      try {
        const code = await reportOutcome(opened, output, signal);
        await opened.coordinator.dismissWorkers();
        if (flags.stay) {
          await opened.tidy();
          log('info', 'staying up for inspection; Ctrl-C ends it');
          await aborted(signal);
        }
        return code;
      } finally {
        // Were the port closed first, the coordinator would take each broken call for the death of a worker.
        await opened.coordinator.stop();
        await server.close();
      }
    } finally {
      await opened.close();
    }
  });
}

async function reportOutcome(opened: SingleJob, output: string, signal: AbortSignal): Promise<number> {
  const status = await withProgress((onProgress) => unlessAborted(followJob(opened, onProgress), signal));
  try {
    log('info', describeSummary(outcomeOf(status), output), { job: status.job });
    return EXIT.success;
  } catch (error) {
    return reportError(error);
  }
}

async function aborted(signal: AbortSignal): Promise<undefined> {
  if (!signal.aborted) await once(signal, 'abort');
}
