import { rowsToFillBatches } from '../calls/host.js';
import { adaptClassic, isPair } from './classic.js';
import type { Input, Output } from './define.js';
import type { DeferredWrite, JobDefinition, MapFunction, SourceDefinition, StepDefinition } from './definition.js';
import {
  checkFields,
  type Fields,
  invalidPlugin,
  isFields,
  JOB_FIELDS,
  preview,
  SHARED_FIELDS,
  STEP_FIELDS,
} from './field-checks.js';
import type { InputOptions, OutputOptions } from './format-options.js';
import { UNNAMED_INPUT } from './spec.js';
import { MillraceError } from './failure.js';
import { suggest } from './suggest.js';

/** A step's fields, once they are checked. */
type CheckedStep = Partial<Omit<StepDefinition, 'sources' | 'destination'>> & {
  map?: MapFunction | Record<string, MapFunction>;
};

/** What a step may read. */
interface Scope {
  inputs: JobDefinition['inputs'];
  earlier: readonly StepDefinition[];
  /** Put before a field's name in messages. */
  prefix: string;
}

/** Checks a plugin's exports, and gives the job that they define. A fault is a `plugin-invalid` error. */
export function normalizePlugin(exports: Fields): JobDefinition {
  const job = exports.default ?? adaptClassic(exports);
  if (!isFields(job)) throw invalidPlugin(`its default export must be a job object, not ${preview(job)}`);
  checkJob(job);

  const inputs = inputsOf(job);
  const steps: StepDefinition[] = [];
  const listed = job.steps as Fields[] | undefined;
  for (const [index, fields] of (listed ?? [job]).entries()) {
    steps.push(normalizeStep(fields, job, { inputs, earlier: steps, prefix: listed ? `steps[${index}].` : '' }));
  }
  const read = new Set(steps.flatMap(({ sources }) => sources.map(({ from }) => from)));
  const unread = [...inputs.keys()].find((name) => !read.has(name));
  if (unread !== undefined) {
    throw invalidPlugin(
      `no map function reads ${unread === UNNAMED_INPUT ? 'the input' : `the input "${unread}"`}`,
      'A map object has one function for each name in "inputs".',
    );
  }
  return {
    inputs,
    steps: withResult(steps),
    output: withOptions<OutputOptions>((job.output as Output | undefined) ?? 'text'),
  };
}

function checkJob(job: Fields): void {
  checkFields(job, { ...STEP_FIELDS, ...JOB_FIELDS }, '');
  if (job.input !== undefined && job.inputs !== undefined) throw invalidPlugin('it has both "input" and "inputs"');
  if (job.steps === undefined) return;

  const ofOneStep = Object.keys(STEP_FIELDS).find((name) => !(name in SHARED_FIELDS) && job[name] !== undefined);
  if (ofOneStep !== undefined) throw invalidPlugin(`"${ofOneStep}" belongs in one of the "steps", not beside them`);
  for (const [index, step] of (job.steps as Fields[]).entries()) {
    const ofJob = Object.keys(JOB_FIELDS).find((name) => name in step);
    if (ofJob !== undefined) throw invalidPlugin(`"steps[${index}].${ofJob}" belongs on the job, not in a step`);
    checkFields(step, STEP_FIELDS, `steps[${index}].`);
  }
}

function inputsOf(job: Fields): JobDefinition['inputs'] {
  const formats = (job.inputs ?? { [UNNAMED_INPUT]: job.input ?? 'lines' }) as Record<string, Input>;
  return new Map(Object.entries(formats).map(([name, input]) => [name, withOptions<InputOptions>(input)]));
}

function withOptions<Options extends { format: string }>(format: Options | Options['format']): Options {
  return typeof format === 'string' ? ({ format } as Options) : format;
}

function normalizeStep(step: CheckedStep, job: CheckedStep, scope: Scope): StepDefinition {
  const { earlier, inputs, prefix } = scope;
  const name = step.name ?? `step-${earlier.length + 1}`;
  if (earlier.some((other) => other.name === name) || (prefix !== '' && inputs.has(name))) {
    throw invalidPlugin(`"${prefix}name" is "${name}", which already names an input or a step`);
  }
  const reducers = step.reducers ?? job.reducers;
  const needsReducers = (['reduce', 'combine', 'groupBy', 'order', 'partition'] as const).find((field) => step[field]);
  if (reducers === 0 && needsReducers !== undefined) {
    throw invalidPlugin(`"${prefix}${needsReducers}" cannot be used with "reducers: 0", which has no reduce stage`);
  }
  return {
    name,
    sources: feedBack(sourcesOf(step, name, scope), step, scope),
    combine: step.combine,
    reduce: step.reduce?.bind(step),
    groupBy: step.groupBy,
    order: step.order ?? [],
    partition: step.partition ?? 'hash',
    reducers,
    needsReducers,
    setup: step.setup?.bind(step) ?? job.setup?.bind(job),
    teardown: step.teardown?.bind(step) ?? job.teardown?.bind(job),
    concurrency: step.concurrency ?? job.concurrency ?? rowsToFillBatches() ?? 1,
    backups: step.backups ?? job.backups ?? true,
    filePerTask: step.filePerTask ?? false,
    repeat: step.repeat,
    destination: 'next-step',
  };
}

function sourcesOf(step: CheckedStep, stepName: string, { inputs, earlier, prefix }: Scope): SourceDefinition[] {
  const { map } = step;
  if (map === undefined) throw invalidPlugin(`"${prefix}map" is missing`);
  const ofInput = (
    name: string,
    { format }: InputOptions,
    unboundMap: MapFunction,
    owner: object,
  ): SourceDefinition => {
    return { name, from: name, splittable: format !== 'file', fedBack: false, map: unboundMap.bind(owner), unboundMap };
  };
  const ofStep = (from: number, map: MapFunction): SourceDefinition => {
    return { name: earlier[from].name, from, splittable: true, fedBack: false, map };
  };

  if (typeof map === 'function') {
    if (earlier.length > 0) return [ofStep(earlier.length - 1, map.bind(step))];
    return [...inputs].map(([name, options]) => ofInput(name, options, map, step));
  }
  return Object.entries(map).map(([name, read]) => {
    const options = inputs.get(name);
    if (options !== undefined) return ofInput(name, options, read, map);
    const from = earlier.findIndex((other) => other.name === name);
    if (from >= 0) return ofStep(from, read.bind(map));
    if (name === stepName && step.repeat) return { name, splittable: true, fedBack: true, map: read.bind(map) };
    const readable = [...inputs.keys(), ...earlier.map((other) => other.name)].filter((name) => name !== UNNAMED_INPUT);
    throw invalidPlugin(
      `"${prefix}map.${name}" names neither one of the "inputs" nor an earlier step`,
      suggest(name, readable),
    );
  });
}

/** A step that repeats reads its own output by its own name, or else in place of the step before it. */
function feedBack(sources: SourceDefinition[], step: CheckedStep, { earlier, prefix }: Scope): SourceDefinition[] {
  if (step.repeat === undefined || sources.some(({ fedBack }) => fedBack)) return sources;
  const replaced = sources.length === 1 ? sources[0] : sources.find(({ from }) => from === earlier.length - 1);
  if (replaced === undefined) {
    throw invalidPlugin(
      `"${prefix}repeat" is set, but no map function reads the step's own output`,
      'Give the step a name, and its map object a function of that name.',
    );
  }
  return sources.map((source) => ({ ...source, fedBack: source === replaced }));
}

/** The job that ends with the step of this name. The later steps' output options are not for its pairs. */
export function jobUntil(job: JobDefinition, until: string | undefined): JobDefinition {
  if (until === undefined) return job;
  const place = job.steps.findIndex(({ name }) => name === until);
  if (place < 0) {
    const hint = suggest(
      until,
      job.steps.map(({ name }) => name),
    );
    throw new MillraceError('refused', `the job has no step named "${until}"`, { hint });
  }
  if (job.steps[place].destination !== 'next-step') return job;
  return { ...job, steps: withResult(job.steps.slice(0, place + 1)), output: { format: 'jsonl' } };
}

function withResult(steps: readonly StepDefinition[]): StepDefinition[] {
  const earlier = steps.slice(0, -1);
  const last = steps[earlier.length];
  if (last.repeat === undefined) return [...earlier, { ...last, destination: 'result' }];

  const sources = last.sources.map((source) =>
    source.fedBack ? { ...source, map: readDeferred(source.map) } : source,
  );
  const publish: MapFunction = (stored, { emit, write }) => {
    if (isPair(stored)) emit(stored.key, stored.value);
    else write((stored as DeferredWrite).record, (stored as DeferredWrite).folder);
  };
  const result: StepDefinition = {
    name: `${last.name} (result)`,
    // One task for each of the step's files keeps one output file per reducer.
    sources: [{ name: last.name, from: earlier.length, splittable: false, fedBack: false, map: publish }],
    filePerTask: true,
    reducers: 0,
    order: [],
    partition: 'hash',
    concurrency: 1,
    backups: true,
    destination: 'result',
  };
  return [...earlier, { ...last, sources, destination: 'deferred' }, result];
}

function readDeferred(map: MapFunction): MapFunction {
  return (stored, context) =>
    map(context.task.round === 0 || isPair(stored) ? stored : (stored as DeferredWrite).record, context);
}
