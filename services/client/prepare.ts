import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { basename, extname, resolve } from 'node:path';
import { resolveInputs } from '../lib/formats/inputs.js';
import type { DescribedShape } from '../lib/formats/reading.js';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { checkReducers } from '../plan/plan.js';
import { specVersionOf, UNNAMED_INPUT } from '../lib/job/spec.js';
import type { JobShape, JobSpec, OutputTarget, Settings, Shipped } from '../lib/job/spec.js';
import { resolveLocation } from '../lib/storage/locations.js';
import { unlessAborted } from './abort.js';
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
}

export interface PrepareContext {
  workspace: string;
  /** The job will run on other machines. */
  portable: boolean;
  describe(pluginPath: string): Promise<JobShape>;
}

export interface PreparedJob {
  spec: JobSpec;
  /** Where the plugin and the side files are on this machine, by digest. */
  paths: Map<string, string>;
}

type InputNames = Record<string, readonly string[]>;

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
): Promise<BuiltPlugin & { shape: JobShape } & Pick<DescribedShape, 'readings'>> {
  const built = await (prebuilt ? prebuiltPlugin(plugin) : buildPlugin(plugin, workspace, { cwd, portable, external }));
  try {
    const { readings, ...shape }: DescribedShape = await describe(built.path);
    return { ...built, shape, readings };
  } catch (error) {
    if (!(error instanceof MillraceError)) throw error;
    const message = error.message.replace(built.path, plugin);
    throw MillraceError.from({ ...error.failure, code: 'refused', message });
  }
}

async function prepare(options: PrepareOptions, context: PrepareContext): Promise<PreparedJob> {
  const { plugin: typed, overwrite = false, layout = 'millrace' } = options;
  const cwd = resolve(options.cwd ?? '.');
  const settings = settingsOf(options);
  await checkReadOptions(settings.read);
  if (!options.output) throw new MillraceError('refused', 'the job has no output folder');
  const location = resolveLocation(options.output, cwd);

  if (typed !== undefined) checkBundledParams(typed, options.params);
  const plugin = typed === undefined ? undefined : await loadPlugin({ ...options, plugin: typed, cwd }, context);
  if (plugin) checkReducers(plugin.shape, settings);
  const paths = new Map(plugin && [[plugin.digest, plugin.path]]);
  const files: [string, Shipped][] = [];
  for (const [name, typedPath] of Object.entries(options.files ?? {})) {
    const { path, digest } = await snapshotSideFile(resolve(cwd, typedPath), typedPath, context.workspace);
    paths.set(digest, path);
    files.push([name, { digest, fileName: basename(path) }]);
  }

  const inputs: [string, JobSpec['inputs'][string]][] = [];
  for (const [name, names] of Object.entries(bindInputs(options.inputs, plugin?.shape.inputs ?? [UNNAMED_INPUT]))) {
    const found = await resolveInputs([...names], {
      cwd,
      spoolDir: context.workspace,
      exclude: location,
      reading: plugin?.readings?.[name],
      flags: settings.read,
    });
    for (const warning of found.warnings) options.log?.('warn', warning);
    inputs.push([name, found.files]);
  }

  const spec: JobSpec = {
    version: specVersionOf({ shape: plugin?.shape, inputs: Object.fromEntries(inputs) }),
    name: options.name ?? plugin?.name ?? 'job',
    origin: typed === undefined || options.prebuilt ? undefined : originOf(typed, cwd),
    ...(plugin && { plugin: { digest: plugin.digest, fileName: 'plugin.mjs' }, shape: plugin.shape }),
    inputs: Object.fromEntries(inputs),
    files: Object.fromEntries(files),
    params: Object.fromEntries(Object.entries(options.params ?? {}).map(([name, value]) => [name, String(value)])),
    // A coordinator of the first release knows only `overwrite`, and would remove the partitions that are to be kept.
    output: options.overwritePartitions
      ? { location, overwrite: false, overwritePartitions: true, layout }
      : { location, overwrite, layout, ...(options.temporary && { temporary: true }) },
    settings,
  };
  return { spec, paths };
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

/** Matches the inputs that were given with those that the plugin reads. */
function bindInputs(inputs: PrepareOptions['inputs'] = [], wanted: string[]): InputNames {
  const byName = Array.isArray(inputs) || typeof inputs === 'string' ? { [UNNAMED_INPUT]: inputs } : inputs;
  const lists = Object.entries(byName).map(([name, names]) => [name, [names].flat() as string[]] as const);
  const given = new Map(lists.filter(([, names]) => names.length > 0));
  const unnamed = given.get(UNNAMED_INPUT);
  if (unnamed && given.size === 1 && wanted.length === 1) return { [wanted[0]]: unnamed };

  const hint = wanted.includes(UNNAMED_INPUT)
    ? 'List files, folders or globs after the plugin, or - for standard input.'
    : `Pass ${wanted.map((name) => `--input ${name}=PATH`).join(' ')}.`;
  const unknown = [...given.keys()].find((name) => !wanted.includes(name));
  if (unknown !== undefined) {
    const problem = unknown === UNNAMED_INPUT ? 'reads named inputs only' : `has no input named ${unknown}`;
    throw new MillraceError('refused', `the plugin ${problem}`, { hint });
  }
  return Object.fromEntries(
    wanted.map((name) => {
      const names = given.get(name);
      if (names) return [name, names];
      const problem = name === UNNAMED_INPUT ? 'no input was given' : `the input ${name} was not given`;
      throw new MillraceError('refused', problem, { hint });
    }),
  );
}
