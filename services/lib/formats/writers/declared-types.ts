import { type ColumnHints, type ColumnTypes, parseColumns } from '../../job/column-types.js';
import { MillraceError } from '../../job/failure.js';
import type { OutputOptions } from '../../job/format-options.js';
import { type StoredField, type StoredType, storedType } from '../../job/table-schema.js';
import { TableColumns } from './table-columns.js';

/** An output's options, with what the engine knows besides. */
export interface WriteOptions extends OutputOptions {
  /** Columns that the rows are known to have, with their types unless `types` names them too. They are all nullable. */
  hints?: ColumnHints;
  /** Of a pipeline: arrays and objects become Parquet's lists and structs, and a string in JSONL is a JSON string. */
  nested?: boolean;
  /** The schema that all files of the table have agreed on. It stands for `columns` and `types`. */
  agreed?: readonly StoredField[];
}

/** What is known of a table's columns before its first row. */
export class DeclaredTypes {
  private readonly types: Map<string, StoredType>;
  private readonly closed?: readonly string[];
  private readonly expected: readonly string[];

  constructor({ columns, types = {}, hints = [], agreed }: WriteOptions) {
    const typed = Object.fromEntries(hints.flatMap(([name, type]) => (type === null ? [] : [[name, type]])));
    const hinted = storedFields(typed).map(([name, type]): StoredField => [name, nullable(type)]);
    this.types = new Map(agreed ?? [...hinted, ...storedFields(types)]);
    this.closed = agreed?.map(([name]) => name) ?? columns;
    this.expected = [...new Set([...hints.map(([name]) => name), ...this.types.keys()])];
    const stray = columns && Object.keys(types).find((name) => !columns.includes(name));
    if (stray !== undefined) {
      throw new MillraceError('plugin-invalid', `the output's "types" names "${stray}", which its "columns" lacks`);
    }
  }

  typeOf(column: string): StoredType | undefined {
    return this.types.get(column);
  }

  /** The columns of a file with no rows. */
  get blankNames(): readonly string[] {
    return this.closed ?? this.expected;
  }

  createTable(): TableColumns {
    return new TableColumns({ closed: this.closed, expected: this.expected });
  }
}

export function storedFields(types: ColumnTypes): StoredField[] {
  return parseColumns(types).map(({ name, type }) => [name, storedType(type)]);
}

function nullable(type: StoredType): StoredType {
  if (typeof type === 'string') return type.replace(/!$/, '');
  if ('item' in type) return { item: nullable(type.item) };
  return { fields: type.fields.map(([name, field]) => [name, nullable(field)]) };
}
