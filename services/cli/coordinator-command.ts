import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { unlessAborted } from '../client/abort.js';
import { outcomeOf } from '../client/job-status.js';
import { withPortableJob } from '../client/run.js';
import { DEFAULT_LEASE_MS, followJob, openJob, withdrawIfNew } from '../client/single-job.js';
import { BlobStore } from '../coordinator/blobs.js';
import type { Coordinator } from '../coordinator/coordinator.js';
import { limitHeapGrowth } from '../coordinator/heap-growth.js';
import { openCluster, type SingleJob } from '../coordinator/open.js';
import { serveCoordinator } from '../coordinator/server.js';
import { assertMayListen } from '../lib/rpc/security.js';
import { EXIT, exitCodeOfStop, interruption, reportError } from './exit.js';
import {
  DEFAULT_COORDINATOR,
  INPUT_FLAGS,
  JOB_FLAGS,
  jobOptionsOf,
  securityOf,
  TASK_FLAGS,
  type Flags,
} from './flags.js';
import { parseCommand, refuseFlags, wrongCall } from './parse.js';
import { withProgress } from './progress.js';
import { startStatusPage } from './status-page.js';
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
    return serveCluster(resolve(flags.state), flags, signal);
  }
  try {
    return await serveOneJob(inputs, flags, signal);
  } catch (error) {
    if (!signal.aborted) throw error;
    log('warn', 'interrupted; the same command resumes the job');
    return EXIT.interrupted;
  }
}

async function serveCluster(state: string, flags: Flags, signal: AbortSignal): Promise<number> {
  const opened = await openCluster(state, { leaseMs: flags.taskTimeout ?? DEFAULT_LEASE_MS, log });
  const { coordinator } = opened;
  const blobs = new BlobStore(join(state, 'blobs'));
  try {
    const stopServing = await serve(coordinator, blobs, flags);
    try {
      const crash = await Promise.race([coordinator.crashed, aborted(signal)]);
      if (crash) throw crash;
      log('info', 'stopping; unfinished jobs go on at the next start');
      return exitCodeOfStop(signal);
    } finally {
      await stopServing();
    }
  } finally {
    await opened.close();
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
      const stopServing = await withdrawIfNew(opened, () => serve(opened.coordinator, blobs, flags));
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
        await stopServing();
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

/** Opens the gRPC port and the page, and returns the function that ends them. */
async function serve(coordinator: Coordinator, blobs: BlobStore, flags: Flags): Promise<() => Promise<void>> {
  // The page comes first: once the gRPC port is open, workers start on the job.
  const page = await startStatusPage(coordinator, flags);
  try {
    const { listen = DEFAULT_COORDINATOR } = flags;
    const server = await serveCoordinator({ coordinator, blobs, listen, security: securityOf(flags) });
    log('info', `listening on ${server.address}`, { address: server.address });
    return async () => {
      // Were the port closed first, the coordinator would take each broken call for the death of a worker.
      await coordinator.stop();
      await Promise.all([server.close(), page?.close()]);
    };
  } catch (error) {
    await page?.close();
    throw error;
  }
}

async function aborted(signal: AbortSignal): Promise<undefined> {
  if (!signal.aborted) await once(signal, 'abort');
}
