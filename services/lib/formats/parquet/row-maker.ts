// Rows are made by compiled object literals. Each field then has a place of its own in the code, where V8 sees one kind
// of array and one shape of object; a loop over the fields would see them all, and look each name up.
import type { Column } from './column.js';
import type { Slice } from './slices.js';

/** Gives a field's value in a row that its columns have loaded. */
export type FieldReader = (row: number) => unknown;

export interface RowField {
  name: string;
  read: FieldReader;
  /** Present if the value is just what this column's slice holds. */
  direct?: Column;
  /** For a null in that column, `read` throws. */
  refusesNull?: boolean;
}

interface Compiled {
  /** Gathers the fields' arrays and functions in one object. */
  gather(fields: readonly RowField[]): object;
  make(sources: object, row: number): Record<string, unknown>;
}

/** What a column's slices have had so far. Code that allows for a null must box each number that is not one. */
const [IDS, NO_IDS, ARRAY, NO_ARRAY, NULLS] = [1, 2, 4, 8, 16];
const ANYTHING = 31;
/** After so many, the code allows for anything, as a wide table could go on asking for more. */
const MAX_COMPILATIONS = 8;
const MAX_KEPT = 256;
const SLICE_PARTS = ['first', 'ids', 'array', 'make'];

/** By source, so that later splits and tasks run code that is already optimised. */
const kept = new Map<string, Compiled>();

export class RowMaker {
  private readonly seen: number[];
  private compilations = 0;
  private compiled?: Compiled;
  private sources: object = {};

  constructor(private readonly fields: readonly RowField[]) {
    this.seen = fields.map(() => 0);
  }

  /** Call it first, and whenever a direct column has moved to another slice. */
  prepare(): void {
    const { fields, seen } = this;
    for (const [index, { direct }] of fields.entries()) {
      const traits = seen[index] | (direct ? traitsOf(direct.slice) : 0);
      if (traits !== seen[index]) [seen[index], this.compiled] = [traits, undefined];
    }
    this.compiled ??= compile(fields, ++this.compilations < MAX_COMPILATIONS ? seen : seen.fill(ANYTHING));
    this.sources = this.compiled.gather(fields);
  }

  make(row: number): Record<string, unknown> {
    return this.compiled!.make(this.sources, row);
  }
}

function traitsOf({ ids, array, definitions }: Slice): number {
  return (ids ? IDS : NO_IDS) | (array ? ARRAY : NO_ARRAY) | (definitions ? NULLS : 0);
}

function compile(fields: readonly RowField[], seen: readonly number[]): Compiled {
  const sources = fields.flatMap(({ direct }, n) => [
    `read${n}: fields[${n}].read`,
    ...(direct ? SLICE_PARTS : []).map((part) => `${part}${n}: fields[${n}].direct.slice.${part}`),
  ]);
  const values = fields.map(({ direct, refusesNull }, n) => {
    const read = `s.read${n}(row)`;
    return direct ? valueCode(n, seen[n], refusesNull ? read : 'null') : `const v${n} = ${read};`;
  });
  // Only a computed "__proto__" makes a field.
  const keys = fields.map(({ name }) => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name)));
  const source = `return {
    gather: (fields) => ({ ${sources.join()} }),
    make(s, row) { let id; ${values.join('\n')} return { ${keys.map((key, n) => `${key}: v${n}`).join()} }; },
  };`;
  if (kept.size >= MAX_KEPT) kept.clear();
  if (!kept.has(source)) kept.set(source, (new Function(source) as () => Compiled)());
  return kept.get(source)!;
}

function valueCode(n: number, traits: number, ifNull: string): string {
  const either = (has: number, lacks: number, part: string, withIt: string, without: string): string => {
    if (traits & has && traits & lacks) return `s.${part}${n} === undefined ? ${without} : ${withIt}`;
    return traits & has ? withIt : without;
  };
  const id = either(IDS, NO_IDS, 'ids', `s.ids${n}[row - s.first${n}]`, `row - s.first${n}`);
  const value = either(ARRAY, NO_ARRAY, 'array', `s.array${n}[id]`, `s.make${n}(id)`);
  return `id = ${id}; const v${n} = ${traits & NULLS ? `id < 0 ? ${ifNull} : ` : ''}${value};`;
}
