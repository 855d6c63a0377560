// A sort with a limit becomes `top`, for which each task keeps only its best rows. The result is the same because both
// break ties by input order, and no row outside its own task's first n can be among the first n of all.
import { consumersIn, is, type LogicalPlan, rewrite } from '../logical-plan.js';

export function topForSortedLimit(plan: LogicalPlan): LogicalPlan {
  const consumers = consumersIn(plan);
  return rewrite(plan, (node, old) => {
    const [sort] = node.inputs;
    if (!is(node, 'limit') || !is(sort, 'sortBy') || consumers.get(old.inputs[0])!.length > 1) return node;
    const top = { kind: 'top', keys: [], count: node.operation.count, orders: sort.operation.orders } as const;
    return { ...sort, name: 'sortBy and limit', operation: top };
  });
}
