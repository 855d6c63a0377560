// The numbers in brackets are those of the fields of Statistics in the format's parquet.thrift.
import { isUtf8 } from 'node:buffer';
import { types } from 'node:util';
import type { ColumnType } from '../../job/column-types.js';
import { BadRecord } from '../format.js';
import type { Condition } from '../where.js';
import type { OpenField } from './fields.js';
import { typeOf } from './file-columns.js';
import { chunkOf, type Footer, type RowGroup } from './footer.js';
import { ZONE_HISTORY_START_MS } from './legacy-calendar.js';
import { Stored } from './plain.js';
import type { Leaf } from './schema.js';

const ORDERED_ALIKE = [
  ['int32', 'int64', 'bigint', 'number', 'decimal'],
  ['date', 'timestamp'],
  ['boolean'],
  ['float32'],
  ['string'],
];

/** False only if the footer shows that no row of the group meets the condition. */
export function groupMayHold(footer: Footer, group: RowGroup, field: OpenField, condition: Condition): boolean {
  if (field.shape.kind !== 'leaf' || !keepsOrder(typeOf(field.shape), field.type)) return true;
  const { leaf, decode } = field.columns[0].plan;
  const { statistics = [] } = chunkOf(footer, group, leaf.index);
  // The option `nulls` can make a null of text.
  if (condition.wantsNull) return statistics[3] !== 0 || field.type?.kind === 'string';
  if (statistics[3] === group.rows) return false;
  const { 1: oldMax, 2: oldMin, 5: max, 6: min } = statistics as (Buffer | undefined)[];
  const bounds = min && max ? [min, max] : hasSignedOrder(leaf) ? [oldMin, oldMax] : [];
  if (bounds.length === 0 || !bounds.every((bytes) => isBound(bytes, leaf))) return true;
  try {
    const [low, high] = bounds.map((bytes) => decode(new Stored(bytes, 1, bytes.length)).make(0));
    // Moving old times to today's calendar does not quite keep their order.
    return (types.isDate(low) && low.getTime() < ZONE_HISTORY_START_MS) || condition.mayHold(low, high);
  } catch (error) {
    if (error instanceof BadRecord) return true;
    throw error;
  }
}

/** Whether the values that rows get compare as the stored ones do, and are null where those are. */
function keepsOrder(own: ColumnType, wanted: ColumnType | undefined): boolean {
  if (own.kind === 'json' || wanted === undefined) return own.kind !== 'json';
  const kinds = [own.kind, wanted.kind];
  return ORDERED_ALIKE.some((family) => kinds.every((kind) => family.includes(kind)));
}

/** The old fields were filled by comparing signed values, whatever the type meant. */
function hasSignedOrder({ physical, annotation }: Leaf): boolean {
  return physical !== 'binary' && physical !== 'fixed' && annotation.kind !== 'unsigned';
}

function isBound(bytes: Buffer | undefined, { physical, annotation: { kind }, width }: Leaf): bytes is Buffer {
  if (bytes === undefined || physical === 'int96' || (width > 0 && bytes.length !== width)) return false;
  // A writer may cut a long text in the middle of a character.
  if (kind === 'string') return isUtf8(bytes);
  return (physical !== 'binary' && physical !== 'fixed') || kind === 'decimal' || kind === 'uuid' || kind === 'float16';
}
