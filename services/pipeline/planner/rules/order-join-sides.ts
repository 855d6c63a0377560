// Guesses which side of each join is the smaller, to be computed and measured first. The result has the same rows
// whatever is guessed: whether a side is broadcast is decided later, from its real size.
import type { Settings } from '../../../lib/job/spec.js';
import { is, type LogicalNode, type LogicalPlan, perNode, rewrite } from '../logical-plan.js';

const FILTER_KEEPS = 0.2;
const GROUPING_KEEPS = 0.1;
const BYTES_PER_ROW = 100;
/** Nothing says how much a `source` holds, so each split is taken for a large one. */
const BYTES_PER_SPLIT = 2 ** 26;

interface Guess {
  bytes: number;
  /** The share of its sources' rows that are left. */
  kept: number;
}

export function orderJoinSides(plan: LogicalPlan, { incremental }: Settings): LogicalPlan {
  return rewrite(plan, (node) => {
    if (!is(node, 'join')) return node;
    // A guess from sizes could turn over with one new file, and that would move every task.
    if (incremental) return { ...node, first: { side: 'right', otherMayShrink: true } };
    const [left, right] = node.inputs.map(guess);
    const side = left.bytes < right.bytes ? 'left' : 'right';
    return { ...node, first: { side, otherMayShrink: (side === 'left' ? right : left).kept < 1 } };
  });
}

const guess: (node: LogicalNode) => Guess = perNode((node) => {
  const { operation, found } = node;
  const inputs = node.inputs.map(guess);
  const [given, other] = inputs;
  const share = (part: number, { bytes, kept } = given): Guess => ({ bytes: bytes * part, kept: kept * part });
  const atMost = (rows: number): Guess => share(Math.min(1, (rows * BYTES_PER_ROW) / Math.max(1, given.bytes)));
  switch (operation.kind) {
    case 'from':
      return { bytes: 0, kept: 1 };
    case 'source':
      return { bytes: found!.bytes * BYTES_PER_SPLIT, kept: 1 };
    case 'restore':
      // The order of a join's rows must not depend on whether the cache had the checkpoint.
      return guess(node.replaces!);
    case 'read':
      return share('where' in JSON.parse(operation.reading) ? FILTER_KEEPS : 1, {
        bytes: found!.bytes,
        kept: 1,
      });
    case 'filter':
    case 'flatMap':
      return share(FILTER_KEEPS);
    case 'sample':
      return share(operation.fraction);
    case 'limit':
      return atMost(operation.count);
    case 'aggregate':
    case 'top':
      return operation.keys.length > 0 ? share(GROUPING_KEEPS) : atMost('count' in operation ? operation.count : 1);
    case 'distinct':
    case 'mapGroups':
      return share(GROUPING_KEEPS);
    case 'union':
      return {
        bytes: inputs.reduce((sum, { bytes }) => sum + bytes, 0),
        kept: Math.min(...inputs.map(({ kept }) => kept)),
      };
    case 'join':
      if (operation.how === 'semi' || operation.how === 'anti') return share(Math.max(other.kept, FILTER_KEEPS));
      if (operation.how !== 'inner') return given.bytes > other.bytes ? given : other;
      // Most joins look up one row of the smaller side for each row of the larger.
      return given.bytes > other.bytes ? share(other.kept) : share(given.kept, other);
    default:
      return given;
  }
});
