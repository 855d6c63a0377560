// Notes on each write the types that its columns had in their sources. It changes no row: a value that no longer fits
// its type is refused by the writer.
import { decodeReading } from '../../../lib/formats/reading.js';
import { commonType, type TypeSpec } from '../../../lib/job/column-types.js';
import type { Aggregate, Selector } from '../../operators.js';
import { is, type LogicalNode, type LogicalPlan, perNode, rewrite } from '../logical-plan.js';
import { addsRightFields, codesIn, joinedName, knownFields } from '../shapes.js';

/** The fields that the rows are known to have, in order. Null stands for a type that is not known. */
type Types = ReadonlyMap<string, TypeSpec | null>;

export function carryTypes(plan: LogicalPlan): LogicalPlan {
  return rewrite(plan, (node) => (is(node, 'write') ? { ...node, hints: [...typesOf(node)] } : node));
}

const typesOf: (node: LogicalNode) => Types = perNode((node) => {
  const { operation, found } = node;
  const inputs = node.inputs.map(typesOf);
  const mayChange = codesIn(operation).some(({ use }) => use?.changesRow);
  const given: Types = mayChange ? withOpenText(inputs[0]) : (inputs[0] ?? new Map());
  switch (operation.kind) {
    case 'read': {
      const { format, types = {}, columns } = decodeReading(operation.reading);
      const all = new Map([...(found?.columns ?? []), ...Object.entries(types)]);
      return format === 'parquet' && columns !== undefined ? chosen(columns, all) : all;
    }
    case 'map':
    case 'mapAsync':
    case 'flatMap':
    case 'mapGroups':
      return new Map();
    case 'extend':
      return new Map([...given, ...operation.fields.map(([name]) => [name, null] as const)]);
    case 'rename': {
      const names = new Map(operation.names);
      const taken = new Set(names.values());
      const kept = [...given].filter(([name]) => names.has(name) || !taken.has(name));
      return new Map(kept.map(([name, type]) => [names.get(name) ?? name, type]));
    }
    case 'select':
      return chosen(operation.fields, given);
    case 'union': {
      const typesNamed = (name: string): (TypeSpec | null)[] =>
        node.inputs.filter((input) => !lacks(input, name)).map((input) => typeOf(name, typesOf(input)));
      const names = inputs.flatMap((types) => [...types.keys()]);
      return new Map(names.map((name) => [name, typesNamed(name).reduce(commonType)]));
    }
    case 'aggregate':
      return new Map([
        ...operation.keys.map(([name, by]) => [name, typeOf(by, given)] as const),
        ...operation.aggregates.map(([name, aggregate]) => [name, aggregated(aggregate, given)] as const),
      ]);
    case 'join': {
      if (!addsRightFields(operation)) return given;
      const right = new Map([...inputs[1]].map(([name, type]) => [joinedName(operation, name), type]));
      const joined = (name: string): TypeSpec | null => {
        const [ours, theirs] = [typeOf(name, given), typeOf(name, right)];
        if (!operation.shared.includes(name)) return ours ?? theirs;
        return operation.how === 'full' ? commonType(ours, theirs) : ours;
      };
      return new Map([...given.keys(), ...right.keys()].map((name) => [name, joined(name)]));
    }
    default:
      return given;
  }
});

function aggregated({ kind, of }: Aggregate, given: Types): TypeSpec | null {
  const type = typeOf(of, given);
  if (kind === 'count' || kind === 'countDistinct') return 'int64';
  if (kind === 'mean' || kind === 'quantile') return 'number';
  if (kind === 'list') return type && [type];
  if (kind !== 'sum') return type;
  const name = typeof type === 'string' ? type.replace('!', '') : undefined;
  if (name === 'int32' || name === 'int64') return 'int64';
  return name === 'bigint' ? name : null;
}

function typeOf(by: Selector | undefined, given: Types): TypeSpec | null {
  return typeof by === 'string' ? (given.get(by) ?? null) : null;
}

/** Whether the node's rows are known to be without this field. */
function lacks(node: LogicalNode, name: string): boolean {
  if (typesOf(node).has(name)) return false;
  if (is(node, 'filter')) return lacks(node.inputs[0], name);
  return node.found?.columns !== undefined || knownFields(node)?.includes(name) === false;
}

/** A function may parse a CSV cell in place. Text that stays text gets its type from its values. */
function withOpenText(types: Types = new Map()): Types {
  return new Map([...types].map(([name, type]) => [name, type === 'string' ? null : type]));
}

function chosen(names: readonly string[], given: Types): Types {
  return new Map(names.map((name) => [name, typeOf(name, given)]));
}
