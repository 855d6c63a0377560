import { type Column, type ColumnType, parseColumns } from '../../job/column-types.js';
import { type FieldUse, isShareable } from '../../job/demand.js';
import { BadRecord, type ReadOptions } from '../format.js';
import { cachedPlan, nodeFor, readyTags, RowCode, type RowPlan, type TapeReader } from '../scan/row-code.js';
import type { PlanNode, Scanner } from '../scan/scanner.js';
import * as tape from '../scan/tape.js';
import { fieldsConverter, isStruct, valueConverter, type ValueConverter } from '../types/convert.js';
import { spellingOf } from '../types/spelling.js';
import { withDigits } from '../types/with-digits.js';
import { parseExactly } from './exact-parse.js';

const ANY_SCALAR = [tape.ASCII, tape.INTEGER, tape.FLOAT];

export interface JsonPlan extends RowPlan {
  /** The same record from its text, with no scanner. It throws a `SyntaxError` for what is not JSON. */
  parse(text: string): unknown;
}

/** A value that is wanted, whole or in part. Its type covers only what is wanted. */
interface Part {
  use: FieldUse;
  type?: ColumnType;
  convert?: ValueConverter;
  isShareable?: boolean;
  /** What the names of its fields start with in messages. */
  prefix: string;
}

/** The parts to take from each value, and how to make a record of them. */
export function jsonPlan(options: ReadOptions): JsonPlan {
  const { types = {}, demand, supplied } = options;
  const basis = ['json', types, spellingOf(options), demand?.fields, demand?.shareable, supplied];
  return cachedPlan(basis, () => new Planner(options).plan());
}

class Planner {
  private readonly code = new RowCode();
  private readonly nodes: PlanNode[] = [];

  constructor(private readonly options: ReadOptions) {}

  plan(): JsonPlan {
    const { types = {}, demand } = this.options;
    const use = demand?.fields ?? 'all';
    const declared = parseColumns(types);
    const fields = wantedOf(declared, use);
    const type: ColumnType | undefined = declared.length > 0 ? { kind: 'struct', fields, nullable: false } : undefined;
    const root = { use, type, convert: type && this.recordConverter(fields), prefix: '' };
    this.nodes.push({ kind: tape.AS_IT_IS });
    const value = this.valueOf(root, 0);
    return {
      nodes: this.nodes,
      makeRow: this.code.compile(`return ${value};`),
      parse: (text) => (root.convert ? root.convert(withDigits(parseExactly(text), text, type!)) : parseExactly(text)),
    };
  }

  /** A field that the file's folders give is left for them, unless the record has its own. */
  private recordConverter(fields: Column[]): ValueConverter {
    const { options } = this;
    const isSupplied = ({ name }: Column): boolean => options.supplied?.has(name) ?? false;
    const convertOwn = fieldsConverter(
      fields.filter((field) => !isSupplied(field)),
      options,
    );
    const optional = fields.filter(isSupplied).map((field) => [field.name, fieldsConverter([field], options)] as const);
    return (record) => {
      if (!isStruct(record)) throw new BadRecord('the record is not an object, so it has no columns for types to name');
      for (const [name, convert] of optional) if (Object.hasOwn(record, name)) convert(record);
      return convertOwn(record);
    };
  }

  /** Completes the part's node, and gives the code for its value. */
  private valueOf(part: Part, index: number): string {
    const { code, nodes } = this;
    const { use, type, isShareable } = part;
    const read = cellReader(part);
    if (use !== 'all' && (type === undefined || type.kind === 'struct')) {
      const make = code.helper(this.objectMaker(part, use, index));
      return `(${code.hasTag(index, tape.OBJECT)} ? ${make}(scanner, at) : ${code.call(read, index)})`;
    }
    const { kind } = Object.assign(nodes[index], nodeFor(type, this.options));
    return code.value({ index, type, isShareable, read }, type ? readyTags(kind) : ANY_SCALAR);
  }

  private objectMaker({ type, prefix }: Part, use: ReadonlyMap<string, FieldUse>, index: number): TapeReader {
    const { code, nodes, options } = this;
    const firstChild = nodes.length;
    Object.assign(nodes[index], { kind: tape.AS_OBJECT, firstChild, children: use.size });
    for (const name of use.keys()) nodes.push({ kind: tape.AS_IT_IS, name });
    const fields = [...use].map(([name, inner], place) => {
      const own = type?.kind === 'struct' ? type.fields.find((field) => field.name === name)?.type : undefined;
      const part: Part = {
        use: inner,
        type: own,
        convert: own && valueConverter({ name: prefix + name, type: own }, options),
        isShareable: index === 0 && isShareable(options.demand, name),
        prefix: `${prefix}${name}.`,
      };
      const isAlwaysThere = own !== undefined && !(index === 0 && options.supplied?.has(name));
      const isThere = isAlwaysThere ? 'true' : `!(${code.hasTag(firstChild + place, tape.ABSENT)})`;
      return { name, isThere, value: this.valueOf(part, firstChild + place) };
    });
    const oneByOne = fields.map(({ name, isThere, value }) => `if (${isThere}) ${code.assignment(name, value)}`);
    const allThere = ['true', ...fields.map(({ isThere }) => isThere)].join(' && ');
    return code.compile(
      `if (${allThere}) return ${code.literal(fields)}; let row = {}; ${oneByOne.join(' ')} return row;`,
    );
  }
}

/** A field that nobody reads is not converted, and so cannot be a misfit. */
function wantedOf(columns: Column[], use: FieldUse): Column[] {
  if (use === 'all') return columns;
  return columns.flatMap(({ name, type }) => {
    const inner = use.get(name);
    if (inner === undefined) return [];
    return [{ name, type: type.kind === 'struct' ? { ...type, fields: wantedOf(type.fields, inner) } : type }];
  });
}

function cellReader({ type, convert }: Part): TapeReader {
  if (type === undefined || convert === undefined) return plainValue;
  return (scanner, cell) => {
    const value = plainValue(scanner, cell);
    const isJsonText = (scanner.words[cell + tape.CELL_TAG] & (tape.SOURCE | tape.QUOTED)) === tape.SOURCE;
    return convert(isJsonText ? withDigits(value, scanner.textOf(cell), type) : value);
  };
}

function plainValue(scanner: Scanner, cell: number): unknown {
  const tag = scanner.words[cell + tape.CELL_TAG];
  if (tag & tape.SOURCE) {
    const text = scanner.textOf(cell);
    return tag & tape.QUOTED ? text : tag & tape.UNUSUAL ? parseExactly(text) : JSON.parse(text);
  }
  switch (tag) {
    case tape.ASCII:
      return scanner.textOf(cell);
    case tape.INTEGER:
      return scanner.words[cell + tape.CELL_START];
    case tape.FLOAT:
      return scanner.doubles[(cell + tape.CELL_END) >> 1];
    case tape.TRUE:
    case tape.FALSE:
      return tag === tape.TRUE;
    default:
      return tag === tape.NULL ? null : undefined;
  }
}
