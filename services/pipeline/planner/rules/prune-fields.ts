// Notes on each node what is needed of its rows. The result is the same because a field is left out only if no
// function on any branch can reach it, and a function that cannot be followed needs them all.
import { mergeNeeds, type Need } from '../../../lib/analysis/needs.js';
import { inputNeeds } from '../input-needs.js';
import { type LogicalNode, type LogicalPlan, nodesOf, rewrite } from '../logical-plan.js';

export function pruneFields(plan: LogicalPlan): LogicalPlan {
  const asked = new Map(nodesOf(plan).map((node): [LogicalNode, Need[]] => [node, []]));
  for (const node of [...asked.keys()].reverse()) {
    const needs = inputNeeds(node, mergeNeeds(...asked.get(node)!));
    for (const [place, input] of node.inputs.entries()) asked.get(input)!.unshift(needs[place]);
  }
  return rewrite(plan, (node, old) => ({ ...node, need: mergeNeeds(...asked.get(old)!) }));
}
