import { pathToFileURL } from 'node:url';
import { checkInputOptions, checkOutputOptions } from '../lib/formats/options.js';
import type { JobDefinition } from '../lib/job/definition.js';
import { errorMessage } from '../lib/job/failure.js';
import { type Fields, invalidPlugin } from '../lib/job/field-checks.js';
import { normalizePlugin } from '../lib/job/normalize.js';
import { UNNAMED_INPUT } from '../lib/job/spec.js';
import { packageFile } from '../lib/job/package-files.js';
import { pipelineHost } from '../pipeline/api/host.js';
import { definitionIn } from '../pipeline/operators.js';
import { pluginError } from '../task/plugin-errors.js';
import { jobProgram, type Program } from '../task/program.js';

/** Frames are counted before the engine's own are dropped, so the usual ten may hold none of the plugin's. */
const STACK_FRAMES = 30;

/** A module is loaded once, and a pipeline keeps what its tasks can share. */
const programs = new WeakMap<Fields, Program>();

export async function loadPlugin(path: string): Promise<Program> {
  const loadLibrary = (): Promise<unknown> => import(pathToFileURL(packageFile('dist/index.js')).href);
  Object.assign(pipelineHost(), { isTask: true, loadLibrary });
  process.setSourceMapsEnabled(true);
  Error.stackTraceLimit = Math.max(Error.stackTraceLimit, STACK_FRAMES);
  let exports: Fields;
  try {
    exports = (await import(pathToFileURL(path).href)) as Fields;
  } catch (error) {
    throw pluginError('the plugin failed to load', error, { code: 'plugin-invalid' });
  }
  if (!programs.has(exports)) programs.set(exports, await programOf(exports));
  return programs.get(exports)!;
}

export async function programOf(exports: Fields): Promise<Program> {
  // A module that exports a job's functions by name may have a default export for some other use.
  const isFunction = typeof exports.default === 'function' && !('map' in exports || 'Map' in exports);
  if (!isFunction && definitionIn(exports.default) === undefined) return jobProgram(definitionOf(exports));
  return (await import('../pipeline/program.js')).pipelineProgram(exports.default);
}

/** The job that a module's exports define, with its formats' options checked too. */
export function definitionOf(exports: Fields): JobDefinition {
  const job = normalizePlugin(exports);
  for (const [name, options] of job.inputs) {
    checkField(name === UNNAMED_INPUT ? 'input' : `inputs.${name}`, () => checkInputOptions(options));
  }
  checkField('output', () => checkOutputOptions(job.output));
  return job;
}

function checkField(field: string, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw invalidPlugin(`in "${field}", ${errorMessage(error)}`);
  }
}
