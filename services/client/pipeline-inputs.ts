// Finds what a pipeline reads, and what of it the cache has, and then has it planned.
import { createHash } from 'node:crypto';
import { findCheckpoint } from '../lib/cache/checkpoints.js';
import { decodeReading, withReadFlags } from '../lib/formats/reading.js';
import type { InputOptions } from '../lib/job/format-options.js';
import type { Log } from '../lib/job/log.js';
import type { InputFile, JobShape, JobSpec, Settings } from '../lib/job/spec.js';
import { storage } from '../lib/storage/index.js';
import type { Description, Paths } from '../pipeline/operators.js';
import {
  type FoundInput,
  is,
  type LogicalNode,
  type NodeOf,
  nodesOf,
  nodesUnder,
} from '../pipeline/planner/logical-plan.js';
import { askedPlan, planPipeline } from '../pipeline/planner/plan-pipeline.js';
import type { FoundCheckpoint } from '../pipeline/planner/rules/use-checkpoints.js';

const TABLE_FORMATS = ['parquet', 'csv', 'tsv'];
const MAX_FILES_FOR_NAMES = 8;

export interface PipelineSetting {
  settings: Settings;
  /** Is told which of the command's inputs the pipeline names, and gives the function that finds any source's files. */
  finder(wanted: string[]): (from: Paths, reading: string) => Promise<InputFile[]>;
  /** Without it, no checkpoint is used or kept. `given` is all else that a checkpoint depends on. */
  checkpoints?: { given: unknown; code: string };
  /** Find the names of each source's columns, where that is cheap. */
  withNames?: boolean;
  log?: Log;
}

export interface PlannedPipeline extends Pick<JobSpec, 'inputs'> {
  shape: JobShape;
  /** By the id of the operator that reads it. */
  found: ReadonlyMap<number, FoundInput>;
}

export async function planDescribed(description: Description, setting: PipelineSetting): Promise<PlannedPipeline> {
  const { settings } = setting;
  const nodes = nodesOf(askedPlan(description, settings));
  const named = description.operators.flatMap(({ operation }) =>
    operation.kind === 'read' && 'input' in operation.from ? operation.from.input : [],
  );
  const find = setting.finder([...new Set(named)]);
  const keepsTypes = nodes.some((node) => is(node, 'write') && TABLE_FORMATS.includes(node.operation.options.format));
  const inputs = new Inputs();
  const found = new Map<number, FoundInput>();
  const alike = new Map<string, FoundInput>();
  for (const node of nodes) {
    if (is(node, 'source'))
      found.set(node.id, inputs.add(`source at ${node.at}`, splitFiles(description.operators[node.id].splits!)));
    if (!is(node, 'read')) continue;
    const { from, reading } = node.operation;
    const way = JSON.stringify([from, reading]);
    if (!alike.has(way)) {
      const files = await find(from, reading);
      const options = withReadFlags(decodeReading(reading), settings.read);
      warnOfOtherFormat(node, files, options, setting.log);
      const isTyped = keepsTypes && TABLE_FORMATS.includes(options.format);
      const columns = isTyped ? await (await import('./source-types.js')).sourceTypes(files, options) : undefined;
      const names = setting.withNames ? await namesIn(files, options) : undefined;
      alike.set(way, { ...inputs.add('input' in from ? from.input : from.paths.join(' '), files), columns, names });
    }
    found.set(node.id, alike.get(way)!);
  }

  const checkpoints = new Map<number, FoundCheckpoint>();
  const used: NonNullable<JobShape['checkpoints']> = [];
  const visited = new Set<LogicalNode>();
  const lookBack = async (node: LogicalNode): Promise<void> => {
    if (visited.has(node)) return;
    visited.add(node);
    const checkpoint = is(node, 'checkpoint') ? await lookUp(node, found, inputs, setting) : undefined;
    if (checkpoint) checkpoints.set(node.id, checkpoint);
    if (checkpoint?.kept) used.push({ name: checkpoint.name, key: checkpoint.key });
    else for (const input of node.inputs) await lookBack(input);
  };
  for (const node of nodes) if (is(node, 'write', 'write.to')) await lookBack(node);

  const shape = {
    ...planPipeline(description, { inputs: found, checkpoints }, settings),
    ...(used.length > 0 && { checkpoints: used }),
  };
  if (settings.incremental && shape.usesNow) {
    setting.log?.('warn', 'the pipeline reads now, so --incremental can reuse no task. Pass the date with --param');
  }
  if (settings.sampleRecords !== undefined && nodes.some((node) => is(node, 'join'))) {
    setting.log?.('warn', '--sample cuts both sides of a join short, so fewer rows match than in a whole run');
  }
  for (const [id, { kept }] of checkpoints) if (kept) found.set(id, kept);
  return { shape, found, inputs: Object.fromEntries(shape.inputs.map((name) => [name, inputs.files.get(name)!])) };
}

/** Lines of JSON are valid CSV often enough. */
function warnOfOtherFormat(
  { name, at }: LogicalNode,
  files: readonly InputFile[],
  { format }: InputOptions,
  log?: Log,
): void {
  const named = /\.([ct]sv|jsonl?)(\.\w+)?$/i.exec(files.at(0)?.path ?? '')?.[1].toLowerCase();
  const family = (of: string): string | undefined => /^json|sv$/.exec(of)?.[0];
  if (named !== undefined && family(format) !== undefined && family(format) !== family(named))
    log?.('warn', `${name} at ${at} is given ${files[0].path}. Did you mean read.${named}?`);
}

class Inputs {
  readonly files = new Map<string, InputFile[]>();

  add(label: string, files: InputFile[]): FoundInput {
    let name = label.slice(0, 200);
    for (let count = 2; this.files.has(name); count++) name = `${label.slice(0, 200)} #${count}`;
    this.files.set(name, files);
    return { name, bytes: files.reduce((sum, { bytes }) => sum + bytes, 0) };
  }
}

/** A split that has no `version` is never taken for one that was read before. */
function splitFiles(splits: readonly unknown[]): InputFile[] {
  return splits.map((split) => {
    const { version } = Object(split) as { version?: unknown };
    const text = JSON.stringify(split);
    const stated = version === undefined || version === null ? '' : JSON.stringify(version);
    return {
      path: `split ${text.slice(0, 100)}`,
      location: '',
      bytes: 1,
      version: stated,
      detail: `{"split":${text}}`,
    };
  });
}

async function namesIn(files: readonly InputFile[], options: InputOptions): Promise<string[] | undefined> {
  const isCheap = files.length <= MAX_FILES_FOR_NAMES && files.every(({ detail }) => detail === undefined);
  if (!isCheap || !TABLE_FORMATS.includes(options.format)) return undefined;
  const { columnNames } = await import('../lib/formats/file-columns.js');
  return (await Promise.all(files.map((file) => columnNames(file, options, storage)))).flat();
}

async function lookUp(
  node: NodeOf<'checkpoint'>,
  found: ReadonlyMap<number, FoundInput>,
  inputs: Inputs,
  { settings, checkpoints, log }: PipelineSetting,
): Promise<(FoundCheckpoint & { name: string }) | undefined> {
  const { cache, sampleRecords, read, fresh } = settings;
  if (checkpoints === undefined || cache === undefined || sampleRecords !== undefined) return undefined;
  const { name } = node.operation;
  const sources = nodesUnder(node).filter(({ id }) => found.has(id));
  const pins = new Set(
    sources.map(({ id, operation }) => {
      const files = inputs.files.get(found.get(id)!.name)!;
      const boundTo = operation.kind === 'read' && 'input' in operation.from ? operation.from.input : undefined;
      return JSON.stringify([
        boundTo,
        files.map(({ location, bytes, version, detail }) => [location, bytes, version, detail]),
      ]);
    }),
  );
  const key = createHash('sha256')
    .update(JSON.stringify([checkpoints.given, read, [...pins].sort()]))
    .digest('hex');
  const kept = fresh ? undefined : await findCheckpoint({ location: cache, storage }, { name, key });
  if (kept === undefined) return { name, key };
  if (kept.code === checkpoints.code) log?.('info', `using the checkpoint "${name}"`);
  else
    log?.(
      'warn',
      `using the checkpoint "${name}", though the code has changed since it was made. --fresh makes it anew`,
    );
  return { name, key, kept: inputs.add(`checkpoint "${name}"`, kept.files) };
}
