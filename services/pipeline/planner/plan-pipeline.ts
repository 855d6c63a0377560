// From a pipeline's description to its job's graph. It does no I/O, and runs no code of the plugin's.
import { MillraceError } from '../../lib/job/failure.js';
import { LIMITS } from '../../lib/job/limits.js';
import type { JobShape, Settings } from '../../lib/job/spec.js';
import { suggest } from '../../lib/job/suggest.js';
import { formatCount } from '../../lib/job/units.js';
import type { Description } from '../operators.js';
import type { PipelineNotes } from '../steps.js';
import { type FoundInput, is, type LogicalNode, type LogicalPlan, logicalPlanOf, nodesOf } from './logical-plan.js';
import { lower } from './lower.js';
import { carryTypes } from './rules/carry-types.js';
import { limitEarly } from './rules/limit-early.js';
import { orderJoinSides } from './rules/order-join-sides.js';
import { pruneFields } from './rules/prune-fields.js';
import { pushFilters } from './rules/push-filters.js';
import { separateScans } from './rules/separate-scans.js';
import { topForSortedLimit } from './rules/top-for-sorted-limit.js';
import { type FoundCheckpoint, useCheckpoints } from './rules/use-checkpoints.js';

const RULES: readonly ((plan: LogicalPlan, settings: Settings) => LogicalPlan)[] = [
  limitEarly,
  topForSortedLimit,
  orderJoinSides,
  separateScans,
  pushFilters,
  pruneFields,
];

/** What planning found outside the plugin, by the ids of the operators. */
export interface Findings {
  inputs: ReadonlyMap<number, FoundInput>;
  checkpoints: ReadonlyMap<number, FoundCheckpoint>;
}

export function planPipeline(
  description: Description,
  { inputs, checkpoints }: Findings,
  settings: Settings,
): JobShape {
  // Types come first, as a kept checkpoint hides the sources that they come from.
  const asked = useCheckpoints(carryTypes(askedPlan(description, settings, inputs)), checkpoints);
  const { graph, nodes } = lower(
    RULES.reduce((plan, rule) => rule(plan, settings), asked),
    settings,
  );
  if (nodes.length > LIMITS.nodes) {
    throw new MillraceError('refused', `the pipeline has more than ${formatCount(LIMITS.nodes)} steps`, {
      hint: 'Read many files with one source, in place of a union of sources, or divide the job in two.',
    });
  }
  const names = graph.nodes.flatMap(({ reads }) => reads.flatMap((edge) => (edge.kind === 'input' ? edge.input : [])));
  const { fingerprint, now, usesNow } = description;
  const notes: PipelineNotes = { fingerprint, nodes };
  return { inputs: [...new Set(names)], steps: [], graph, notes, now, usesNow };
}

/** The plan with the outputs that this run wants, which are not always those of the code. */
export function askedPlan(
  description: Description,
  { until, sampleRecords, values }: Settings,
  inputs: Findings['inputs'] = new Map(),
): LogicalPlan {
  let plan = logicalPlanOf(description, inputs);
  const checkpoints = checkpointsByName(plan);
  if (until !== undefined) {
    const node = checkpoints.get(until) ?? refuseUntil(until, [...checkpoints.keys()]);
    plan = [{ folder: '', node: asJsonl({ ...node, id: description.operators.length, inputs: [node] }) }];
  }
  if (values && plan.length > 1)
    throw new MillraceError('refused', 'the rows of one dataset can be given, and this has several outputs');
  return plan.map(({ folder, node }) => {
    if (values) return { folder: '', node: { ...asJsonl(node), name: 'rows', asValues: true } };
    return { folder, node: sampleRecords !== undefined && is(node, 'write.to') ? asJsonl(node) : node };
  });
}

function asJsonl(node: LogicalNode): LogicalNode {
  const operation = { kind: 'write', options: { format: 'jsonl' }, partitionBy: [], oneFile: false } as const;
  return { ...node, name: 'write.jsonl', operation };
}

function checkpointsByName(plan: LogicalPlan): Map<string, LogicalNode> {
  const byName = new Map<string, LogicalNode>();
  for (const node of nodesOf(plan)) {
    if (!is(node, 'checkpoint')) continue;
    const { name } = node.operation;
    const other = byName.get(name);
    if (other)
      throw new MillraceError('refused', `the checkpoints at ${other.at} and ${node.at} are both named "${name}"`);
    byName.set(name, node);
  }
  return byName;
}

function refuseUntil(until: string, names: readonly string[]): never {
  const hint = names.length > 0 ? suggest(until, names) : `Put .checkpoint('${until}') where it should stop.`;
  throw new MillraceError('refused', `the pipeline has no checkpoint named "${until}"`, { hint });
}
