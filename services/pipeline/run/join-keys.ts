// A join's keys: finding them, and dropping rows by them before they are stored or shuffled.
import { types } from 'node:util';
import type { FieldTest } from '../../lib/job/demand.js';
import { keyTypeTally } from '../../lib/job/join-tallies.js';
import type { RowStep } from '../steps.js';
import { KeyTable } from './key-table.js';
import { toKey } from './keys.js';
import type { Push, StepContext } from './step-context.js';

const FAMILIES = ['numbers', 'strings', 'booleans', 'dates', 'bytes', 'arrays or objects'];

/** The key is null if any part is, the part itself if there is one, and otherwise an array. A cross join's is 0. */
export function key({ side, keys, keepsNulls }: RowStep & { kind: 'key' }, task: StepContext, next: Push): Push {
  const seen = new Uint8Array(keys.length);
  task.onEnd(() => {
    for (const [part, bits] of seen.entries()) {
      for (const [bit, family] of FAMILIES.entries()) {
        if (bits & (1 << bit)) task.leavings.tallies[keyTypeTally({ join: task.operator.id, side, part, family })] = 1;
      }
    }
  });
  const normal = (value: unknown, part: number): unknown => {
    const found = typeof value === 'bigint' && BigInt(Number(value)) === value ? Number(value) : toKey(value);
    if (found !== null) seen[part] |= 1 << familyOf(found);
    return found;
  };
  const code = task.code();
  const parts = keys.map((_, part) => `part${part}`);
  const finding = keys.map(
    (by, part) => `part${part} = ${code.select(by)};
      if (typeof part${part} === 'number') seen[${part}] |= 1; else part${part} = normal(part${part}, ${part});`,
  );
  const push = code.compile<Push>(
    `(row) => {
      meter.rows++;
      ${parts.map((part) => `let ${part};`).join('')}
      try { ${finding.join('\n')} } catch (thrown) { return flow.bad(operator, thrown, row); }
      if (${parts.map((part) => `${part} === null`).join(' || ') || 'false'}) { ${keepsNulls ? 'next(row, null);' : ''} }
      else next(row, ${keys.length <= 1 ? (parts.at(0) ?? '0') : `[${parts.join()}]`});
    }`,
    { seen, normal, next },
  );
  const { mayMatch = [] } = next;
  push.tests = mayMatch.flatMap((matches, part) => {
    const field = keys[part];
    if (typeof field !== 'string') return [];
    const source = `(value) => typeof value !== 'number' || ((seen[${part}] |= 1), matches(value))`;
    return { field, passes: task.code().compile<FieldTest['passes']>(source, { seen, matches }) };
  });
  return push;
}

function familyOf(found: unknown): number {
  if (typeof found === 'string') return 1;
  if (typeof found !== 'object') return typeof found === 'boolean' ? 2 : 0;
  return Array.isArray(found) ? 5 : types.isDate(found) ? 3 : 4;
}

/** Puts a join's key in `table.codes`. */
export function internKey(table: KeyTable, joinKey: unknown): void {
  if (table.width === 1) table.codes[0] = table.intern(joinKey);
  else for (let part = 0; part < table.width; part++) table.codes[part] = table.intern((joinKey as unknown[])[part]);
}

/** Drops a row if its key is among those that the task still remembers. */
export function firstOfEachKey(width: number, { memoryBytes }: StepContext, next: Push): Push {
  const table = new KeyTable(width);
  return (row, joinKey) => {
    const known = table.size;
    internKey(table, joinKey);
    if (table.add() < known) return;
    next(row, joinKey);
    if (table.heapBytes > memoryBytes) table.clear();
  };
}
