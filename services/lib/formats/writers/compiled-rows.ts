// Most rows of a table have the same fields in the same order. Code that is compiled for those reads each field by its
// name and stores it in place, where a loop over the columns would box each number and look up its column's type.

/** Few rows are not worth compiling for. The columns may change, so they are looked at again at these steps. */
const FIRST_LOOK_ROWS = 200;
const LOOK_STEP_ROWS = 8192;
/** V8 does not optimise a much longer function. */
const MAX_COLUMNS = 150;
const MAX_KEPT = 64;

/** Writes the row and gives a number, or gives -1 and does nothing if the row's fields are not just the columns. */
export type RowFunction = (row: unknown) => number;

export interface RowCode {
  names: readonly string[];
  /** Statements that write `row`, and return a number. */
  body: string;
  /** The variables that they may use, besides `names`. */
  scope: Record<string, unknown>;
}

/** By source, so that later files and tasks run code that is already optimised. */
const kept = new Map<string, (names: readonly string[], scope: object) => RowFunction>();

const NO_MATCH: RowFunction = () => -1;

export class CompiledRows {
  private compiled = NO_MATCH;
  private untilLook = FIRST_LOOK_ROWS;

  constructor(private readonly describe: () => RowCode) {}

  write(row: unknown): number {
    if (--this.untilLook === 0) {
      this.untilLook = LOOK_STEP_ROWS;
      this.compiled = compile(this.describe());
    }
    return this.compiled(row);
  }
}

export function fieldCode(name: string): string {
  return `row[${JSON.stringify(name)}]`;
}

/** `names` is the table's own list, so a column that is added later makes every row a mismatch. */
function compile({ names, body, scope }: RowCode): RowFunction {
  if (names.length === 0 || names.length > MAX_COLUMNS) return NO_MATCH;
  const source = `'use strict';
    const { ${Object.keys(scope).join()} } = scope;
    const keys = Object.keys(Object.fromEntries(names.map((name) => [name])));
    return (row) => {
      if (typeof row !== 'object' || names.length !== ${names.length}) return -1;
      let found = 0;
      for (const key in row) if (key !== keys[found++] || !Object.prototype.hasOwnProperty.call(row, key)) return -1;
      if (found !== ${names.length} || Array.isArray(row)) return -1;
      ${body}
    };`;
  if (kept.size >= MAX_KEPT) kept.clear();
  if (!kept.has(source)) kept.set(source, new Function('names', 'scope', source) as never);
  return kept.get(source)!(names, scope);
}
