// Notes on each write the types that its columns had in their sources. It changes no row: a value that no longer fits
// its type is refused by the writer.
import { decodeReading } from '../../../lib/formats/reading.js';
import type { ColumnTypes, TypeSpec } from '../../../lib/job/column-types.js';
import type { Aggregate, Named, Selector } from '../../operators.js';
import { is, type LogicalNode, type LogicalPlan, perNode, rewrite } from '../logical-plan.js';
import { addsRightFields, joinedName } from '../shapes.js';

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
      const { types, columns } = decodeReading(operation.reading);
      const all: ColumnTypes = { ...found?.columns, ...types };
      return known(
        Object.entries(all).filter(([name]) => columns?.includes(name) !== false || Object.hasOwn(types ?? {}, name)),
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
    case 'union':
      return known([...given].filter(([name, type]) => inputs.every((types) => agree(types.get(name), type))));
    case 'aggregate':
      return known([
        ...operation.keys.map(([name, by]) => [name, typeOf(by, given)] as const),
        ...operation.aggregates.map(([name, aggregate]) => [name, aggregated(aggregate, given)] as const),
      ]);
    case 'join': {
      if (!addsRightFields(operation)) return given;
      const right = known([...inputs[1]].map(([name, type]) => [joinedName(operation, name), type]));
      const isSound = (name: string): boolean =>
        !operation.shared.includes(name) ||
        (operation.how === 'full' ? agree(given.get(name), right.get(name)) : given.has(name));
      return known([...given, ...[...right].filter(([name]) => !given.has(name))].filter(([name]) => isSound(name)));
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

function agree(a: TypeSpec | undefined, b: TypeSpec | undefined): boolean {
  const [first, second] = [a, b].map((type) => JSON.stringify(type ?? null).replaceAll('!"', '"'));
  return first === second;
}

function known(types: Named<TypeSpec | undefined>): Types {
  return new Map(types.filter((entry): entry is [string, TypeSpec] => entry[1] !== undefined));
}
