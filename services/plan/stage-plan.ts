import type { PassPlan, SpecVersion } from '../lib/job/spec.js';
import { reportsOf, writerKind, type PassRecord, type PassTasks, type TaskKind } from './pass.js';
import type { Plan } from './plan.js';
import { Progress } from './progress.js';
import { sumCounters } from './results.js';

/** What all tasks of one kind in a pass are told. `boundaries` are what its sample task chose. */
export function stagePlanOf(
  plan: Plan,
  passes: readonly PassRecord[],
  { step, round, plan: tasks }: PassRecord,
  kind: TaskKind,
  boundaries: string[] = [],
): PassPlan {
  const { spec, shape, staging } = plan;
  const progress = new Progress(plan, passes);
  const broadcasts = tasks.nodes
    .flatMap((node) => plan.nodes[node].reads)
    .flatMap((edge) => (edge.kind === 'broadcast' && progress.writerOf(edge.from) ? [edge.from] : []));
  return {
    version: planVersionOf(plan, tasks),
    plugin: spec.plugin,
    files: spec.files,
    params: spec.params,
    settings: spec.settings,
    layout: spec.output.layout,
    staging,
    step,
    round,
    maps: tasks.maps.length,
    reducers: tasks.reducers,
    nodes: tasks.nodes,
    shuffles: kind === 'sample' || kind === writerKind(tasks) ? tasks.shuffles : [],
    broadcasts: Object.fromEntries(broadcasts.map((node) => [node, progress.rowsOf(node)])),
    conform: tasks.conform,
    notes: shape.notes,
    now: shape.now,
    boundaries,
    // A pipeline's stages run side by side, so what one saw of another's counters would depend on timing.
    counters: shape.graph ? {} : visibleCounters(passes, step, round),
  };
}

/** What a worker must be able to read. */
export function planVersionOf({ spec }: Plan, { conform }: PassTasks): SpecVersion {
  return conform ? 2 : spec.version;
}

/** Where both have a name, the round before hides earlier steps. */
function visibleCounters(passes: readonly PassRecord[], step: number, round: number): Record<string, number> {
  const reports = reportsOf(passes);
  const roundBefore = reports.find((report) => report.step === step && report.round === round - 1);
  return { ...sumCounters(reports.filter((report) => report.step < step)), ...roundBefore?.counters };
}
