// Each step runs as a function compiled for it alone. V8 then sees one shape of row and one callee at each place, and
// can inline a stage into one loop; a function shared by all steps would see them all. Only numbers and JSON strings
// are ever put into the source.
import type { CodeRef, Selector } from '../operators.js';
import { setProperty } from '../../lib/records/value-decoder.js';

const MAX_KEPT = 4096;
const MAX_SHAPES = 64;
const MAX_FIELDS_OF_SHAPE = 30;

/** By source, so that later tasks run code that is already optimised. */
const kept = new Map<string, (...bindings: unknown[]) => unknown>();

export type Row = Record<string, unknown>;
export type Call = (...values: unknown[]) => unknown;

export class Code {
  private readonly bindings = new Map<string, unknown>([['own', ownField]]);

  constructor(
    /** Tells apart steps whose source is the same. */
    private readonly owner: number,
    private readonly functionOf: (code: CodeRef) => Call,
    known: Record<string, unknown>,
    /** Gives a function that is shown the field's value wherever that is null or missing, and returns it. */
    private readonly watch?: (field: string) => Call,
  ) {
    for (const [name, value] of Object.entries(known)) this.bindings.set(name, value);
  }

  /** The name under which the source can use a value. */
  bind(value: unknown): string {
    const name = `$${this.bindings.size}`;
    this.bindings.set(name, value);
    return name;
  }

  call(code: CodeRef, ...values: string[]): string {
    return `${this.bind(this.functionOf(code))}(${values.join()})`;
  }

  select(by: Selector): string {
    if (typeof by !== 'string') return this.call(by, 'row');
    return `(${fieldOf('row', by)} ?? ${this.bind(this.watch!(by))}(${fieldOf('row', by)}))`;
  }

  /** Statements that make `made`: a row with these fields, less those whose value is undefined. */
  rowOf(fields: readonly (readonly [name: string, expression: string])[]): string {
    const names = fields.map(([name]) => name);
    const values = names.map((_, place) => `field${place}`);
    const partial = this.bind(new PartialRows(names));
    const lacking =
      names.length > MAX_FIELDS_OF_SHAPE
        ? `${partial}.makeAny(${values.join()})`
        : `(${partial}.missing === missing || ${partial}.lack(missing), ${partial}.make(${values.join()}))`;
    return `${fields.map(([, expression], place) => `const ${values[place]} = ${expression};`).join('\n')}
      const missing = ${values.map((value, place) => `(${value} === undefined ? ${1 << place} : 0)`).join(' | ') || '0'};
      let made = missing === 0 ? ${literalOf(names)} : ${lacking};`;
  }

  /** The value of `expression`, which may use the bound names and those of `named`. */
  compile<Compiled>(expression: string, named: Record<string, unknown> = {}): Compiled {
    const bindings = [...this.bindings, ...Object.entries(named)];
    const names = bindings.map(([name]) => name).join();
    // Constants, which V8 can fold into the code where it cannot fold parameters.
    const source = `'use strict'; /* ${this.owner} */ const [${names}] = bindings; return ${expression};`;
    return compiled(source)(bindings.map(([, value]) => value)) as Compiled;
  }
}

export function fieldOf(row: string, name: string): string {
  return name in Object.prototype ? `own(${row}, ${JSON.stringify(name)})` : `${row}?.[${JSON.stringify(name)}]`;
}

function literalOf(names: readonly string[], isPresent: (place: number) => boolean = () => true): string {
  // Only a computed "__proto__" makes a field.
  const key = (name: string): string => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name));
  return `{ ${names.flatMap((name, place) => (isPresent(place) ? `${key(name)}: field${place}` : [])).join()} }`;
}

function compiled(source: string): (...bindings: unknown[]) => unknown {
  if (kept.size >= MAX_KEPT) kept.clear();
  if (!kept.has(source)) kept.set(source, new Function('bindings', source) as () => unknown);
  return kept.get(source)!;
}

/**
 * Makes the rows that lack some of their fields, with a literal for each set that is missing. Most lack the same ones:
 * a join's rows are asked for the fields that only a later join brings.
 */
class PartialRows {
  /** A bit for each field that the rows of `make` lack. */
  missing = 0;
  make?: Call;
  private readonly makers = new Map<number, Call>();

  constructor(private readonly names: readonly string[]) {}

  lack(missing: number): void {
    const { names, makers } = this;
    if (!makers.has(missing) && makers.size < MAX_SHAPES) {
      const literal = literalOf(names, (place) => (missing & (1 << place)) === 0);
      makers.set(
        missing,
        compiled(`return (${names.map((_, place) => `field${place}`).join()}) => (${literal});`)() as Call,
      );
    }
    this.missing = missing;
    this.make = makers.get(missing) ?? this.makeAny;
  }

  readonly makeAny = (...values: unknown[]): Row => {
    const row: Row = {};
    for (const [place, name] of this.names.entries())
      if (values[place] !== undefined) setProperty(row, name, values[place]);
    return row;
  };
}

/** Only such a row can be cut down to some of its fields. */
export const IS_RECORD = `typeof row === 'object' && row !== null && !Array.isArray(row)`;

function ownField(row: Row | null | undefined, name: string): unknown {
  return Object.hasOwn(row ?? {}, name) ? row![name] : undefined;
}
