import { DAY_MS } from '../../job/units.js';
// The code of a compiled CSV row. It writes the values that plainly fit, and gives any other to `CsvCells.cell`.
import { MAX_NUMERIC_PRECISION } from '../../job/column-types.js';
import { fieldCode, type RowCode } from './compiled-rows.js';
import type { CsvCells, CsvColumn } from './csv-cells.js';
import { POWERS_OF_TEN } from './decimals.js';
import { appendDay, appendDecimal, appendNumber } from './digits.js';
import { type Scalar } from './scalars.js';

/** It leaves out the line's end, and returns where the row starts. */
export function csvRowCode(
  names: readonly string[],
  columns: readonly CsvColumn[],
  cells: CsvCells,
  delimiter: number,
): RowCode {
  const written = columns.map(({ scalar }, n) => {
    return `{ const value = ${fieldCode(names[n])}; ${fittingCode(scalar, n)} cells.cell(value, columns[${n}]); }`;
  });
  const separator = `\nif (out.position + 16 > out.bytes.length) out.reserve(1); out.bytes[out.position++] = ${delimiter};`;
  const body = `const { out } = cells, start = out.position; ${written.join(separator)} return start;`;
  return { names, body, scope: { cells, columns, appendDay, appendDecimal, appendNumber } };
}

/** It ends with `else`, unless it is empty. */
function fittingCode({ kind, precision, scale }: Scalar, n: number): string {
  const text = `if (typeof value === 'string') cells.text(value, names[${n}]); else`;
  const int32 = "if (typeof value === 'number' && (value | 0) === value) appendDecimal(out, value | 0, 0); else";
  const number = `${int32} if (typeof value === 'number') appendNumber(out, value); else`;
  switch (kind) {
    case 'null':
      return `${text} ${number}`;
    case 'string':
      return text;
    case 'number':
      return number;
    case 'int32':
    case 'bigint':
      return int32;
    case 'date':
      return `const days = value instanceof Date ? value.getTime() / ${DAY_MS} : NaN;
        if ((days | 0) === days) appendDay(out, days | 0); else`;
    case 'decimal': {
      if (scale > MAX_NUMERIC_PRECISION) return '';
      const [unit, bound] = [POWERS_OF_TEN[scale], POWERS_OF_TEN[Math.min(precision, 9)]];
      return `const digits = typeof value === 'number' ? Math.floor(value * ${unit} + 0.5) : NaN;
        if (Math.abs(digits) < ${bound} && digits / ${unit} === value) appendDecimal(out, digits | 0, ${scale}); else`;
    }
    default:
      return '';
  }
}
