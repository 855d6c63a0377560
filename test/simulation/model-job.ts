// A plugin small enough to reason about. Its records are numbers, and each pass adds 1,000 to every one, so a record
// that is lost, doubled, or taken from the wrong pass shows in the result.
import { dirname } from 'node:path';
import type { Graph } from '../../services/lib/job/graph.js';
import { DEFAULT_SETTINGS, type JobSpec, type PassPlan, type StepShape } from '../../services/lib/job/spec.js';
import type { Summary } from '../../services/lib/job/summary.js';
import type { FakeStorage } from './fake-storage.js';
import { graphFault } from './model-graph.js';

export const RECORD_BYTES = 6;
const PER_PASS = 1000;
const RECORDS_PER_FILE = 4;

export interface JobModel {
  name: string;
  files: number;
  reducers: number;
  /** Of a first step that repeats. With 0, there is only the last step. */
  rounds: number;
  range: boolean;
  /** Sends each record to a random partition. */
  random: boolean;
  /** Replaces an earlier result: all of it, or only the folders that the job writes. */
  overwrite: boolean | 'partitions';
  /** Makes it a pipeline, with none of the steps above. */
  graph?: Graph;
  maxAttempts: number;
  stallMs: number;
}

export const BYSTANDER = 'notes.txt';
/** A partition that no job writes. */
export const KEPT = { name: 'o9/mr-out-0', text: 'kept\n' };

/** Where a job's files go. It is the folder of a pipeline's first output too. */
export const folderOf = ({ overwrite }: JobModel) => (overwrite === 'partitions' ? 'o0/' : '');
/** The files of the earlier result that must go. */
export const replacedBy = (model: JobModel) => ({
  [`${folderOf(model)}mr-out-0`]: 'old 0\n',
  [`${folderOf(model)}mr-out-7`]: 'old 7\n',
});

export const outputOf = ({ name }: JobModel) => `/out/${name}`;
export const encode = (records: number[], bytes = RECORD_BYTES) =>
  records.map((record) => `${record}\n`.padStart(bytes)).join('');
export const decode = (text: string) => text.split('\n').slice(0, -1).map(Number);
const recordsOf = (file: number) => Array.from({ length: RECORDS_PER_FILE }, (_, at) => file * RECORDS_PER_FILE + at);

export const transform = (record: number) => record + PER_PASS;

export function partitionOf(record: number, { reducers, boundaries }: Pick<PassPlan, 'reducers' | 'boundaries'>) {
  return boundaries.length > 0
    ? boundaries.filter((edge) => record % PER_PASS >= Number(edge)).length
    : record % reducers;
}

export function mapCounters(model: JobModel, plan: PassPlan, index: number, records: number) {
  const counters: Record<string, number> = { mapped: records };
  if (plan.step === 0 && plan.round === 0) counters.fraction = 1 / (index + 3);
  // It goes by what the round before counted, so a wrong context.counters changes the number of rounds.
  if (plan.step === 0 && model.rounds > 0 && index === 0) {
    counters.round = (plan.counters.round ?? 0) + 1;
    counters.again = model.rounds - counters.round;
  }
  return counters;
}

/** Puts the job's input, and what its output folder holds beforehand, in the storage. */
export function prepare(model: JobModel, storage: FakeStorage): JobSpec {
  const output = outputOf(model);
  storage.addFolder('/in');
  storage.addFolder(output);
  storage.put(`${output}/${BYSTANDER}`, 'mine');
  if (model.overwrite) {
    const old = { ...replacedBy(model), ...(model.overwrite === 'partitions' && { [KEPT.name]: KEPT.text }) };
    const outputs = Object.entries(old).map(([name, text]) => {
      storage.addFolder(dirname(`${output}/${name}`));
      storage.put(`${output}/${name}`, text);
      return { name, bytes: text.length };
    });
    storage.put(`${output}/_SUCCESS`, JSON.stringify({ version: 1, job: 'old', outputs, badRecords: { files: [] } }));
  }
  const inputs = Array.from({ length: model.files }, (_, file) => {
    const location = `/in/${model.name}-${file}`;
    storage.put(location, encode(recordsOf(file)));
    return { path: location, location, bytes: RECORDS_PER_FILE * RECORD_BYTES, version: '' };
  });
  const step = (name: string, from: string | number, more: Partial<StepShape>): StepShape => {
    const sources = [{ name: '', from, splittable: true, fedBack: more.repeat !== undefined }];
    return { name, sources, partition: 'hash', backups: true, filePerTask: true, ...more };
  };
  const loop = model.rounds > 0 ? [step('loop', '', { reducers: 2, repeat: { while: 'again', max: 5 } })] : [];
  const last = step('last', loop.length > 0 ? 0 : '', {
    reducers: model.reducers,
    partition: model.range ? 'range' : 'hash',
  });
  return {
    version: model.graph ? 2 : 1,
    name: model.name,
    plugin: { digest: '0'.repeat(64), fileName: 'model.mjs' },
    shape: model.graph ? { inputs: [''], steps: [], graph: model.graph } : { inputs: [''], steps: [...loop, last] },
    inputs: { '': inputs },
    files: {},
    params: { model: model.name },
    output: {
      location: output,
      overwrite: model.overwrite === true,
      layout: 'millrace',
      ...(model.overwrite === 'partitions' && { overwritePartitions: true }),
    },
    settings: {
      ...DEFAULT_SETTINGS,
      maxAttempts: model.maxAttempts,
      stallMs: model.stallMs,
      ...(model.graph && { splitBytes: 100 }),
    },
  };
}

/** Compares a published result with the sequential one, worked out here with no scheduler. Says what is wrong. */
export function faultIn(model: JobModel, summary: Summary, files: Record<string, string>): string | undefined {
  if (model.graph) {
    const [listed, present] = [summary.outputs.map(({ name }) => name).sort(), Object.keys(files).sort()];
    if (String(listed) !== String(present)) return `listed files: ${listed}, not ${present}`;
    const inputs = Array.from({ length: model.files }, (_, file) => recordsOf(file)).flat();
    const published = (folder: string) =>
      present.filter((name) => name.startsWith(`${folder}/`)).flatMap((name) => decode(files[name]));
    return graphFault(model.graph, inputs, published);
  }
  const passes = model.rounds + 1;
  const expected = Array.from({ length: model.files * RECORDS_PER_FILE }, (_, record) => record + passes * PER_PASS);
  const count = model.reducers || (model.rounds > 0 ? 2 : model.files);
  const names = Array.from({ length: count }, (_, index) => `${folderOf(model)}mr-out-${index}`);
  const differs = (what: string, got: unknown, wanted: unknown) =>
    JSON.stringify(got) === JSON.stringify(wanted)
      ? undefined
      : `${what}: ${JSON.stringify(got)}, not ${JSON.stringify(wanted)}`;

  const parts = names.map((name) => decode(files[name] ?? ''));
  const isOrdered = !model.random && (model.reducers > 0 ? model.range : model.rounds === 0);
  const isHashed = !model.random && !model.range && model.reducers > 0;
  const hashed = names.map((_, index) => expected.filter((record) => record % model.reducers === index));
  let fraction = 0;
  for (let index = 0; index < model.files; index++) fraction += 1 / (index + 3);
  const reduced = expected.length * (model.rounds + Math.sign(model.reducers));
  const { counters } = summary;
  return (
    differs('files', Object.keys(files).sort(), names) ??
    differs(
      'listed files',
      summary.outputs.map(({ name }) => name),
      names,
    ) ??
    differs('records', isOrdered ? parts.flat() : parts.flat().sort((a, b) => a - b), expected) ??
    (isHashed ? differs('partitions', parts, hashed) : undefined) ??
    differs(
      'counters',
      [counters.mapped, counters.reduced ?? 0, counters.fraction],
      [expected.length * passes, reduced, fraction],
    )
  );
}
