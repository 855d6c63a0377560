// Moves a limit before the operators that give one row for each row, so that they run, and pay, only for the rows that
// are kept. The result is the same unless a row may be skipped as bad, when one for one no longer holds.
import type { Settings } from '../../../lib/job/spec.js';
import { consumersIn, is, type LogicalNode, type LogicalPlan, rewrite } from '../logical-plan.js';

export function limitEarly(plan: LogicalPlan, { maxBadRecords }: Settings): LogicalPlan {
  if (maxBadRecords > 0) return plan;
  const consumers = consumersIn(plan);
  const shared = new Set([...consumers].flatMap(([{ id }, takers]) => (takers.length > 1 ? [id] : [])));
  const sink = (limit: LogicalNode): LogicalNode => {
    const [before] = limit.inputs;
    if (shared.has(before.id) || !is(before, 'map', 'mapAsync', 'extend', 'rename', 'select')) return limit;
    return { ...before, inputs: [sink({ ...limit, inputs: before.inputs })] };
  };
  return rewrite(plan, (node) => (is(node, 'limit') ? sink(node) : node));
}
