import { randomUUID } from 'node:crypto';
import { prepareJob } from '../client/prepare.js';
import { openSequentialCache } from '../client/reference/sequential-cache.js';
import { describeInProcess, runInMemory } from '../client/sequential.js';
import { withWorkspace } from '../client/workspace.js';
import { checkOutput } from '../coordinator/output/old-result.js';
import { createPublisher, publishAlone } from '../coordinator/output/publisher.js';
import type { JobSpec } from '../lib/job/spec.js';
import type { Summary } from '../lib/job/summary.js';
import { storage } from '../lib/storage/index.js';
import { joinLocation } from '../lib/storage/locations.js';
import { deliver } from './deliver.js';
import { EXIT, interruption } from './exit.js';
import { jobOptionsOf } from './flags.js';
import { parseCommand, wrongCall } from './parse.js';
import { SYNTAX } from './syntax.js';
import { terminal } from './terminal.js';

/** It handles no signal while the plugin runs: a handler would never get its turn behind a loop in this process. */
export async function sequentialCommand(args: string[]): Promise<number> {
  const { operands, flags } = parseCommand(SYNTAX.sequential, args);
  const [plugin, ...inputs] = operands;
  if (plugin === undefined) throw wrongCall('name a plugin to run', 'mr sequential');
  // What the plugin prints must not mix with a result on stdout.
  globalThis.console = new console.Console(process.stderr);
  await deliver(flags, (output) =>
    withWorkspace(flags, async (workspace) => {
      const options = { ...jobOptionsOf(flags, inputs), plugin, output, log: terminal.log };
      const { spec, paths } = await prepareJob(options, { workspace, portable: false, describe: describeInProcess });
      await checkOutput(storage, spec);
      const files = Object.fromEntries(
        Object.entries(spec.files).map(([name, file]) => [name, paths.get(file.digest)!]),
      );
      const result = await runInMemory(spec, {
        pluginPath: paths.get(spec.plugin!.digest)!,
        files,
        jobId: randomUUID(),
        scratch: workspace,
        openCache: (plan, run) => openSequentialCache(plan, run, terminal.log),
      });
      return publish(spec, result, workspace);
    }),
  );
  return EXIT.success;
}

async function publish(
  spec: JobSpec,
  { outputs, summary }: Awaited<ReturnType<typeof runInMemory>>,
  scratch: string,
): Promise<Summary> {
  const { output } = spec;
  const { job: jobId } = summary;
  const publisher = createPublisher(storage);
  // With no journal, nothing could finish a publication that Ctrl-C cut short. So one signal is held off.
  interruption();
  await publisher.claim(jobId, spec);
  try {
    for (const { staged, contents } of outputs) {
      const file = storage.create(joinLocation(publisher.stagingOf(jobId, output), staged), scratch);
      file.write(contents);
      await file.commit();
    }
    return await publishAlone(publisher, spec, outputs, summary);
  } finally {
    await publisher.release(jobId, output);
  }
}
