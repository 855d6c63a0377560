import type { Column } from './column.js';

/** Gives a field's value in a row that its columns have loaded. */
export type FieldReader = (row: number) => unknown;

export interface RowField {
  name: string;
  read: FieldReader;
  /** Present if the value is just what this column's slice holds. */
  direct?: Column;
}

type Literal = (columns: (Column | undefined)[], readers: FieldReader[], row: number) => Record<string, unknown>;

const MAX_LITERALS = 256;
/** By source, so that later splits and tasks run code that is already optimised. */
const literals = new Map<string, Literal>();

/**
 * Compiles an object literal of the fields. Each field then has a place of its own in the code, where V8 sees one kind
 * of array and one shape of object; a loop over the fields would see them all, and look each name up.
 */
export function rowMaker(fields: readonly RowField[]): (row: number) => Record<string, unknown> {
  const properties = fields.map(({ name, direct }, index) => {
    // Only a computed "__proto__" makes a field.
    const key = name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
    if (!direct) return `${key}: readers[${index}](row)`;
    const id = `slice = columns[${index}].slice, id = slice.ids === undefined ? row - slice.first : slice.ids[row - slice.first]`;
    return `${key}: (${id}, id < 0 ? null : slice.array === undefined ? slice.make(id) : slice.array[id])`;
  });
  const source = `let slice, id; return {${properties.join(',\n')}};`;
  if (literals.size >= MAX_LITERALS) literals.clear();
  const literal = literals.get(source) ?? (new Function('columns', 'readers', 'row', source) as Literal);
  literals.set(source, literal);
  const [columns, readers] = [fields.map(({ direct }) => direct), fields.map(({ read }) => read)];
  return (row) => literal(columns, readers, row);
}
