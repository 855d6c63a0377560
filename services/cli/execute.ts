import { launch, launchDetached, withPortableJob, type LaunchOptions } from '../client/run.js';
import { MillraceError } from '../lib/job/failure.js';
import type { Summary } from '../lib/job/summary.js';
import { IS_WINDOWS } from '../lib/storage/windows.js';
import { deliver } from './deliver.js';
import { EXIT, interruption } from './exit.js';
import { jobOptionsOf, securityOf, type Flags } from './flags.js';
import { refuseFlags } from './parse.js';
import { withProgress } from './progress.js';
import { startStatusPage } from './status-page.js';
import { printJson, printLines, terminal } from './terminal.js';

/** What `mr run` does once its arguments are read. `job` wins over `flags`. It returns the exit code. */
export async function executeJob(job: Partial<LaunchOptions> & { plugin: string }, flags: Flags): Promise<number> {
  const isSpark = flags.engine === 'spark';
  const coordinator = isSpark ? undefined : flags.coordinator;
  const isLocal = !isSpark && coordinator === undefined;
  checkFlags(flags);
  const signal = interruption();
  const { output = flags.output, ...overrides } = Object.fromEntries(
    Object.entries(job).filter(([, value]) => value !== undefined),
  ) as typeof job;
  const options = {
    ...jobOptionsOf(flags, []),
    ...securityOf(flags),
    coordinator,
    slots: flags.slots,
    profile: flags.profile,
    signal,
    log: terminal.log,
    onOutput: terminal.pluginOutput,
    ...overrides,
  };

  try {
    if (coordinator !== undefined && flags.detach) {
      if (output === undefined)
        throw new MillraceError('refused', '--detach needs -o, as nobody waits to print the result');
      const jobId = await launchDetached({ ...options, coordinator, output });
      if (flags.json) printJson({ job: jobId });
      else printLines([jobId]);
      return EXIT.success;
    }
    // Other machines are far likelier to share the working folder than the temporary one.
    const scratch = isLocal ? flags.scratch : (flags.scratch ?? '.');
    await deliver({ output, scratch, json: flags.json, bytesOnly: job.layout === 'hadoop', signal }, (folder) => {
      const launched = { ...options, output: folder, journaled: output !== undefined, temporary: output === undefined };
      if (isSpark) return launchOnSpark(launched, flags);
      return withProgress((onProgress) =>
        launch({ ...launched, onProgress, serve: (jobs) => startStatusPage(jobs, flags) }),
      );
    });
    return EXIT.success;
  } catch (error) {
    if (!signal.aborted) throw error;
    terminal.log('warn', isLocal && output ? 'interrupted; the same command resumes the job' : 'interrupted');
    return EXIT.interrupted;
  }
}

function checkFlags(flags: Flags): void {
  if (flags.engine === 'spark') {
    if (IS_WINDOWS) {
      throw new MillraceError('refused', '--engine spark does not work on Windows: its driver needs a Unix socket', {
        hint: 'Run it under WSL, or leave the flag out.',
      });
    }
    refuseFlags(flags, ['coordinator', 'detach', 'http', 'slots', 'profile'], 'does not apply to --engine spark');
    return;
  }
  refuseFlags(flags, ['master', 'conf'], 'needs --engine spark');
  if (flags.coordinator === undefined) return refuseFlags(flags, ['detach'], 'needs --coordinator');
  refuseFlags(flags, ['profile'], 'works on this machine only, and does not go with --coordinator');
  refuseFlags(flags, ['slots', 'http'], "is set on the cluster's own processes, and does not go with --coordinator");
}

function launchOnSpark(options: LaunchOptions & { signal: AbortSignal }, flags: Flags): Promise<Summary> {
  const { master, conf = [], scratch } = flags;
  return withPortableJob(options, async (job) => {
    const { runOnSpark } = await import('../spark/run.js');
    const { log, pluginOutput: onOutput } = terminal;
    return runOnSpark(job, { master, conf, scratch, signal: options.signal, log, onOutput });
  });
}
