// The plan that the optimiser's rules rewrite.
import type { Need } from '../../lib/analysis/needs.js';
import type { ColumnHints } from '../../lib/job/column-types.js';
import type { CodeRef, Description, Operation } from '../operators.js';
import type { Side } from '../steps.js';

/** What was found of a source's files. */
export interface FoundInput {
  /** Its key in the spec's inputs. */
  name: string;
  bytes: number;
  /** Those that its files declare, if they were looked at. */
  columns?: ColumnHints;
  /** Of all its columns. They are found only to explain the plan. */
  names?: readonly string[];
}

export interface LogicalNode {
  /** Of the operator that it stands for. */
  id: number;
  name: string;
  at: string;
  /** `restore` reads a checkpoint from the cache. */
  operation: Operation | { kind: 'restore' };
  inputs: readonly LogicalNode[];
  /** Of a `read`, a `source` or a `restore`. */
  found?: FoundInput;
  /** Of a `restore`: the checkpoint, with all that led to it. */
  replaces?: LogicalNode;
  /** Of a checkpoint: what it is kept under. */
  key?: string;
  /** Of a write: the types that its columns had earlier. With `asValues`, it writes rows for `rows()` to read. */
  hints?: ColumnHints;
  asValues?: true;
  /** Of a join: the side that is computed and measured first, and whether the other may turn out small too. */
  first?: { side: Side; otherMayShrink: boolean };
  /** What the later operators ask of its rows. */
  need?: Need;
  /** Of a `read`: the filters that its reader may apply. */
  pushed?: { filter?: CodeRef; folderFilters: CodeRef[] };
}

export type NodeOf<Kind> = LogicalNode & { operation: LogicalNode['operation'] & { kind: Kind } };

export type LogicalPlan = readonly { folder: string; node: LogicalNode }[];

export function logicalPlanOf(
  { operators, outputs }: Description,
  found: ReadonlyMap<number, FoundInput>,
): LogicalPlan {
  const nodes: LogicalNode[] = [];
  for (const [id, { operation, inputs, at }] of operators.entries()) {
    const node = { id, name: nameOf(operation), at, operation, found: found.get(id) };
    nodes.push({ ...node, inputs: inputs.map((input) => nodes[input]) });
  }
  return outputs.map(({ folder, operator }) => ({ folder, node: nodes[operator] }));
}

function nameOf(operation: Operation): string {
  if (operation.kind === 'write') return `write.${operation.options.format}`;
  if (operation.kind === 'join' && operation.how !== 'inner') return `${operation.how} join`;
  if (operation.kind !== 'read') return operation.kind;
  const { format } = JSON.parse(operation.reading) as { format: string };
  return `read.${format === 'file' ? 'files' : format}`;
}

export function is<const Kind extends LogicalNode['operation']['kind']>(
  node: LogicalNode,
  ...kinds: Kind[]
): node is NodeOf<Kind> {
  return kinds.includes(node.operation.kind as Kind);
}

/** Each node after its inputs. */
export function nodesUnder(...last: readonly LogicalNode[]): LogicalNode[] {
  const seen = new Set<LogicalNode>();
  const visit = (node: LogicalNode): void => {
    if (seen.has(node)) return;
    node.inputs.forEach(visit);
    seen.add(node);
  };
  last.forEach(visit);
  return [...seen];
}

export function nodesOf(plan: LogicalPlan): LogicalNode[] {
  return nodesUnder(...plan.map(({ node }) => node));
}

/** For each node, those that take its rows, once for each time that they do. */
export function consumersIn(plan: LogicalPlan): Map<LogicalNode, LogicalNode[]> {
  const consumers = new Map(nodesOf(plan).map((node) => [node, [] as LogicalNode[]]));
  for (const node of consumers.keys()) for (const input of node.inputs) consumers.get(input)!.push(node);
  return consumers;
}

/** Replaces each node, inputs first. `change` gets the node with its new inputs, and the node as it was. */
export function rewrite(plan: LogicalPlan, change: (node: LogicalNode, old: LogicalNode) => LogicalNode): LogicalPlan {
  const changed = new Map<LogicalNode, LogicalNode>();
  for (const old of nodesOf(plan)) {
    changed.set(old, change({ ...old, inputs: old.inputs.map((input) => changed.get(input)!) }, old));
  }
  return plan.map(({ folder, node }) => ({ folder, node: changed.get(node)! }));
}

/** Remembers a function of a node, which on a plan with shared nodes would otherwise take exponential time. */
export function perNode<Value>(find: (node: LogicalNode) => Value): (node: LogicalNode) => Value {
  const known = new WeakMap<LogicalNode, Value>();
  return (node) => {
    if (!known.has(node)) known.set(node, find(node));
    return known.get(node) as Value;
  };
}
