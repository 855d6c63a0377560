// Notes on each write the types that its columns had in their sources. It changes no row: a value that no longer fits
// its type is refused by the writer.
import { decodeReading } from '../../../lib/formats/reading.js';
import { type ColumnTypes, commonType, type TypeSpec } from '../../../lib/job/column-types.js';
import type { Aggregate, Named, Selector } from '../../operators.js';
import { is, type LogicalNode, type LogicalPlan, perNode, rewrite } from '../logical-plan.js';
import { addsRightFields, joinedName, knownFields } from '../shapes.js';

type Types = ReadonlyMap<string, TypeSpec>;

export function carryTypes(plan: LogicalPlan): LogicalPlan {
  return rewrite(plan, (node) => (is(node, 'write') ? { ...node, hints: Object.fromEntries(typesOf(node)) } : node));
}

const typesOf: (node: LogicalNode) => Types = perNode((node) => {
  const { operation, found } = node;
  const inputs = node.inputs.map(typesOf);
  const [given = new Map<string, TypeSpec>()] = inputs;
  switch (operation.kind) {
    case 'read': {
      const { format, types, columns } = decodeReading(operation.reading);
      const all: ColumnTypes = { ...found?.columns, ...types };
      const isChosen = format === 'parquet' && columns !== undefined;
      return known(
        isChosen
          ? columns.map((name) => [name, Object.hasOwn(all, name) ? all[name] : undefined])
          : Object.entries(all),
      );
    }
    case 'map':
    case 'mapAsync':
    case 'flatMap':
    case 'mapGroups':
      return new Map();
    case 'extend':
      return known([...given].filter(([name]) => !operation.fields.some(([field]) => field === name)));
    case 'rename': {
      const names = new Map(operation.names);
      const taken = new Set(names.values());
      return known(
        [...given].map(([name, type]) => [
          names.get(name) ?? name,
          taken.has(name) && !names.has(name) ? undefined : type,
        ]),
      );
    }
    case 'select':
      return known(operation.fields.map((name) => [name, given.get(name)]));
    case 'union': {
      const names = new Set(inputs.flatMap((types) => [...types.keys()]));
      const typesNamed = (name: string): (TypeSpec | undefined)[] =>
        node.inputs.filter((input) => !lacks(input, name)).map((input) => typesOf(input).get(name));
      return known([...names].map((name) => [name, typesNamed(name).reduce(commonType)]));
    }
    case 'aggregate':
      return known([
        ...operation.keys.map(([name, by]) => [name, typeOf(by, given)] as const),
        ...operation.aggregates.map(([name, aggregate]) => [name, aggregated(aggregate, given)] as const),
      ]);
    case 'join': {
      if (!addsRightFields(operation)) return given;
      const right = known([...inputs[1]].map(([name, type]) => [joinedName(operation, name), type]));
      const joined = (name: string): TypeSpec | undefined => {
        if (!operation.shared.includes(name)) return given.get(name) ?? right.get(name);
        return operation.how === 'full' ? commonType(given.get(name), right.get(name)) : given.get(name);
      };
      return known([...given.keys(), ...right.keys()].map((name) => [name, joined(name)]));
    }
    default:
      return given;
  }
});

function aggregated({ kind, of }: Aggregate, given: Types): TypeSpec | undefined {
  const type = typeOf(of, given);
  if (kind === 'count' || kind === 'countDistinct') return 'int64';
  if (kind === 'mean' || kind === 'quantile') return 'number';
  if (kind === 'list') return type && [type];
  if (kind !== 'sum') return type;
  const name = typeof type === 'string' ? type.replace('!', '') : undefined;
  if (name === 'int32' || name === 'int64') return 'int64';
  return name === 'bigint' ? name : undefined;
}

function typeOf(by: Selector | undefined, given: Types): TypeSpec | undefined {
  return typeof by === 'string' ? given.get(by) : undefined;
}

/** Whether the node's rows are known to be without this field. */
function lacks(node: LogicalNode, name: string): boolean {
  if (typesOf(node).has(name)) return false;
  if (is(node, 'filter')) return lacks(node.inputs[0], name);
  return node.found?.columns !== undefined || knownFields(node)?.includes(name) === false;
}

function known(types: Named<TypeSpec | undefined>): Types {
  return new Map(types.filter((entry): entry is [string, TypeSpec] => entry[1] !== undefined));
}
