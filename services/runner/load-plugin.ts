import { pathToFileURL } from 'node:url';
import { checkInputOptions, checkOutputOptions } from '../lib/formats/options.js';
import type { JobDefinition } from '../lib/job/definition.js';
import { errorMessage } from '../lib/job/failure.js';
import { type Fields, invalidPlugin } from '../lib/job/field-checks.js';
import { normalizePlugin } from '../lib/job/normalize.js';
import { UNNAMED_INPUT } from '../lib/job/spec.js';
import { pluginError } from '../task/plugin-errors.js';
import { jobProgram, type Program } from '../task/program.js';

/** Frames are counted before the engine's own are dropped, so the usual ten may hold none of the plugin's. */
const STACK_FRAMES = 30;

export async function loadPlugin(path: string): Promise<Program> {
  process.setSourceMapsEnabled(true);
  Error.stackTraceLimit = Math.max(Error.stackTraceLimit, STACK_FRAMES);
  let exports: Fields;
  try {
    exports = (await import(pathToFileURL(path).href)) as Fields;
  } catch (error) {
    throw pluginError('the plugin failed to load', error, { code: 'plugin-invalid' });
  }
  return jobProgram(definitionOf(exports));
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
