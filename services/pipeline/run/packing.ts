// A row goes through a shuffle as an array of the fields in use, with no names.
import type { Layout } from '../steps.js';
import { fieldOf, IS_RECORD } from './code.js';
import type { StepContext } from './step-context.js';

/** An expression for `row`, packed. A row that is no object goes whole, in a wrapper that tells it from an array. */
export function packed(layout: Layout): string {
  return layout === 'all' ? 'row' : `(${IS_RECORD} ? [${layout.map((name) => fieldOf('row', name)).join()}] : { row })`;
}

export function unpacker(layout: Layout, task: StepContext): (packed: unknown) => unknown {
  if (layout === 'all') return (row) => row;
  const code = task.code();
  const made = code.rowOf(layout.map((name, place) => [name, `fields[${place}]`]));
  return code.compile(`(fields) => { if (!Array.isArray(fields)) return fields.row; ${made} return made; }`);
}
