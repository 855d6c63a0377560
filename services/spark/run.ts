import { join } from 'node:path';
import { unlessAborted } from '../client/abort.js';
import type { PreparedJob } from '../client/prepare.js';
import { withWorkspace } from '../client/workspace.js';
import { newJobId } from '../coordinator/job-id.js';
import { createPublisher, publishAlone } from '../coordinator/output/publisher.js';
import type { Log } from '../lib/job/log.js';
import type { Summary } from '../lib/job/summary.js';
import { storage } from '../lib/storage/index.js';
import { filesToPublish } from '../plan/outputs.js';
import type { PassRecord } from '../plan/pass.js';
import { planOf, type Plan } from '../plan/plan.js';
import { buildSummary } from '../plan/results.js';
import { runSerially } from '../plan/serial.js';
import { SparkApplication } from './application.js';
import { buildPackage } from './package.js';
import { SparkEngine } from './passes.js';
import { submitArguments, type SparkSettings } from './submit-arguments.js';

export interface SparkOptions extends SparkSettings {
  signal: AbortSignal;
  log: Log;
  /** Gets what the plugin prints, when Spark runs on this machine alone. */
  onOutput(bytes: Uint8Array): void;
}

/** Runs a job through `spark-submit`, and publishes its result. */
export async function runOnSpark(job: PreparedJob, options: SparkOptions): Promise<Summary> {
  const { spec } = job;
  const { output } = spec;
  const args = submitArguments(spec, options);
  const [jobId, startedAtMs] = [newJobId(), Date.now()];
  const publisher = createPublisher(storage);
  await publisher.claim(jobId, spec);
  try {
    const plan = planOf(spec, publisher.stagingOf(jobId, output));
    const { passes, attempts } = await compute(job, options, args, jobId, plan);
    const summary = buildSummary(plan, passes, { jobId, startedAtMs, finishedAtMs: Date.now(), attempts });
    return await publishAlone(publisher, spec, filesToPublish(plan, passes), summary);
  } finally {
    await publisher.release(jobId, output);
  }
}

function compute(
  { spec, paths }: PreparedJob,
  { conf, scratch, signal, log, onOutput }: SparkOptions,
  args: string[],
  jobId: string,
  plan: Plan,
): Promise<{ passes: PassRecord[]; attempts: Summary['attempts'] }> {
  // A socket's path is limited to about 100 bytes, which a scratch folder's may well exceed.
  return withWorkspace({ scratch }, (workspace) =>
    withWorkspace({}, async (socketFolder) => {
      const folder = join(workspace, 'millrace-package');
      await buildPackage(folder, spec, paths);
      const showsLog = conf.some((setting) => setting.startsWith('spark.log.level='));
      const spark = new SparkApplication({
        workspace,
        socketPath: join(socketFolder, 'spark'),
        package: folder,
        submitArguments: args,
        showsLog,
        onOutput,
      });
      try {
        signal.throwIfAborted();
        const { application, master, page } = await unlessAborted(spark.start(), signal);
        log('info', `Spark application ${application} on ${master}${page ? `, with its page at ${page}` : ''}`);
        const engine = new SparkEngine({ jobId, plan, workspace, log, run: (request) => spark.run(request) });
        return { passes: await unlessAborted(runSerially(plan, engine), signal), attempts: engine.attempts };
      } finally {
        await spark.stop();
      }
    }),
  );
}
