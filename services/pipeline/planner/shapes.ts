// Which fields a node's rows have, where the plan alone says so.
import type { Need } from '../../lib/analysis/needs.js';
import type { CodeRef, Join } from '../operators.js';
import type { Layout } from '../steps.js';
import { type LogicalNode, perNode } from './logical-plan.js';

/** In order, all the fields that the rows may have. Undefined if they may have any. */
export const knownFields: (node: LogicalNode) => readonly string[] | undefined = perNode((node) => {
  const { operation } = node;
  if (operation.kind === 'select') return operation.fields;
  if (operation.kind === 'aggregate') return [...operation.keys, ...operation.aggregates].map(([name]) => name);
  const inputs = node.inputs.map(knownFields);
  const [given] = inputs;
  if (given === undefined || codesIn(operation).some(({ use }) => use?.changesRow)) return undefined;
  switch (operation.kind) {
    case 'map':
    case 'mapAsync':
    case 'flatMap':
    case 'mapGroups':
      return undefined;
    case 'extend':
      return [...new Set([...given, ...operation.fields.map(([name]) => name)])];
    case 'rename': {
      const names = new Map(operation.names);
      const taken = new Set(names.values());
      return given.flatMap((field) => names.get(field) ?? (taken.has(field) ? [] : field));
    }
    case 'union':
      return inputs.every((fields) => JSON.stringify(fields) === JSON.stringify(given)) ? given : undefined;
    case 'join':
      if (!addsRightFields(operation)) return given;
      return inputs[1] && [...new Set([...given, ...inputs[1].map((field) => joinedName(operation, field))])];
    default:
      return given;
  }
});

/** The fields of a node's rows that must be kept to meet a need. */
export function layoutOf(node: LogicalNode, { fields }: Need = node.need!): Layout {
  const known = knownFields(node);
  if (fields === 'all') return known ?? 'all';
  return known?.filter((field) => Object.hasOwn(fields, field)) ?? Object.keys(fields);
}

export function addsRightFields({ how }: Pick<Join, 'how'>): boolean {
  return how !== 'semi' && how !== 'anti';
}

/** What a field of the right side is called in a joined row. */
export function joinedName({ shared, prefix }: Pick<Join, 'shared' | 'prefix'>, field: string): string {
  return shared.includes(field) ? field : prefix + field;
}

/** The fields of the right side that may have this name in a joined row. */
export function rightNames({ shared, prefix }: Pick<Join, 'shared' | 'prefix'>, name: string): string[] {
  const candidates = new Set([name, name.slice(prefix.length)]);
  return [...candidates].filter((field) => joinedName({ shared, prefix }, field) === name);
}

/** The functions of an operation. */
export function codesIn(part: unknown): CodeRef[] {
  if (typeof part !== 'object' || part === null) return [];
  return typeof (part as Partial<CodeRef>).index === 'number'
    ? [part as CodeRef]
    : Object.values(part).flatMap(codesIn);
}
