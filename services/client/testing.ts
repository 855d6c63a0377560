// `millrace/testing`: runs a plugin on records in memory, through the real formats, codecs and partitions.
import { loadOutputFormat } from '../lib/formats/write.js';
import type { Pair } from '../lib/job/define.js';
import type { JobDefinition } from '../lib/job/definition.js';
import { formatFailure, MillraceError } from '../lib/job/failure.js';
import { type Fields, isFields } from '../lib/job/field-checks.js';
import { DEFAULT_SETTINGS, type InputFile, type JobSpec, SPEC_VERSION, UNNAMED_INPUT } from '../lib/job/spec.js';
import { copyRecord } from '../task/copy-record.js';
import { definitionOf } from '../runner/load-plugin.js';
import { jobProgram } from '../task/program.js';
import { ProgressBoard } from '../task/progress-board.js';
import { runReference } from './reference/engine.js';
import { MemoryStorage } from './reference/memory-storage.js';

/**
 * An array holds records, which `map` gets as they are. A string or bytes are the contents of a file, and an object
 * holds several files' contents by name; those are parsed in the job's input format.
 */
export type TestInput = readonly unknown[] | string | Uint8Array | Record<string, string | Uint8Array>;

/** What `testJob` runs a plugin on. */
export interface TestOptions {
  input?: TestInput;
  /** For a job with named `inputs`. */
  inputs?: Record<string, TestInput>;
  params?: Record<string, string>;
  /** The paths of side files, by name. */
  files?: Record<string, string>;
  /** For steps that name none; 1 by default. */
  reducers?: number;
  maxBadRecords?: number;
}

/** What the job's last step produced, in the order of its tasks. */
export interface TestResult {
  /** What it emitted. */
  pairs: Pair<unknown>[];
  /** What it passed to `write`. */
  records: unknown[];
  /** The files that `mr run` would publish, by name, but for `_SUCCESS`. */
  outputs: Record<string, Buffer>;
  counters: Record<string, number>;
  /** How many records were skipped. */
  badRecords: number;
}

/**
 * Runs a job object, or a plugin's whole module, in this process. It rejects with the message that `mr run` would
 * print.
 *
 * @example
 * const { pairs } = await testJob(wordCount, { input: ['a b', 'b'] });
 * expect(pairs).toEqual([{ key: 'a', value: 1 }, { key: 'b', value: 2 }]);
 */
export async function testJob(plugin: object, options: TestOptions): Promise<TestResult> {
  try {
    return await runTest(definitionOf(exportsOf(plugin)), options);
  } catch (error) {
    if (error instanceof MillraceError) error.message = formatFailure(error.failure);
    throw error;
  }
}

function exportsOf(plugin: object): Fields {
  const isModule =
    Reflect.get(plugin, Symbol.toStringTag) === 'Module' || '__esModule' in plugin || 'default' in plugin;
  return isModule ? (plugin as Fields) : { default: plugin };
}

async function runTest(job: JobDefinition, options: TestOptions): Promise<TestResult> {
  const { params = {}, files = {}, reducers = 1, maxBadRecords = 0 } = options;
  const storage = new MemoryStorage();
  const recordFiles = new Set<string>();
  const inputs = new Map<string, InputFile[]>();
  for (const [name, input] of boundInputs(job, options)) {
    const stored = Object.entries(await filesOf(name || 'input', input)).map(([path, contents]) => {
      const location = `memory:inputs/${name}/${path}`;
      const bytes = Buffer.from(contents);
      storage.put(location, bytes);
      if (Array.isArray(input)) recordFiles.add(location);
      return { path, location, bytes: bytes.length, version: '' };
    });
    inputs.set(name, stored);
  }
  const program = jobProgram(job);
  const spec: JobSpec = {
    version: SPEC_VERSION,
    name: 'test',
    plugin: { digest: '', fileName: '' },
    shape: await program.shape(),
    inputs: Object.fromEntries(inputs),
    files: {},
    params,
    output: { location: '', overwrite: false, layout: 'millrace' },
    settings: { ...DEFAULT_SETTINGS, reducers, maxBadRecords },
  };

  const pairs: Pair<unknown>[] = [];
  const records: unknown[] = [];
  const observer = {
    emit: (key: unknown, value: unknown) => void pairs.push({ key: copyRecord(key), value: copyRecord(value) }),
    write: (record: unknown) => void records.push(copyRecord(record)),
  };
  const run = { program, jobId: 'test', spec, files, storage, recordFiles, observer, board: new ProgressBoard() };
  const { outputs, summary } = await runReference(run);
  return {
    pairs,
    records,
    outputs: Object.fromEntries(outputs.map(({ name, contents }) => [name, contents])),
    counters: summary.counters,
    badRecords: summary.badRecords.count,
  };
}

function boundInputs(job: JobDefinition, { input, inputs }: TestOptions): Map<string, TestInput> {
  const given = new Map(Object.entries(inputs ?? {}));
  if (input !== undefined) given.set(UNNAMED_INPUT, input);
  const names = [...job.inputs.keys()];
  if (given.size === names.length && names.every((name) => given.has(name))) return given;
  const wanted = job.inputs.has(UNNAMED_INPUT) ? '{ input }' : `{ inputs: { ${names.join(', ')} } }`;
  throw new MillraceError('refused', `this job is tested with ${wanted}`);
}

async function filesOf(path: string, input: TestInput): Promise<Record<string, string | Uint8Array>> {
  if (typeof input === 'string' || ArrayBuffer.isView(input)) return { [path]: input };
  if (isFields(input)) return input;
  const chunks: Buffer[] = [];
  const writer = (await loadOutputFormat('step')).createWriter((bytes) => chunks.push(Buffer.from(bytes)));
  for (const record of input) writer.record(record);
  writer.end();
  return { [path]: Buffer.concat(chunks) };
}
