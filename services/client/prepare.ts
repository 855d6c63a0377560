import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { resolveInputs } from '../lib/formats/inputs.js';
import type { DescribedShape } from '../lib/formats/reading.js';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { checkReducers } from '../plan/plan.js';
import { SPEC_VERSION, specVersionOf, UNNAMED_INPUT } from '../lib/job/spec.js';
import type { InputFile, JobShape, JobSpec, OutputTarget, Settings, Shipped } from '../lib/job/spec.js';
import { resolveLocation } from '../lib/storage/locations.js';
import type { Description } from '../pipeline/operators.js';
import type { Circumstances } from '../task/program.js';
import { unlessAborted } from './abort.js';
import { bindInputs } from './bind-inputs.js';
import type { PlannedPipeline } from './pipeline-inputs.js';
import { settingsOf, type RunOptions } from './options.js';
import { buildPlugin, checkBundledParams, prebuiltPlugin, type BuiltPlugin } from './plugin.js';
import { snapshotSideFile } from './side-file.js';

export interface PrepareOptions extends Omit<RunOptions, 'plugin'> {
  /** Absent when the workers bring the plugin. */
  plugin?: string;
  /** `plugin` is the path of a bundle that is ready to ship. */
  prebuilt?: boolean;
  name?: string;
  layout?: OutputTarget['layout'];
  /** The output folder is made for this run alone. */
  temporary?: boolean;
  /** Write the result in the step format, for `rows()`. */
  values?: boolean;
  /** The job is only to be explained. */
  explains?: boolean;
}

export interface PrepareContext {
  workspace: string;
  /** The job will run on other machines. */
  portable: boolean;
  describe(pluginPath: string, circumstances: Circumstances): Promise<JobShape>;
}

export interface PreparedJob {
  spec: JobSpec;
  /** Where the plugin and the side files are on this machine, by digest. */
  paths: Map<string, string>;
  /** Of a pipeline: what was found of each source. */
  found?: PlannedPipeline['found'];
}

/** Turns what the user asked for into a spec. Whatever is wrong with it is refused here, before anything starts. */
export function prepareJob(options: PrepareOptions, context: PrepareContext): Promise<PreparedJob> {
  return unlessAborted(prepare(options, context), options.signal);
}

/** Builds a plugin and finds its shape. Nothing has started yet, so one that does not load is a refusal. */
export async function loadPlugin(
  {
    plugin,
    prebuilt,
    cwd = '.',
    external = [],
  }: Pick<PrepareOptions, 'prebuilt' | 'cwd' | 'external'> & { plugin: string },
  { workspace, portable, describe }: PrepareContext,
  circumstances: Circumstances = { params: {}, files: {}, now: Date.now() },
): Promise<BuiltPlugin & { shape: JobShape } & Pick<DescribedShape, 'readings' | 'pipeline'>> {
  const built = await (prebuilt ? prebuiltPlugin(plugin) : buildPlugin(plugin, workspace, { cwd, portable, external }));
  try {
    const { readings, pipeline, ...shape }: DescribedShape = await describe(built.path, circumstances);
    return { ...built, shape, readings, pipeline };
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const message = error.message.replace(built.path, plugin);
    throw MillraceError.from({ ...error.failure, code: 'refused', message });
  }
}

async function prepare(options: PrepareOptions, context: PrepareContext): Promise<PreparedJob> {
  const { plugin: typed, overwrite = false, layout = 'millrace' } = options;
  const cwd = resolve(options.cwd ?? '.');
  const settings = { ...settingsOf(options), ...(options.values && { values: true }) };
  await checkReadOptions(settings.read);
  if (!options.output) throw new MillraceError('refused', 'the job has no output folder');
  const location = resolveLocation(options.output, cwd);

  if (typed !== undefined) checkBundledParams(typed, options.params);
  const paths = new Map<string, string>();
  const files = new Map<string, Shipped>();
  for (const [name, typedPath] of Object.entries(options.files ?? {})) {
    const { path, digest } = await snapshotSideFile(resolve(cwd, typedPath), typedPath, context.workspace);
    paths.set(digest, path);
    files.set(name, { digest, fileName: basename(path) });
  }
  const params = Object.fromEntries(Object.entries(options.params ?? {}).map(([name, value]) => [name, String(value)]));
  const sideFiles = Object.fromEntries([...files].map(([name, { digest }]) => [name, paths.get(digest)!]));
  const circumstances = { params, files: sideFiles, now: Date.now(), until: settings.until };
  const plugin =
    typed === undefined ? undefined : await loadPlugin({ ...options, plugin: typed, cwd }, context, circumstances);
  if (plugin) paths.set(plugin.digest, plugin.path);
  const origin = typed === undefined || options.prebuilt ? undefined : originOf(typed, cwd);

  const find = async (names: readonly string[], reading: string | undefined): Promise<InputFile[]> => {
    const found = await resolveInputs(names, {
      cwd,
      spoolDir: context.workspace,
      exclude: location,
      reading,
      flags: settings.read,
    });
    for (const warning of found.warnings) options.log?.('warn', warning);
    return found.files;
  };
  const planning = { options, settings, find };
  const given = [origin, Object.entries(params).sort(), [...files].map(([name, { digest }]) => [name, digest]).sort()];
  const { shape, inputs, found } = await (plugin?.pipeline
    ? planPipeline(plugin, given, planning)
    : planJob(plugin, planning));
  if (shape) checkReducers(shape, settings);

  const spec: JobSpec = {
    version: settings.values ? SPEC_VERSION : specVersionOf({ shape, inputs }),
    name: options.name ?? plugin?.name ?? 'job',
    origin,
    ...(plugin && { plugin: { digest: plugin.digest, fileName: 'plugin.mjs' }, shape }),
    inputs,
    files: Object.fromEntries(files),
    params,
    // A coordinator of the first release knows only `overwrite`, and would remove the partitions that are to be kept.
    output: options.overwritePartitions
      ? { location, overwrite: false, overwritePartitions: true, layout }
      : { location, overwrite, layout, ...(options.temporary && { temporary: true }) },
    settings,
  };
  return { spec, paths, found };
}

interface Planning {
  options: PrepareOptions;
  settings: Settings;
  find(names: readonly string[], reading: string | undefined): Promise<InputFile[]>;
}

type LoadedPlugin = Awaited<ReturnType<typeof loadPlugin>>;
type Planned = Pick<JobSpec, 'shape' | 'inputs'> & Pick<PreparedJob, 'found'>;

async function planJob(plugin: LoadedPlugin | undefined, { options, find }: Planning): Promise<Planned> {
  const inputs = new Map<string, InputFile[]>();
  for (const [name, names] of Object.entries(bindInputs(options.inputs, plugin?.shape.inputs ?? [UNNAMED_INPUT]))) {
    inputs.set(name, await find(names, plugin?.readings?.[name]));
  }
  return { shape: plugin?.shape, inputs: Object.fromEntries(inputs) };
}

/** `given` is what a checkpoint depends on, its inputs apart. */
async function planPipeline(
  plugin: LoadedPlugin,
  given: unknown,
  { options, settings, find }: Planning,
): Promise<Planned> {
  const { planDescribed } = await import('./pipeline-inputs.js');
  const planned = await planDescribed(plugin.pipeline as Description, {
    settings,
    finder(wanted) {
      const bound = bindInputs(options.inputs, wanted);
      return (from, reading) => find('paths' in from ? from.paths : bound[from.input], reading);
    },
    checkpoints: { given, code: plugin.digest },
    withNames: options.explains,
    log: options.log,
  });
  return { ...planned, shape: { ...plugin.shape, ...planned.shape } };
}

/** A bundled plugin has no extension, and is known by its name alone. */
function originOf(plugin: string, cwd: string): string | undefined {
  if (extname(plugin) === '') return undefined;
  return createHash('sha256')
    .update(realpathSync(resolve(cwd, plugin)))
    .digest('hex')
    .slice(0, 16);
}

async function checkReadOptions(read: Settings['read']): Promise<void> {
  if (Object.keys(read).length === 0) return;
  const { checkInputOptions } = await import('../lib/formats/options.js');
  try {
    checkInputOptions({ format: 'csv', ...read });
  } catch (error) {
    throw new MillraceError('refused', errorMessage(error));
  }
}
