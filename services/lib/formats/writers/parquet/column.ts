import { types } from 'node:util';
import { LIMITS } from '../../../job/limits.js';
import { mergeTypes, type StoredType, writtenAs } from '../../../job/table-schema.js';
import { ByteWriter } from '../../../records/bytes.js';
import { isList, kindOf } from '../../json-text.js';
import { asList, isDate, misfit, neverNull, scalarOf } from '../scalars.js';
import { TableColumns } from '../table-columns.js';
import { LeafValues } from './leaf-values.js';
import { intoLists, intoOptional, type Levels } from './levels.js';

const MAX_SAFE = BigInt(Number.MAX_SAFE_INTEGER);
const NULL_BYTES = 8;
const LIST_BYTES = 8;

/** Where a column lies in its file. */
export interface Place {
  name: string;
  depth: number;
  /** Whether arrays and objects are inferred to be lists and structs. */
  nested: boolean;
}

export type LeafVisitor = (values: LeafValues, levels: Levels) => void;

/**
 * One column of a row group, with the columns inside it. These have entries only where it has values, so a column
 * whose type turns out late, or a field that appears late, needs no more than nulls for what came before.
 */
export class Column {
  /** A leaf's `StoredType`, or `list`, or `struct`. */
  private shape = 'null';
  /** A narrower shape of value that the column has taken as it is. */
  private alsoTakes = '';
  private readonly isInferred: boolean;
  private required = false;
  /** Which entries are null. Most columns have none, and then a value costs nothing here. */
  private readonly nulls: number[] = [];
  entries = 0;
  leaf?: LeafValues;
  private item?: Column;
  private readonly lengths: number[] = [];
  private fields?: Fields;

  /** With no type, it follows from the values. */
  constructor(
    private readonly place: Place,
    type: StoredType | undefined,
    earlierNulls = 0,
  ) {
    if (place.depth > LIMITS.nesting) {
      throw new TypeError(`cannot write a value that is nested more than ${LIMITS.nesting} deep, or holds itself`);
    }
    this.isInferred = type === undefined;
    this.become(type ?? 'null');
    for (let i = 0; i < earlierNulls; i++) this.add(null);
  }

  get type(): StoredType {
    return this.item ? { item: this.item.type } : (this.fields?.type ?? this.shape);
  }

  /** Returns about how many bytes the value took. */
  add(value: unknown, knownShape?: string): number {
    if (value === undefined || value === null) {
      if (this.required) throw neverNull(this.place.name);
      this.nulls.push(this.entries++);
      return NULL_BYTES;
    }
    if (this.isInferred) {
      const shape = knownShape ?? shapeOf(value, this.place.nested);
      if (shape !== this.shape && shape !== this.alsoTakes) this.widen(shape);
    }
    this.entries++;
    return this.leaf !== undefined ? this.leaf.add(value) : this.addNested(value);
  }

  /** Hands over each leaf's values, and forgets them. With `frees`, it gives up its buffers too. */
  drain(outer: Levels, visit: LeafVisitor, frees: boolean): void {
    const { leaf, item, fields } = this;
    const levels = this.required ? outer : intoOptional(outer, this.entries, this.nulls.splice(0));
    if (leaf) {
      visit(leaf, levels);
      leaf.count = leaf.out.position = 0;
      if (frees) leaf.out = new ByteWriter(0);
    }
    item?.drain(intoLists(levels, this.lengths.splice(0)), visit, frees);
    fields?.drain(levels, visit, frees);
    this.entries = 0;
  }

  private addNested(value: unknown): number {
    const { item, place } = this;
    if (item === undefined) {
      if (kindOf(value) !== 'Object') throw misfit(place.name, 'objects', value);
      return this.fields!.add(this.fields!.table.cellsOf(value)) + 1;
    }
    const list = asList(value, place.name);
    const shape = !Array.isArray(list) && types.isFloat32Array(list) ? 'float32' : undefined;
    let bytes = LIST_BYTES;
    for (let i = 0; i < list.length; i++) bytes += item.add(list[i], shape);
    this.lengths.push(list.length);
    return bytes;
  }

  private widen(shape: string): void {
    const { name } = this.place;
    const type = shape === 'list' ? { item: 'null' } : shape === 'struct' ? { fields: [] } : shape;
    const merged = mergeTypes(this.type, type, name);
    if (merged === this.shape) this.alsoTakes = shape;
    else this.become(merged === shape ? shape : merged);
  }

  private become(type: StoredType): void {
    const { name, depth, nested } = this.place;
    const { isInferred, leaf, shape } = this;
    const inner = (name: string): Place => ({ name, depth: depth + 1, nested });
    this.leaf = undefined;
    if (typeof type === 'string') {
      const scalar = scalarOf(type, name);
      this.shape = type;
      this.required = scalar.required;
      this.leaf =
        leaf && writtenAs(type) === writtenAs(shape) ? leaf : (leaf?.convertedTo(scalar) ?? new LeafValues(scalar));
    } else if ('item' in type) {
      this.shape = 'list';
      this.item = new Column(inner(`${name}[]`), isInferred ? undefined : type.item);
    } else {
      const declared = new Map(type.fields);
      const table = new TableColumns({ parent: name, closed: isInferred ? undefined : [...declared.keys()] });
      this.shape = 'struct';
      this.fields = new Fields(
        table,
        (field, nulls) => new Column(inner(`${name}.${field}`), declared.get(field), nulls),
      );
    }
  }
}

/** The columns of a struct, or of a whole table. */
export class Fields {
  entries = 0;
  readonly columns: Column[] = [];

  constructor(
    readonly table: TableColumns,
    private readonly createColumn: (name: string, earlierNulls: number) => Column,
  ) {
    this.addColumns();
  }

  get type(): Extract<StoredType, { fields: unknown }> {
    return { fields: this.columns.map((column, index) => [this.table.names[index], column.type]) };
  }

  add(cells: readonly unknown[]): number {
    const { columns } = this;
    if (cells.length > columns.length) this.addColumns();
    let bytes = 0;
    for (let i = 0; i < columns.length; i++) bytes += columns[i].add(cells[i]);
    this.entries++;
    return bytes;
  }

  drain(levels: Levels, visit: LeafVisitor, frees: boolean): void {
    for (const column of this.columns) column.drain(levels, visit, frees);
    if (this.columns.length === 0) {
      // Parquet has no struct without fields, so the footer calls this one JSON.
      const objects = new LeafValues(scalarOf('json', ''));
      for (let i = 0; i < this.entries; i++) objects.add({});
      visit(objects, levels);
    }
    this.entries = 0;
  }

  private addColumns(): void {
    for (const name of this.table.names.slice(this.columns.length)) {
      this.columns.push(this.createColumn(name, this.entries));
    }
  }
}

function shapeOf(value: unknown, nested: boolean): string {
  if (typeof value === 'string') return 'string';
  if (typeof value === 'number') return Number.isSafeInteger(value) ? 'whole' : 'number';
  if (typeof value === 'boolean') return 'boolean';
  if (typeof value === 'bigint') return value >= -MAX_SAFE && value <= MAX_SAFE ? 'small' : 'bigint';
  if (Array.isArray(value)) return nested ? 'list' : 'json';
  if (isDate(value)) return 'timestamp';
  if (ArrayBuffer.isView(value)) return isList(value) ? 'list' : 'bytes';
  const isStruct = nested && kindOf(value) === 'Object' && typeof (value as { toJSON?: unknown }).toJSON !== 'function';
  return isStruct ? 'struct' : 'json';
}
