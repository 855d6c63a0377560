// `millrace/testing`: runs a plugin on records in memory, through the real formats, codecs and partitions.
import { tmpdir } from 'node:os';
import { resolveInputs } from '../lib/formats/inputs.js';
import { loadOutputFormat } from '../lib/formats/write.js';
import type { Pair } from '../lib/job/define.js';
import { formatFailure, MillraceError } from '../lib/job/failure.js';
import { type Fields, isFields } from '../lib/job/field-checks.js';
import { DEFAULT_SETTINGS, type InputFile, type JobSpec, SPEC_VERSION, UNNAMED_INPUT } from '../lib/job/spec.js';
import { suggest } from '../lib/job/suggest.js';
import { copyRecord } from '../task/copy-record.js';
import { programOf } from '../runner/load-plugin.js';
import type { Program } from '../task/program.js';
import { ProgressBoard } from '../task/progress-board.js';
import type { Dataset } from '../pipeline/api/dataset.js';
import type { Description } from '../pipeline/operators.js';
import { type PipelineSetting, planDescribed } from './pipeline-inputs.js';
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
  /** By the name of an input or, for a pipeline's source that has its own paths, by those. */
  inputs?: Record<string, TestInput>;
  params?: Record<string, string>;
  /** The paths of side files, by name. */
  files?: Record<string, string>;
  /** For steps that name none; 1 by default. */
  reducers?: number;
  maxBadRecords?: number;
  /** What a pipeline gets as `now`. */
  now?: Date;
}

/** What the job's last step produced, in the order of its tasks. */
export interface TestResult<Row = unknown> {
  /** What it emitted. */
  pairs: Pair<unknown>[];
  /** What it passed to `write`, or a pipeline's rows. */
  records: Row[];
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
export async function testJob<Row = unknown>(
  plugin: Dataset<Row> | object,
  options: TestOptions = {},
): Promise<TestResult<Row>> {
  try {
    return (await runTest(await programOf(exportsOf(plugin)), options)) as TestResult<Row>;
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

async function runTest(program: Program, options: TestOptions): Promise<TestResult> {
  const { params = {}, files = {}, reducers = 1, maxBadRecords = 0, now = new Date() } = options;
  const settings = { ...DEFAULT_SETTINGS, reducers, maxBadRecords };
  const storage = new MemoryStorage();
  const recordFiles = new Set<string>();
  const store = async (name: string, input: TestInput): Promise<InputFile[]> =>
    Object.entries(await filesOf(name || 'input', input)).map(([path, contents]) => {
      const location = `memory:inputs/${name}/${path}`;
      const bytes = Buffer.from(contents);
      storage.put(location, bytes);
      if (Array.isArray(input)) recordFiles.add(location);
      return { path, location, bytes: bytes.length, version: '' };
    });
  const { pipeline, ...described } = await program.shape({ params, files, now: now.getTime() });
  const { shape, inputs } = pipeline
    ? await planDescribed(pipeline as Description, {
        settings,
        finder: (wanted) => finderOf(pipeline as Description, wanted, options, store),
      })
    : { shape: described, inputs: await storeAll(boundInputs(described.inputs, options), store) };
  const spec: JobSpec = {
    version: SPEC_VERSION,
    name: 'test',
    plugin: { digest: '', fileName: '' },
    shape,
    inputs,
    files: {},
    params,
    output: { location: '', overwrite: false, layout: 'millrace' },
    settings,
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

type Store = (name: string, input: TestInput) => Promise<InputFile[]>;

async function storeAll(given: Map<string, TestInput>, store: Store): Promise<JobSpec['inputs']> {
  return Object.fromEntries(
    await Promise.all([...given].map(async ([name, input]) => [name, await store(name, input)] as const)),
  );
}

/** A source that names its own paths reads them, unless `inputs` has an entry under those paths. */
function finderOf(
  { operators }: Description,
  wanted: string[],
  options: TestOptions,
  store: Store,
): ReturnType<PipelineSetting['finder']> {
  const paths = operators.flatMap(({ operation }) =>
    operation.kind === 'read' && 'paths' in operation.from ? operation.from.paths.join(' ') : [],
  );
  const replaced = paths.filter((name) => Object.hasOwn(options.inputs ?? {}, name));
  const isOnlySource = wanted.length === 0 && new Set(paths).size === 1 && options.input !== undefined;
  const stray = Object.keys(options.inputs ?? {}).find((name) => !wanted.includes(name) && !paths.includes(name));
  if (stray !== undefined) {
    throw new MillraceError('refused', `the pipeline has no input "${stray}"`, {
      hint: suggest(stray, [...new Set([...wanted, ...paths])].filter(Boolean)),
    });
  }
  const given = isOnlySource
    ? new Map([[paths[0], options.input!]])
    : boundInputs([...new Set([...wanted, ...replaced])], options);
  return async (from, reading) => {
    const name = 'input' in from ? from.input : from.paths.join(' ');
    if (given.has(name) || 'input' in from) return store(name, given.get(name)!);
    return (await resolveInputs(from.paths, { cwd: process.cwd(), spoolDir: tmpdir(), reading })).files;
  };
}

function boundInputs(names: readonly string[], { input, inputs }: TestOptions): Map<string, TestInput> {
  const given = new Map(Object.entries(inputs ?? {}));
  if (input !== undefined) given.set(UNNAMED_INPUT, input);
  if (given.size === names.length && names.every((name) => given.has(name))) return given;
  const wanted = names.includes(UNNAMED_INPUT) ? '{ input }' : `{ inputs: { ${names.join(', ')} } }`;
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
