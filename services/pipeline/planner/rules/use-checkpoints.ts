// Reads each checkpoint that the cache has, in place of all that led to it. Here the user has asked for the kept rows,
// whatever the code would now give.
import { type FoundInput, is, type LogicalPlan, rewrite } from '../logical-plan.js';

export interface FoundCheckpoint {
  key: string;
  /** Its files, if the cache has them. */
  kept?: FoundInput;
}

/** `checkpoints` is by the operator's id. One that it lacks is not kept, as in a run with no cache. */
export function useCheckpoints(plan: LogicalPlan, checkpoints: ReadonlyMap<number, FoundCheckpoint>): LogicalPlan {
  return rewrite(plan, (node) => {
    if (!is(node, 'checkpoint')) return node;
    const { key, kept } = checkpoints.get(node.id) ?? {};
    const name = `checkpoint "${node.operation.name}"`;
    return kept
      ? { ...node, name, operation: { kind: 'restore' }, inputs: [], found: kept, replaces: node }
      : { ...node, name, key };
  });
}
