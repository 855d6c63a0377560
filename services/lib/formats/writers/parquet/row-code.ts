import { DAY_MS } from '../../../job/units.js';
// The code of a compiled Parquet row. It stores the values that plainly fit, and gives any other to `Column.add`.
import { MAX_NUMERIC_PRECISION } from '../../../job/column-types.js';
import { fieldCode, type RowCode } from '../compiled-rows.js';
import { POWERS_OF_TEN } from '../decimals.js';
import type { Column } from './column.js';
import type { LeafValues } from './leaf-values.js';

const STORES = {
  INT32: 'out.view.setInt32(at, number, true);',
  INT64: `out.view.setInt32(at, number | 0, true); out.view.setInt32(at + 4, Math.floor(number * ${2 ** -32}), true);`,
  DOUBLE: 'out.view.setFloat64(at, number, true);',
};

/** It returns about how many bytes the row took. */
export function parquetRowCode(names: readonly string[], columns: readonly Column[]): RowCode {
  const scope = Object.fromEntries(
    columns.flatMap((column, n) => [
      [`column${n}`, column],
      [`leaf${n}`, column.leaf],
    ]),
  );
  const cells = columns.map((column, n) => `{ const value = ${fieldCode(names[n])}; ${cellCode(column, n)} }`);
  return { names, scope, body: `let bytes = 0; ${cells.join('\n')} return bytes;` };
}

function cellCode({ leaf, type }: Column, n: number): string {
  const otherwise = `bytes += column${n}.add(value);`;
  if (leaf === undefined) return otherwise;
  // An inferred column gets another leaf when a value widens its type.
  const fitting = (test: string, store: string): string =>
    `if (${test} && column${n}.leaf === leaf${n}) { column${n}.entries++; leaf${n}.count++; ${store} } else ${otherwise}`;
  if (leaf.scalar.kind === 'string') return fitting("typeof value === 'string'", `bytes += leaf${n}.text(value);`);
  const [number, test] = asNumberCode(leaf, type === 'whole') ?? [];
  if (number === undefined) return otherwise;
  const { physical, width } = leaf.storage;
  const store = `const { out } = leaf${n}, at = out.position;
    if (at + 16 > out.bytes.length) out.reserve(8);
    ${STORES[physical as keyof typeof STORES]}
    out.position = at + ${width}; bytes += ${width};`;
  return `const number = ${number}; ${fitting(test!, store)}`;
}

/** The number that is stored for `value`, and the test of whether it stands for it exactly. */
function asNumberCode({ scalar }: LeafValues, isWhole: boolean): [number: string, test: string] | undefined {
  const [plain, time] = ["typeof value === 'number' ? value : NaN", 'value instanceof Date ? value.getTime() : NaN'];
  const isSafe = `Math.floor(number) === number && Math.abs(number) <= ${Number.MAX_SAFE_INTEGER}`;
  switch (scalar.kind) {
    case 'number':
      return [plain, isWhole ? isSafe : 'number === number'];
    case 'int32':
      return [plain, '(number | 0) === number'];
    case 'bigint':
      return [plain, isSafe];
    case 'timestamp':
      return [time, 'number === number'];
    case 'date':
      return [`(${time}) / ${DAY_MS}`, '(number | 0) === number'];
    case 'decimal': {
      if (scalar.precision > 18) return undefined;
      const [unit, bound] = [scalar.scale, Math.min(scalar.precision, MAX_NUMERIC_PRECISION)].map(
        (n) => POWERS_OF_TEN[n],
      );
      return [`Math.floor((${plain}) * ${unit} + 0.5)`, `Math.abs(number) < ${bound} && number / ${unit} === value`];
    }
    default:
      return undefined;
  }
}
