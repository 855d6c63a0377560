// What each operator needs of its inputs' rows, given what is needed of its own.
import { changesAnything, mergeNeeds, type Need, needBefore, NOTHING } from '../../lib/analysis/needs.js';
import { reading, readingAll, withoutFields } from '../../lib/analysis/needs.js';
import { type Aggregate, type CodeRef, hasNoEffect, type Join, type Named, type Selector } from '../operators.js';
import type { Side } from '../steps.js';
import type { LogicalNode } from './logical-plan.js';
import { addsRightFields, rightNames } from './shapes.js';

const WHOLE = readingAll('a function returns the row');
const WHOLE_AND_CHANGED: Need = { ...WHOLE, changesRow: true, changes: 'all' };

export function inputNeeds(node: LogicalNode, need = node.need!): Need[] {
  const { operation, name, at } = node;
  const located = (found: Need): Need =>
    found.reason ? { ...found, reason: `${found.reason} in ${name} at ${at}` } : found;
  const ofCode = (code: CodeRef, result: Need): Need => needBefore({ ...code.use!, ...located(code.use!) }, result);
  const ofSelectors = (selectors: readonly Selector[]): Need =>
    mergeNeeds(...selectors.map((by) => (typeof by === 'string' ? reading(by) : ofCode(by, located(WHOLE)))));
  const ofAggregate = ({ of, fold, where }: Aggregate): Need =>
    mergeNeeds(
      ofSelectors(of === undefined ? [] : [of]),
      ...where.map((keep) => ofCode(keep, NOTHING)),
      fold ? ofCode(fold.add, located(WHOLE_AND_CHANGED)) : NOTHING,
    );
  // What goes through a shuffle is a copy, so no later change can reach the original.
  const copied: Need = { ...need, changesRow: false, changes: [] };

  switch (operation.kind) {
    case 'map':
    case 'mapAsync':
      return [ofCode(operation.code, need)];
    case 'flatMap':
      return [ofCode(operation.code, located(changesAnything(need) ? WHOLE_AND_CHANGED : WHOLE))];
    case 'filter':
      return [mergeNeeds(ofCode(operation.code, NOTHING), need)];
    case 'extend': {
      const ofField = (field: string): Need => located(isChanged(need, field) ? WHOLE_AND_CHANGED : WHOLE);
      const rest = {
        ...withoutFields(
          need,
          operation.fields.map(([field]) => field),
        ),
        changesRow: false,
      };
      return [
        mergeNeeds(rest, ...neededFields(operation.fields, need).map(([field, code]) => ofCode(code, ofField(field)))),
      ];
    }
    case 'rename':
      return [throughNames(need, (field) => oldNames(operation.names, field))];
    case 'select': {
      const kept =
        need.fields === 'all' ? { ...need, fields: reading(...operation.fields).fields, reason: undefined } : need;
      return [throughNames(kept, (field) => (operation.fields.includes(field) ? [field] : []))];
    }
    case 'distinct':
      return [
        mergeNeeds(
          operation.keys.length > 0 ? ofSelectors(operation.keys) : located(readingAll('whole rows are compared')),
          copied,
        ),
      ];
    case 'sortBy':
      return [mergeNeeds(ofSelectors(operation.orders.map(({ by }) => by)), copied)];
    case 'top':
    case 'mapGroups': {
      const keys = ofSelectors([...operation.keys.map(([, by]) => by), ...operation.orders.map(({ by }) => by)]);
      return [mergeNeeds(keys, operation.kind === 'top' ? copied : located(readingAll('the rows go to a function')))];
    }
    case 'aggregate':
      return [
        mergeNeeds(
          ofSelectors(operation.keys.map(([, by]) => by)),
          ...operation.aggregates.map(([, one]) => ofAggregate(one)),
        ),
      ];
    case 'join':
      return (['left', 'right'] as const).map((side) =>
        mergeNeeds(ofSelectors(operation[side]), carriedBy(operation, side, need)),
      );
    case 'checkpoint':
      return [located(readingAll('the rows are kept'))];
    case 'write':
    case 'write.to':
      return [located(readingAll('the rows are written'))];
    default:
      return node.inputs.map(() => need);
  }
}

/** What the rows of a join need of one side, its keys apart. */
export function carriedBy(join: Join, side: Side, need: Need): Need {
  if (side === 'left') return addsRightFields(join) ? { ...need, changesRow: false } : need;
  if (!addsRightFields(join)) return NOTHING;
  // Only in a full join may the left have no key to give.
  const isLeftToLeft = (field: string): boolean => join.how !== 'full' && join.shared.includes(field);
  return throughNames(need, (name) => rightNames(join, name).filter((field) => !isLeftToLeft(field)));
}

/** A function whose field nobody reads is left out, unless it may do more than give that field. */
export function neededFields(fields: Named<CodeRef>, need: Need): Named<CodeRef> {
  const isRead = (field: string): boolean => need.fields === 'all' || Object.hasOwn(need.fields, field);
  return fields.filter(([field, code]) => isRead(field) || !hasNoEffect(code));
}

export function oldNames(names: Named<string>, field: string): string[] {
  const old = names.find(([, name]) => name === field)?.[0];
  if (old !== undefined) return [old];
  return names.some(([name]) => name === field) ? [] : [field];
}

function isChanged({ changes }: Need, field: string): boolean {
  return changes === 'all' || changes.includes(field);
}

/** For an operator that makes a new row, in which each field comes from the input's fields that `sources` names. */
function throughNames({ fields, reason, changes }: Need, sources: (field: string) => string[]): Need {
  const changed: Need = { ...NOTHING, changes: changes === 'all' ? changes : changes.flatMap(sources) };
  if (fields === 'all') return { ...changed, fields, reason };
  const read = Object.entries(fields).flatMap(([field, use]) =>
    sources(field).map((old) => ({ ...NOTHING, fields: { [old]: use } })),
  );
  return mergeNeeds(changed, ...read);
}
