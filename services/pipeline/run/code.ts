// Each step runs as a function compiled for it alone. V8 then sees one shape of row and one callee at each place, and
// can inline a stage into one loop; a function shared by all steps would see them all. Only numbers and JSON strings
// are ever put into the source.
import type { CodeRef, Selector } from '../operators.js';
import { setProperty } from '../../lib/records/value-decoder.js';

const MAX_KEPT = 4096;

/** By source, so that later tasks run code that is already optimised. */
const kept = new Map<string, (...bindings: unknown[]) => unknown>();

export type Row = Record<string, unknown>;
export type Call = (...values: unknown[]) => unknown;

export class Code {
  private readonly bindings = new Map<string, unknown>([
    ['own', ownField],
    ['present', withoutUndefined],
  ]);

  constructor(
    /** Tells apart steps whose source is the same. */
    private readonly owner: number,
    private readonly functionOf: (code: CodeRef) => Call,
    known: Record<string, unknown>,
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
    return typeof by === 'string' ? fieldOf('row', by) : this.call(by, 'row');
  }

  /** The value of `expression`, which may use the bound names and those of `named`. */
  compile<Compiled>(expression: string, named: Record<string, unknown> = {}): Compiled {
    const bindings = [...this.bindings, ...Object.entries(named)];
    const names = bindings.map(([name]) => name).join();
    // Constants, which V8 can fold into the code where it cannot fold parameters.
    const source = `'use strict'; /* ${this.owner} */ const [${names}] = bindings; return ${expression};`;
    if (kept.size >= MAX_KEPT) kept.clear();
    if (!kept.has(source)) kept.set(source, new Function('bindings', source) as () => unknown);
    return kept.get(source)!(bindings.map(([, value]) => value)) as Compiled;
  }
}

export function fieldOf(row: string, name: string): string {
  return name in Object.prototype ? `own(${row}, ${JSON.stringify(name)})` : `${row}?.[${JSON.stringify(name)}]`;
}

/** Statements that make `made`: a row with these fields, less those whose value is undefined. */
export function rowOf(fields: readonly (readonly [name: string, expression: string])[]): string {
  // Only a computed "__proto__" makes a field.
  const key = (name: string): string => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name));
  const values = fields.map(([, expression], place) => `const field${place} = ${expression};`);
  const lacksAny = fields.map((_, place) => `field${place} === undefined`).join(' || ') || 'false';
  return `${values.join('\n')}
    let made = { ${fields.map(([name], place) => `${key(name)}: field${place}`).join()} };
    if (${lacksAny}) made = present(made);`;
}

/** Only such a row can be cut down to some of its fields. */
export const IS_RECORD = `typeof row === 'object' && row !== null && !Array.isArray(row)`;

function ownField(row: Row | null | undefined, name: string): unknown {
  return Object.hasOwn(row ?? {}, name) ? row![name] : undefined;
}

function withoutUndefined(row: Row): Row {
  const rest: Row = {};
  for (const name in row) if (row[name] !== undefined) setProperty(rest, name, row[name]);
  return rest;
}
