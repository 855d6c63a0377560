// The numbers in brackets are those of the fields of Statistics in the format's parquet.thrift.
import { isUtf8 } from 'node:buffer';
import { types } from 'node:util';
import type { Condition } from '../where.js';
import type { OpenField } from './fields.js';
import { chunkOf, type Footer, type RowGroup } from './footer.js';
import { ZONE_HISTORY_START_MS } from './legacy-calendar.js';
import { Stored } from './plain.js';
import type { Leaf } from './schema.js';

/** False only if the footer shows that no row of the group meets the condition. */
export function groupMayHold(footer: Footer, group: RowGroup, field: OpenField, condition: Condition): boolean {
  // A value that had to be converted need not lie in the stored order.
  if (field.direct === undefined) return true;
  const { leaf, decode } = field.direct.plan;
  const { statistics = [] } = chunkOf(footer, group, leaf.index);
  if (condition.wantsNull) return statistics[3] !== 0 || leaf.annotation.kind === 'json';
  if (statistics[3] === group.rows) return false;
  const { 1: oldMax, 2: oldMin, 5: max, 6: min } = statistics as (Buffer | undefined)[];
  const bounds = min && max ? [min, max] : hasSignedOrder(leaf) ? [oldMin, oldMax] : [];
  if (bounds.length === 0 || !bounds.every((bytes) => isBound(bytes, leaf))) return true;
  if (field.type?.kind === 'string' && leaf.annotation.kind !== 'string') return true;
  const [low, high] = bounds.map((bytes) => decode(new Stored(bytes, 1, bytes.length)).make(0));
  // Moving old times to today's calendar does not quite keep their order.
  return (types.isDate(low) && !(low.getTime() >= ZONE_HISTORY_START_MS)) || condition.mayHold(low, high);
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
