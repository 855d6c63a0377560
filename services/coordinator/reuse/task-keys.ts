// Under --incremental, a task's key is a digest of all that can change its result, and of nothing else: not the job,
// the attempt, the task's index or how many tasks there are. A task that reads `now` is never put in the cache.
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unbatched } from '../../lib/job/file-batch.js';
import { releaseVersion } from '../../lib/job/package-files.js';
import { filledRange } from '../../lib/job/partition-sizes.js';
import type { InputFile, JobSpec, PassPlan, TaskResult } from '../../lib/job/spec.js';
import { type PassRecord, type PassTasks, readingsOf, reportsOf, type TaskKind } from '../../plan/pass.js';
import { hasEffects, type Plan } from '../../plan/plan.js';
import { resultSettings } from '../resume/spec-change.js';

/** Raise it when the same task would write other bytes: a change to segments, step files, codecs or planning. */
const FORMATS_VERSION = 1;

export interface KeyedJob {
  plan: Plan;
  passes: readonly PassRecord[];
  /** What tells the plugin apart, if the workers bring it. */
  adopted?: unknown;
  /** The results of the tasks that wrote a pass's segments, in task order. */
  writersOf(pass: number): readonly TaskResult[];
}

/** Undefined for a task that must always run. */
export type TaskKeys = (index: number) => string | undefined;

/** What all tasks of a job share. The plugin's digest covers its dependencies. */
export function jobKey({ plugin, shape, params, files, settings, output }: JobSpec): string {
  const sorted = (members: object): unknown => Object.entries(members).sort(([a], [b]) => (a < b ? -1 : 1));
  return digestOf([
    FORMATS_VERSION,
    releaseVersion(),
    plugin,
    shape?.steps,
    sorted(params),
    sorted(files),
    resultSettings(settings),
    output.layout,
  ]);
}

/** The keys of one stage's tasks. */
export function taskKeys(job: KeyedJob, tasks: PassTasks, kind: TaskKind, told: PassPlan): TaskKeys {
  const { plan, passes, adopted, writersOf } = job;
  if (!(plan.spec.plugin ?? adopted) || tasks.conform || hasEffects(plan, tasks.nodes)) return () => undefined;
  const stored = reportsOf(passes).flatMap(({ outputs }) => outputs);
  const contents = new Map(stored.map(({ staged, checksum }) => [`${plan.staging}/${staged}`, checksum]));
  const key = stageKey(job, kind, told, contents);
  return (index) => {
    if (kind === 'reduce') {
      const read = readingsOf(tasks, index).map(({ pass, node, firstPartition, partitions, reads }) => {
        const runs = writersOf(pass).flatMap(({ partitionSizes, digest }, writer) => {
          const range = reads(writer) && filledRange(partitionSizes, firstPartition, partitions);
          return range ? [[digest, range]] : [];
        });
        return [node, runs];
      });
      return digestOf([key, read]);
    }
    const splits = kind === 'map' ? tasks.maps[index] : tasks.sample!;
    // Nothing says whether a source's split would give the same rows again.
    if (splits.some(({ location, version }) => version === '' && !contents.has(location))) return undefined;
    return digestOf([key, splits.map((split) => [identify(split, contents), split.source, split.start, split.end])]);
  };
}

function stageKey({ plan, adopted }: KeyedJob, kind: TaskKind, told: PassPlan, contents: Map<string, string>): string {
  const { step, round, reducers, nodes, shuffles, broadcasts, notes, boundaries, counters } = told;
  const sent = Object.entries(broadcasts).map(([node, files]) => [node, files.map((file) => identify(file, contents))]);
  // A checkpoint's key follows from all the inputs, and changes no task's rows.
  const graph = plan.shape.graph?.nodes.map((node) => ({ ...node, checkpoint: undefined }));
  // A pipeline's reduce tasks are counted late, from sizes, and each one's share is in its own key.
  const layout = graph ? [graph, plan.outputs] : reducers;
  return digestOf([adopted, layout, kind, step, round, nodes, shuffles, sent, notes, boundaries, counters]);
}

/** Stored rows are known by their contents, so a task is not run again for an earlier one that gave the same. */
function identify(file: InputFile, contents: Map<string, string>): unknown {
  const { path, location, bytes, version, detail } = file;
  return [
    path,
    bytes,
    contents.get(location) ?? [location, version, detail, Array.from(unbatched([file]), changeTime)],
  ];
}

/** `cp -p` and the like can give other bytes the same size and modification time, but nothing can set this one. */
function changeTime({ location }: InputFile): number | undefined {
  try {
    return isAbsolute(location) ? statSync(location).ctimeMs : undefined;
  } catch {
    // Only the workers need to see the inputs.
    return undefined;
  }
}

function digestOf(parts: unknown): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32);
}
