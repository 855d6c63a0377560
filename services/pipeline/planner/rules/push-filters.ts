// Lets a reader apply the filters that follow it. The result is the same because the filters still run, and the reader
// drops only rows that they would drop with no other effect, on the only branch that there is.
import { consumersIn, is, type LogicalNode, type LogicalPlan, rewrite } from '../logical-plan.js';
import { type CodeRef, hasNoEffect } from '../../operators.js';

export function pushFilters(plan: LogicalPlan): LogicalPlan {
  const consumers = consumersIn(plan);
  const filtersAfter = (node: LogicalNode): CodeRef[] => {
    const [next, ...others] = consumers.get(node)!;
    if (others.length > 0 || !is(next, 'filter')) return [];
    const { code } = next.operation;
    return [code, ...(hasNoEffect(code) ? filtersAfter(next) : [])];
  };
  return rewrite(plan, (node, old) => {
    if (!is(node, 'read')) return node;
    const filters = filtersAfter(old);
    const folderFilters = filters.filter((code) => hasNoEffect(code) && code.use!.fields !== 'all');
    // The rows that a reader drops are tallied as the first filter's.
    return { ...node, pushed: { filter: filters.at(0)?.use!.tests.length ? filters[0] : undefined, folderFilters } };
  });
}
