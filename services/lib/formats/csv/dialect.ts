import type { Scanner } from '../scan/scanner.js';
import { CELL_TAG, ESCAPED, SLACK } from '../scan/tape.js';
import { escapeRegExp } from '../types/spelling.js';

export const QUOTE_HINT =
  'A quote inside a quoted field must be doubled (""), or follow the input option escape, such as \'\\\\\'. ' +
  'If the file does not quote its fields, set quote: false.';

export interface Dialect {
  delimiter: string;
  quote: string | false;
  escape?: string;
  /** Spaces after a delimiter are not part of the field. */
  padded?: boolean;
}

/** Lays out a scanner for rows of which it must find the first `fields`. */
export function setDialect(scanner: Scanner, { delimiter, quote, escape, padded = false }: Dialect, fields = 0): void {
  const bytes = Buffer.from(delimiter);
  const codes = quote === false ? [-1, -1] : [quote.charCodeAt(0), (escape ?? quote).charCodeAt(0)];
  scanner.kernel.setDialect(scanner.put(bytes), bytes.length, codes[0], codes[1], padded);
  // The word before the list holds where the row starts.
  scanner.kernel.setFieldList(scanner.reserve((1 + fields + SLACK) * 4) + 4, fields);
}

/** Gives a cell's text, with its escapes undone. */
export function cellReader({ quote, escape }: Dialect): (scanner: Scanner, cell: number) => string {
  const [mark, prefix] = [quote || '', escape ?? (quote || '')].map(escapeRegExp);
  const escaped = new RegExp(`${prefix}(${mark}|${prefix})|${mark}(${mark})`, 'g');
  return (scanner, cell) => {
    const text = scanner.textOf(cell);
    return scanner.words[cell + CELL_TAG] & ESCAPED ? text.replace(escaped, '$1$2') : text;
  };
}

/** How many fields each line would have if quotes meant nothing. Blank lines are left out. */
export function lineWidths(lines: string, { delimiter }: Dialect): number[] {
  return lines
    .split('\n')
    .filter((line) => line.trim() !== '')
    .map((line) => line.split(delimiter).length);
}
