// Turns what a plugin built into numbered operators and a table of functions, the same in every process.
import { createHash } from 'node:crypto';
import { checkInputOptions, checkOutputOptions } from '../lib/formats/options.js';
import { encodeReading } from '../lib/formats/reading.js';
import { errorMessage, MillraceError } from '../lib/job/failure.js';
import { invalidPlugin, preview } from '../lib/job/field-checks.js';
import { encodeValue } from '../lib/records/value-codec.js';
import { checkFolder } from '../task/output/output-names.js';
import { pluginError, userFrames } from '../task/plugin-errors.js';
import type { Circumstances } from '../task/program.js';
import type { PipelineArguments } from './api/contexts.js';
import { definitionIn, PIPELINE_VERSION } from './operators.js';
import type {
  CodeRef,
  Definition,
  Description,
  LiveCode,
  LiveOperation,
  LiveOperator,
  Operation,
} from './operators.js';

export class BuiltPipeline {
  /** `CodeRef.index` is a place in it. */
  readonly functions: LiveCode[] = [];
  /** A function may be the first to read it, long after the pipeline was built. */
  usesNow = false;
  private readonly refs: CodeRef[] = [];
  private readonly ids = new Map<LiveOperator, number>();
  private readonly operators: { operation: Operation; inputs: number[]; live: LiveOperator }[] = [];
  private readonly outputs: Description['outputs'] = [];

  private constructor(private readonly now: number) {}

  /** `exported` is a dataset, a write or `outputs`, or a function that returns one. */
  static async of(exported: unknown, { params, files, now }: Circumstances): Promise<BuiltPipeline> {
    const built = new BuiltPipeline(now);
    const given: PipelineArguments = {
      params: Object.assign(Object.create(null) as object, params),
      files: Object.assign(Object.create(null) as object, files),
      get now() {
        built.usesNow = true;
        return new Date(now);
      },
    };
    try {
      if (typeof exported === 'function') exported = await exported(given);
    } catch (error) {
      throw pluginError('the pipeline could not be built', error, { code: 'plugin-invalid' });
    }
    built.addOutputs('', definitionIn(exported) ?? refuseResult(exported));
    return built;
  }

  get fingerprint(): string {
    const outline = this.operators.map(({ operation, inputs }) => [operation, inputs]);
    const sources = this.functions.map(({ call }) => Function.prototype.toString.call(call));
    const text = JSON.stringify([outline, this.outputs, sources], (key, value: unknown) =>
      key === 'use' && typeof value === 'object' ? undefined : value,
    );
    return createHash('sha256').update(text).digest('hex').slice(0, 32);
  }

  /** At planning alone: it parses each function, and asks each `source` for its splits. */
  async describe(): Promise<Description> {
    const { fingerprint, outputs, functions, refs } = this;
    if (functions.some(({ row }) => row !== undefined)) {
      const { analyse } = await import('../lib/analysis/analyse.js');
      for (const [index, { call, row, context, role }] of functions.entries()) {
        if (row !== undefined) refs[index].use = analyse(call, { position: row, context, role });
      }
    }
    const operators: Description['operators'] = [];
    for (const { operation, inputs, live } of this.operators) {
      const at = placeOf(live.site);
      checkOptions(live.operation, at);
      const splits = live.operation.kind === 'source' ? await splitsOf(live.operation.splits, at) : undefined;
      operators.push({ operation, inputs, at, splits });
    }
    return { operators, outputs, fingerprint, now: this.now, ...(this.usesNow && { usesNow: true }) };
  }

  private addOutputs(folder: string, { version, operator, outputs }: Definition): void {
    if (version !== PIPELINE_VERSION) {
      throw invalidPlugin('the pipeline was built with a later release of Millrace', 'Upgrade the workers.');
    }
    for (const [name, inner] of outputs ?? []) {
      checkFolder(name, { isPartition: false, isOnWindows: false });
      if (name.includes('/')) throw invalidPlugin(`the name of the output "${name}" cannot hold a slash`);
      this.addOutputs(folder === '' ? name : `${folder}/${name}`, inner);
    }
    if (operator === undefined) return;
    const isWritten = operator.operation.kind.startsWith('write');
    const jsonl = { kind: 'write', options: { format: 'jsonl' }, partitionBy: [], oneFile: false } as const;
    // A copy, since two outputs may be one write.
    const last = isWritten ? { ...operator } : { operation: jsonl, inputs: [operator], site: operator.site };
    this.outputs.push({ folder, operator: this.add(last) });
  }

  private add(live: LiveOperator): number {
    if (!this.ids.has(live)) {
      const inputs = live.inputs.map((input) => this.add(input));
      this.ids.set(live, this.operators.push({ operation: this.toJson(live.operation), inputs, live }) - 1);
    }
    return this.ids.get(live)!;
  }

  private toJson(operation: LiveOperation): Operation {
    if (operation.kind === 'read') return { ...operation, reading: encodeReading(operation.reading) };
    if (operation.kind === 'write') return operation;
    const json = this.withRefs(operation) as Operation;
    return operation.kind === 'from' ? ({ ...json, digest: digestOf(operation.values) } as Operation) : json;
  }

  private withRefs(part: unknown): unknown {
    if (typeof part !== 'object' || part === null) return part;
    if (Array.isArray(part)) return part.map((item) => this.withRefs(item));
    if (!('call' in part)) {
      return Object.fromEntries(Object.entries(part).map(([name, value]) => [name, this.withRefs(value)]));
    }
    const code = part as LiveCode;
    const takesContext = code.context !== undefined && code.call.length > code.context;
    this.refs.push({ index: this.functions.push(code) - 1, ...(takesContext && { takesContext }) });
    return this.refs.at(-1);
  }
}

function refuseResult(result: unknown): never {
  const hint = 'Return a dataset, a write, or outputs({ ... }). A job is an object with "map", and no function.';
  throw invalidPlugin(`the plugin's default export is a function that gave ${preview(result)}`, hint);
}

/** The file and line of the user's innermost call. */
function placeOf(site: object): string {
  const places = userFrames(site).map((frame) => frame.replace(/^at (.*? \()?|:\d+\)?$/g, ''));
  // In a bundle that was made for other machines, the API's own frames have a path like any other.
  return places.find((place) => !/dist[\\/]define\.mjs:/.test(place)) ?? 'an unknown line';
}

function checkOptions(operation: LiveOperation, at: string): void {
  try {
    if (operation.kind === 'read') checkInputOptions(operation.reading);
    if (operation.kind === 'write') checkOutputOptions(operation.options);
  } catch (error) {
    throw invalidPlugin(`at ${at}, ${errorMessage(error)}`);
  }
}

async function splitsOf({ call }: LiveCode, at: string): Promise<unknown[]> {
  try {
    return JSON.parse(JSON.stringify([...((await call()) as Iterable<unknown>)])) as unknown[];
  } catch (error) {
    if (error instanceof MillraceError) throw error;
    throw pluginError(`the splits of the source at ${at} could not be found`, error, { code: 'plugin-invalid' });
  }
}

/** Undefined for values that cannot be encoded, such as instances of classes, which a `map` may yet turn into rows. */
function digestOf({ call }: LiveCode): string | undefined {
  try {
    return createHash('sha256').update(encodeValue(call())).digest('hex');
  } catch {
    return undefined;
  }
}
