// Chooses the fields that a row gets, and the columns that must be read for them.
import { type ColumnType, parseColumns } from '../../job/column-types.js';
import { type FieldUse, isShareable } from '../../job/demand.js';
import type { InputFile } from '../../job/spec.js';
import { suggest } from '../../job/suggest.js';
import { unreadable } from '../byte-ranges.js';
import type { ReadOptions } from '../format.js';
import { valueConverter } from '../types/convert.js';
import { Column, type OpenFile } from './column.js';
import { conversionOf } from './conversion.js';
import { nestedReader } from './nested.js';
import type { FieldReader, RowField } from './row-maker.js';
import { type Field, type Leaf, leavesOf, type Schema, type Shape } from './schema.js';
import { decoderOf } from './values.js';

const TEXT: ColumnType = { kind: 'string', nullable: true };
const BIGINT: ColumnType = { kind: 'bigint', nullable: true };

export interface ChosenField extends Field {
  /** From the option `types`. */
  type?: ColumnType;
}

export interface OpenField extends ChosenField, RowField {
  columns: Column[];
  /** Gives the value before it is converted to `type`. */
  readStored: FieldReader;
}

export function chooseFields(file: InputFile, schema: Schema, options: ReadOptions): ChosenField[] {
  const shapes = new Map(schema.fields.map(({ name, shape }) => [name, shape]));
  const types = new Map(parseColumns(options.types ?? {}).map(({ name, type }) => [name, type]));
  const names = [...shapes.keys()];
  const isMissing = (name: string): boolean => !shapes.has(name) && !options.supplied?.has(name);
  const [unknown, untyped] = [options.columns?.find(isMissing), [...types.keys()].find(isMissing)];
  if (unknown !== undefined) {
    throw unreadable(file, `it has no column ${JSON.stringify(unknown)}`, `It has ${names.join(', ')}.`);
  }
  if (untyped !== undefined) {
    throw unreadable(file, `it has no column ${JSON.stringify(untyped)}, which types names`, suggest(untyped, names));
  }
  return [...new Set(options.columns ?? names)].flatMap((name) => {
    const [shape, use, type] = [shapes.get(name), useOf(options.demand?.fields ?? 'all', name), types.get(name)];
    return shape && use ? { name, shape: type ? shape : pruned(shape, use), type } : [];
  });
}

export async function openField(field: ChosenField, file: OpenFile, options: ReadOptions): Promise<OpenField> {
  const { name, shape, type } = field;
  const shareable = isShareable(options.demand, name);
  const convert = type && valueConverter({ name, type }, options);
  const conversion = convert && shape.kind === 'leaf' ? conversionOf(shape, type, convert, options) : undefined;
  const columns: Column[] = [];
  for (const [leaf, wanted] of wantedOfLeaves(shape, type)) {
    const decode = await decoderOf(leaf, file.footer.schema, wanted);
    columns.push(new Column({ leaf, decode, conversion, shareable }, file));
  }
  if (shape.kind !== 'leaf') {
    const readStored = await nestedReader(shape, columns);
    return { ...field, columns, readStored, read: convert ? (row) => convert(readStored(row)) : readStored };
  }
  const [column] = columns;
  const readStored: FieldReader = (row) => column.slice.storedAt(row - column.slice.first);
  const read: FieldReader = (row) => column.slice.valueAt(row - column.slice.first) ?? (convert ? convert(null) : null);
  return { ...field, columns, readStored, read, direct: column, refusesNull: type?.nullable === false };
}

function useOf(use: FieldUse, name: string): FieldUse | undefined {
  return use === 'all' ? use : use.get(name);
}

/** A struct keeps at least one column, which tells where it is null. */
function pruned(shape: Shape, use: FieldUse): Shape {
  if (use === 'all' || shape.kind !== 'struct') return shape;
  const used = shape.fields.filter(({ name }) => use.has(name));
  const kept = used.length > 0 ? used : shape.fields.slice(0, 1);
  return {
    ...shape,
    fields: kept.map(({ name, shape }) => ({ name, shape: pruned(shape, use.get(name) ?? new Map()) })),
  };
}

function wantedOfLeaves(shape: Shape, type: ColumnType | undefined): [Leaf, ColumnType | undefined][] {
  switch (shape.kind) {
    case 'leaf':
      return [[shape, type]];
    case 'list':
      return wantedOfLeaves(shape.item, type?.kind === 'list' ? type.item : undefined);
    case 'struct':
      return shape.fields.flatMap(({ name, shape }) =>
        wantedOfLeaves(
          shape,
          type?.kind === 'struct' ? type.fields.find((field) => field.name === name)?.type : undefined,
        ),
      );
    case 'variant':
      // Its 64-bit integers are bigints, whether or not they have a column of their own.
      return leavesOf(shape).map((leaf) => [leaf, BIGINT]);
    case 'map':
      // Times that differ by less than a millisecond must stay different keys.
      return [
        ...leavesOf(shape.key).map((leaf): [Leaf, ColumnType?] => [
          leaf,
          leaf.annotation.kind === 'decimal' ? undefined : TEXT,
        ]),
        ...(shape.value ? wantedOfLeaves(shape.value, undefined) : []),
      ] as [Leaf, ColumnType | undefined][];
  }
}
