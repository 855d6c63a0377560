// A result as values: `rows()` from real workers, and `collect()` from this process.
import { randomUUID } from 'node:crypto';
import { join, resolve } from 'node:path';
import { DRAINED } from '../lib/formats/format.js';
import { resolveInputs } from '../lib/formats/inputs.js';
import { openSplit } from '../lib/formats/read.js';
import { formatFailure, MillraceError } from '../lib/job/failure.js';
import { type InputFile, type JobSpec, SPEC_VERSION } from '../lib/job/spec.js';
import { storage } from '../lib/storage/index.js';
import { joinLocation, resolveLocation } from '../lib/storage/locations.js';
import type { Storage } from '../lib/storage/storage.js';
import type { Description } from '../pipeline/operators.js';
import { ProgressBoard } from '../task/progress-board.js';
import { type RunOptions, settingsOf } from './options.js';
import { pluginName } from './plugin.js';
import { withCluster } from './remote.js';
import { launch } from './run.js';
import { withWorkspace } from './workspace.js';

export type RowsOptions = Omit<RunOptions, 'output' | 'overwrite' | 'overwritePartitions'>;

export async function* resultRows(options: RowsOptions): AsyncGenerator<unknown, void> {
  const plugin = pluginName(options.plugin);
  const cache =
    options.coordinator === undefined ? undefined : await sharedCache(options as RowsOptions & { coordinator: string });
  // The workspace must outlast the call that lends it, for as long as the caller goes on reading.
  let release = (): void => {};
  let lending = Promise.resolve();
  const workspace = await new Promise<string>((lend, fail) => {
    lending = withWorkspace(options, (folder) => (lend(folder), new Promise<void>((done) => (release = done)))).catch(
      fail,
    );
  });
  const output = cache === undefined ? join(workspace, 'result') : joinLocation(cache, 'rows', randomUUID());
  try {
    const { outputs } = await launch({ ...options, plugin, output, values: true });
    for (const { name, bytes } of outputs) {
      const location = joinLocation(output, name);
      const { version } = (await storage.stat(location))!;
      yield* valuesIn({ path: name, location, bytes, version }, storage);
    }
  } finally {
    if (cache !== undefined) await storage.removeTree(output);
    release();
    await lending;
  }
}

/** The workers write the result, so it must lie where both they and this process can reach. */
async function sharedCache(options: RowsOptions & { coordinator: string }): Promise<string> {
  const cache = options.cache ?? (await withCluster(options, (cluster) => cluster.defaultCache()));
  return cache === undefined ? settingsOf(options).cache! : resolveLocation(cache, resolve(options.cwd ?? '.'));
}

async function* valuesIn(file: InputFile, from: Pick<Storage, 'open'>): AsyncGenerator<unknown, void> {
  const cursor = await openSplit(
    { ...file, source: '', start: 0, end: file.bytes, fromStep: true },
    { format: 'lines' },
    from,
  );
  try {
    while (await cursor.refill()) for (let value; (value = cursor.next()) !== DRAINED;) yield value;
  } finally {
    await cursor.close();
  }
}

export async function collectRows(dataset: object, options: Pick<RunOptions, 'maxBadRecords'>): Promise<unknown[]> {
  const [{ pipelineProgram }, { planDescribed }, { runReference }, { MemoryStorage }] = await Promise.all([
    import('../pipeline/program.js'),
    import('./pipeline-inputs.js'),
    import('./reference/engine.js'),
    import('./reference/memory-storage.js'),
  ]);
  const program = pipelineProgram(dataset);
  const settings = { ...settingsOf(options), values: true };
  const memory = new MemoryStorage();
  const run = async (workspace: string): Promise<unknown[]> => {
    const { pipeline } = await program.shape({ params: {}, files: {}, now: Date.now() });
    const { shape, inputs } = await planDescribed(pipeline as Description, {
      settings,
      finder: () => async (from, reading) => {
        if ('paths' in from)
          return (await resolveInputs(from.paths, { cwd: process.cwd(), spoolDir: workspace, reading })).files;
        throw new MillraceError('refused', 'collect() has no command to take inputs from', {
          hint: 'Give the source its paths, or use testJob.',
        });
      },
    });
    const output = { location: '', overwrite: false, layout: 'millrace' } as const;
    const spec: JobSpec = {
      version: SPEC_VERSION,
      name: 'collect',
      plugin: { digest: '', fileName: '' },
      shape,
      inputs,
      files: {},
      params: {},
      output,
      settings,
    };
    const { outputs, summary } = await runReference({
      program,
      jobId: randomUUID(),
      spec,
      files: {},
      storage: memory,
      board: new ProgressBoard(),
      scratch: workspace,
    });
    const values: unknown[] = [];
    for (const { name, bytes, contents } of outputs) {
      if (summary.badRecords.files.some((saved) => saved.name === name)) continue;
      memory.put(`memory:${name}`, contents);
      for await (const value of valuesIn({ path: name, location: `memory:${name}`, bytes, version: '' }, memory))
        values.push(value);
    }
    return values;
  };
  try {
    return await withWorkspace({}, run);
  } catch (error) {
    if (error instanceof MillraceError)
      error.message = formatFailure(error.failure).replace('--max-bad-records', 'maxBadRecords');
    throw error;
  }
}
