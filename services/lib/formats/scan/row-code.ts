// Compiles the function that makes a record of its cells. An object literal with constant names is several times
// faster than a loop that sets them. Names enter the code only as JSON strings.
import { type ColumnType, MAX_NUMERIC_PRECISION } from '../../job/column-types.js';
import { daySharer } from '../types/shared-dates.js';
import type { Spelling } from '../types/spelling.js';
import type { PlanNode, Scanner } from './scanner.js';
import * as tape from './tape.js';

const MAX_PLANS = 64;
const NUMBER_KINDS: Partial<Record<ColumnType['kind'], number>> = {
  number: tape.AS_NUMBER,
  float32: tape.AS_NUMBER,
  int32: tape.AS_INT32,
  int64: tape.AS_INT64,
};

/** Takes the word at which a record or a cell starts on the scanner's tape. */
export type TapeReader = (scanner: Scanner, at: number) => unknown;

export interface RowPlan {
  nodes: PlanNode[];
  makeRow: TapeReader;
}

export interface Cell {
  /** Its node's place in the plan. */
  index: number;
  type?: ColumnType;
  /** Rows may share one Date. */
  isShareable?: boolean;
  /** For whatever the scanner did not make ready. */
  read: TapeReader;
}

const plans = new Map<string, RowPlan>();

/** Files of one input share a plan, so that its code is compiled and warmed up once. `basis` is all that it rests on. */
export function cachedPlan<Plan extends RowPlan>(basis: unknown[], make: () => Plan): Plan {
  const key = JSON.stringify(basis, (_, value: unknown) =>
    value instanceof Map || value instanceof Set ? [...value] : value,
  );
  if (!plans.has(key)) {
    if (plans.size === MAX_PLANS) plans.clear();
    plans.set(key, make());
  }
  return plans.get(key) as Plan;
}

/** How far the scanner may go with a value of this type. It knows nothing of the options but the decimal mark. */
export function nodeFor(
  type: ColumnType | undefined,
  { nulls = [], dateFormat, timeZone = 'UTC' }: Spelling,
): PlanNode {
  if (type === undefined) return { kind: tape.AS_IT_IS };
  if (type.kind === 'string') return { kind: nulls.length === 0 ? tape.AS_TRIMMED : tape.AS_SOURCE };
  if (nulls.some((text) => /\d/.test(text))) return { kind: tape.AS_SOURCE };
  if (type.kind === 'decimal' && type.precision <= MAX_NUMERIC_PRECISION) {
    return { kind: tape.AS_DECIMAL, precision: type.precision, scale: type.scale };
  }
  if (dateFormat === undefined && type.kind === 'date') return { kind: tape.AS_DATE };
  if (dateFormat === undefined && type.kind === 'timestamp') {
    return { kind: timeZone === 'UTC' ? tape.AS_TIMESTAMP : tape.AS_ZONED_TIMESTAMP };
  }
  return { kind: NUMBER_KINDS[type.kind] ?? tape.AS_SOURCE };
}

export class RowCode {
  private readonly helpers: unknown[] = [];

  /** A member of the cell of the node at `index`. */
  word(index: number, member: number): string {
    return `words[at + ${offsetOf(index) + member}]`;
  }

  hasTag(index: number, tag: number): string {
    return `${this.word(index, tape.CELL_TAG)} === ${tag}`;
  }

  /** Calls `read` on a cell. */
  call(read: TapeReader, index: number): string {
    return `${this.helper(read)}(scanner, at + ${offsetOf(index)})`;
  }

  /** `tags` are those that the scanner gives only to a value that is ready. */
  value({ index, type, isShareable, read }: Cell, tags: number[]): string {
    const start = this.word(index, tape.CELL_START);
    const double = `doubles[(at >> 1) + ${(offsetOf(index) + tape.CELL_END) / 2}]`;
    const ready = (tag: number): string => {
      if (tag === tape.ASCII) return `latin1.slice(${start}, ${this.word(index, tape.CELL_END)})`;
      if (tag === tape.INTEGER) return start;
      if (tag === tape.FLOAT) return type?.kind === 'float32' ? `Math.fround(${double})` : double;
      return isShareable && type?.kind === 'date' ? `${this.helper(daySharer())}(${double})` : `new Date(${double})`;
    };
    return `(${tags.map((tag) => `${this.hasTag(index, tag)} ? ${ready(tag)} : `).join('')}${this.call(read, index)})`;
  }

  literal(fields: readonly { name: string; value: string }[]): string {
    // A plain "__proto__" in a literal would set the prototype.
    const key = (name: string): string => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name));
    return `{ ${fields.map(({ name, value }) => `${key(name)}: ${value}`).join(', ')} }`;
  }

  assignment(name: string, value: string): string {
    return name === '__proto__'
      ? `row = { ...row, ["__proto__"]: ${value} };`
      : `row[${JSON.stringify(name)}] = ${value};`;
  }

  /** The name under which the code can use a value. */
  helper(value: unknown): string {
    return `helper${this.helpers.push(value) - 1}`;
  }

  compile(body: string): TapeReader {
    const names = this.helpers.map((_, index) => `const helper${index} = helpers[${index}];`).join('');
    const source = `${names} return function makeRow(scanner, at) { const { words, doubles, latin1 } = scanner; ${body} };`;
    return (new Function('helpers', source) as (helpers: unknown[]) => TapeReader)(this.helpers);
  }
}

/** The tags of a ready value, for a node of this kind. */
export function readyTags(kind: number): number[] {
  if (kind === tape.AS_IT_IS || kind === tape.AS_TRIMMED) return [tape.ASCII];
  if (kind === tape.AS_NUMBER || kind === tape.AS_DECIMAL) return [tape.FLOAT];
  if (kind === tape.AS_INT32) return [tape.INTEGER];
  if (kind === tape.AS_INT64) return [tape.INTEGER, tape.FLOAT];
  return kind === tape.AS_SOURCE ? [] : [tape.TIME];
}

function offsetOf(index: number): number {
  return tape.HEAD_WORDS + index * tape.CELL_WORDS;
}
