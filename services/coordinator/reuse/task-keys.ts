// Under --incremental, a task's key is a digest of all that can change its result, and of nothing else: not the job,
// the attempt, the task's index or how many tasks there are.
import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { unbatched } from '../../lib/job/file-batch.js';
import { releaseVersion } from '../../lib/job/package-files.js';
import type { InputFile, JobSpec } from '../../lib/job/spec.js';
import { readingsOf, reportsOf } from '../../plan/pass.js';
import { hasEffects } from '../../plan/plan.js';
import { resultSettings } from '../resume/spec-change.js';
import { planOfStage } from '../stage-plans.js';
import { writerStage } from '../scheduler/queries.js';
import type { Stage, Task } from '../scheduler/state.js';

/** Raise it when the same task would write other bytes: a change to segments, step files, codecs or planning. */
const FORMATS_VERSION = 1;

const stageKeys = new WeakMap<Stage, { key: string; contents: Map<string, string> }>();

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

/** Undefined for a task that must always run. */
export function taskKey({ stage, index }: Task): string | undefined {
  const { job, plan } = stage.pass;
  if (!(job.spec.plugin ?? job.adopted) || plan.conform || hasEffects(job.plan, plan.nodes)) return undefined;
  const { key, contents } = stageKeyOf(stage);
  if (stage.kind === 'reduce') {
    const read = readingsOf(plan, index).map(({ pass, node, firstPartition, partitions, reads }) => {
      const writers = writerStage(job.passes[pass]).tasks.filter((writer) => reads(writer.index));
      return [node, firstPartition, partitions, writers.map(({ result }) => result!.digest)];
    });
    return digestOf([key, read]);
  }
  const splits = stage.kind === 'map' ? plan.maps[index] : plan.sample!;
  // Nothing says whether a source's split would give the same rows again.
  if (splits.some(({ location, version }) => version === '' && !contents.has(location))) return undefined;
  return digestOf([key, splits.map((split) => [identify(split, contents), split.source, split.start, split.end])]);
}

function stageKeyOf(stage: Stage): { key: string; contents: Map<string, string> } {
  if (!stageKeys.has(stage)) {
    const { job } = stage.pass;
    const stored = reportsOf(job.passes).flatMap(({ outputs }) => outputs);
    const contents = new Map(stored.map(({ staged, checksum }) => [`${job.staging}/${staged}`, checksum]));
    const { step, round, reducers, nodes, shuffles, broadcasts, notes, now, boundaries, counters } = planOfStage(stage);
    const sent = Object.entries(broadcasts).map(([node, files]) => [
      node,
      files.map((file) => identify(file, contents)),
    ]);
    const parts = [stage.kind, step, round, reducers, nodes, shuffles, sent, notes, now, boundaries, counters];
    stageKeys.set(stage, { key: digestOf([job.adopted, job.spec.shape?.graph, ...parts]), contents });
  }
  return stageKeys.get(stage)!;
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
