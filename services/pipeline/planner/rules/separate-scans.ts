// A join's second side cannot start until its first is done, so the two cannot share a scan. This gives the second a
// scan of its own, which costs less than storing its rows. The result is the same because files are pinned, and no
// function is run twice.
import { consumersIn, is, type LogicalNode, type LogicalPlan, nodesUnder, rewrite } from '../logical-plan.js';

export function separateScans(plan: LogicalPlan): LogicalPlan {
  const consumers = consumersIn(plan);
  const shared = new Set([...consumers].flatMap(([{ id }, takers]) => (takers.length > 1 ? [id] : [])));
  return rewrite(plan, (join) => {
    if (!is(join, 'join')) return join;
    const firstPlace = join.first!.side === 'left' ? 0 : 1;
    const earlier = new Set(nodesUnder(join.inputs[firstPlace]));
    const apart = (node: LogicalNode): LogicalNode => {
      if (is(node, 'read')) return earlier.has(node) ? { ...node } : node;
      if (shared.has(node.id)) return node;
      return { ...node, inputs: node.inputs.map((input, place) => (isFusedInto(node, place) ? apart(input) : input)) };
    };
    return { ...join, inputs: join.inputs.map((input, place) => (place === firstPlace ? input : apart(input))) };
  });
}

/** Whether a node's rows may be made in the same tasks as those of this input. */
function isFusedInto(node: LogicalNode, place: number): boolean {
  if (is(node, 'join')) return place === (node.first!.side === 'left' ? 1 : 0);
  return is(node, 'map', 'flatMap', 'filter', 'mapAsync', 'extend', 'rename', 'select', 'sample', 'union');
}
