import { formatCount } from '../../job/units.js';
import { kindOf } from '../json-text.js';

/** Objects that serve as maps would otherwise make a column of every key. */
const MAX_INFERRED_COLUMNS = 10_000;
const INDEX = /^(0|[1-9]\d*)$/;
const { hasOwnProperty } = Object.prototype;

export interface KnownColumns {
  /** All the columns, if they do not follow from the rows. */
  closed?: readonly string[];
  /** Columns that exist even if no row has them. */
  expected?: readonly string[];
  /** The name of the column, if these are the fields of its objects. */
  parent?: string;
}

/** Lays records out as rows. A field that no earlier row had becomes a new last column. */
export class TableColumns {
  readonly names: string[] = [];
  private readonly indexes = new Map<string, number>();
  /** It serves for every row. */
  private readonly cells: unknown[] = [];
  private pairsAreNamed?: boolean;

  constructor(private readonly known: KnownColumns) {
    for (const name of known.closed ?? []) this.append(name);
  }

  /** A pair fills the columns `key` and `value`, or the first two if the job gave them other names. */
  cellsOfPair(key: unknown, value: unknown): readonly unknown[] {
    if (!(this.pairsAreNamed ??= this.hasPairNames())) {
      return this.cellsOf(value === undefined && this.names.length === 1 ? [key] : [key, value]);
    }
    return this.cellsOf(value === undefined ? { key } : { key, value });
  }

  /** A cell is undefined where the record has no such field. The array is valid until the next call. */
  cellsOf(record: unknown): readonly unknown[] {
    if (Array.isArray(record)) return this.cellsOfArray(record);
    const fields = record as Record<string, unknown>;
    return typeof record === 'object' && this.fillInOrder(fields) ? this.cells : this.cellsByName(fields);
  }

  /** Most rows have the columns in order, and `for in` reads such fields with no lookup by name. */
  private fillInOrder(fields: Record<string, unknown>): boolean {
    const { names, cells } = this;
    let next = 0;
    for (const name in fields) {
      if (next === names.length || name !== names[next] || !hasOwnProperty.call(fields, name)) return false;
      cells[next++] = fields[name];
    }
    return next > 0 && next === names.length;
  }

  private cellsByName(fields: Record<string, unknown>): readonly unknown[] {
    if (kindOf(fields) !== 'Object') {
      throw new TypeError(`a row must be an object with a field for each column, not a ${kindOf(fields)}`);
    }
    const fieldNames = Object.keys(fields);
    if (this.names.length === 0) this.start(fieldNames);
    this.cells.fill(undefined);
    for (const name of fieldNames) {
      const value = fields[name];
      if (value !== undefined) this.cells[this.indexes.get(name) ?? this.discover(name)] = value;
    }
    return this.cells;
  }

  private cellsOfArray(cells: unknown[]): readonly unknown[] {
    if (this.names.length === 0) throw new TypeError('a row that is an array needs output.columns to name its cells');
    if (cells.length !== this.names.length) {
      throw new TypeError(`a row of ${cells.length} cells does not fit the columns ${this.names.join(', ')}`);
    }
    return cells;
  }

  private hasPairNames(): boolean {
    if (this.names.length > 0) return this.indexes.has('key');
    const stray = this.known.expected?.find((name) => name !== 'key' && name !== 'value');
    if (stray === undefined) return true;
    throw new TypeError(`"types" names "${stray}", but pairs fill "key" and "value"; rename them with output.columns`);
  }

  private start(fieldNames: string[]): void {
    const { expected = [], parent } = this.known;
    // An object lists a field such as `2024` first, wherever it stood in its source.
    const isReordered = INDEX.test(fieldNames[0] ?? '') && expected.includes(fieldNames[0]);
    for (const name of new Set([...(isReordered ? expected : []), ...fieldNames, ...expected])) this.append(name);
    if (this.names.length === 0 && parent === undefined) {
      throw new TypeError('the first row has no fields to name the columns');
    }
  }

  private discover(name: string): number {
    const { closed, parent } = this.known;
    if (closed !== undefined) {
      const remedy = parent === undefined ? 'list them all in output.columns' : 'name them all in its type';
      const [column, owner] = parent === undefined ? [name, 'this file'] : [`${parent}.${name}`, `"${parent}"`];
      throw new TypeError(`unknown column ${JSON.stringify(column)}: ${owner} has ${closed.join(', ')}; ${remedy}`);
    }
    if (this.names.length >= MAX_INFERRED_COLUMNS) {
      const problem = `more than ${formatCount(MAX_INFERRED_COLUMNS)} different fields`;
      throw new TypeError(
        parent === undefined
          ? `the rows have ${problem}; write them as JSONL, or list them in output.columns`
          : `the objects in the column "${parent}" have ${problem}; make it 'json' in the output's "types"`,
      );
    }
    return this.append(name);
  }

  private append(name: string): number {
    this.indexes.set(name, this.names.length);
    this.cells.push(undefined);
    return this.names.push(name) - 1;
  }
}
