import { isUtf8 } from 'node:buffer';
import type { InputOptions } from '../../job/format-options.js';
import type { InputFile } from '../../job/spec.js';
import { HEAD_BYTES, unreadable } from '../byte-ranges.js';
import { countLines, Scanner } from '../scan/scanner.js';
import * as tape from '../scan/tape.js';
import { ENCODING_HINT } from '../text/encoding.js';
import { LineBlocks } from '../text/line-blocks.js';
import { LF, passLines, type TextFile } from '../text/text-file.js';
import { cellReader, type Dialect, QUOTE_HINT, setDialect } from './dialect.js';

const DELIMITERS = [',', ';', '\t', '|'];
const SAMPLE_ROWS = 20;
const TOP_BYTES = HEAD_BYTES / 2;
const TOP_LINES = 4;
export const LAYOUT_HINT =
  'If there are lines above the header, pass --skip-rows; if the fields are separated otherwise, pass --delimiter.';

/** What the top of a CSV file says about the rest. */
export interface CsvLayout {
  dialect: Dialect;
  /** Empty for a column that has no name. */
  names: string[];
  /** How many fields a row may have. It needs none after the last named one. */
  width: number;
  /** How many lines come before the first row of data. */
  lines: number;
  /** The header's line, if a row that equals it can only be a repeat. */
  header?: Buffer;
  /** The first rows of data, the same for every split. */
  top: Buffer;
}

interface Row {
  bytes: Buffer;
  /** 0 if its quotes are wrong. */
  fields: number;
  /** How many lines lie before it. */
  line: number;
  hasLineBreaks: boolean;
}

export async function readLayout(source: TextFile, options: InputOptions): Promise<CsvLayout> {
  const { file } = source;
  let top = await topLines(source, options.skipRows);
  // Excel's way to name the delimiter.
  const declared = /^"?sep=([^"\r\n])"?\r?\n/i.exec(top.toString('utf8', 0, 16))?.[1];
  if (declared !== undefined) top = top.subarray(top.indexOf(LF) + 1);
  const above = (options.skipRows ?? 0) + (declared === undefined ? 0 : 1);
  const given = options.delimiter === '\\t' ? '\t' : options.delimiter;
  const delimiter = given ?? declared ?? (options.format === 'tsv' ? '\t' : chooseDelimiter(top, options, file));
  if (options.columns) {
    const dialect = { delimiter, quote: options.quote ?? '"', escape: options.escape };
    const width = widthOf(options.columns.length, firstRows(top, dialect), dialect);
    return { dialect, names: [...options.columns], width, lines: above, top };
  }

  const dialect = dialectOf(top, delimiter, options);
  const [header, ...rows] = firstRows(top, dialect);
  if (!header) return { dialect, names: [], width: 0, lines: above + countLines(top), top };
  const names = columnNames(header, dialect, file);
  const lines = header.line + passLines(header.bytes, Infinity).lines + 1;
  // A lone column may well hold its own name, as a list of words does.
  const canRepeat = names.length > 1 && !header.hasLineBreaks;
  return {
    dialect,
    names,
    width: widthOf(names.length, rows, dialect),
    lines: above + lines,
    header: canRepeat ? header.bytes : undefined,
    top: top.subarray(passLines(top, lines).end),
  };
}

/** The first rows that are not blank. One that `text` cuts short comes last. */
export function firstRows(text: Buffer, dialect: Dialect, most = SAMPLE_ROWS): Row[] {
  return Scanner.borrow((scanner) => {
    setDialect(scanner, dialect);
    // No row has so few fields, so each one's status has their number.
    scanner.kernel.setTable(0, 0, 0, 0, 0);
    scanner.setPlan([], most);
    const found = scanner.kernel.scanCsv(scanner.load(text), text.length);
    const rows = Array.from({ length: found }, (_, index): Row => {
      const head = scanner.words.subarray(scanner.tapeStart + index * scanner.recordWords);
      const status = head[tape.HEAD_STATUS];
      return {
        bytes: text.subarray(head[tape.HEAD_START], head[tape.HEAD_END]),
        fields: status & tape.WRONG_WIDTH ? status >>> tape.FIELD_SHIFT : 0,
        line: head[tape.HEAD_LINE],
        hasLineBreaks: (status & tape.HAS_LINE_BREAKS) !== 0,
      };
    });
    const rest = text.subarray(scanner.kernel.bytesScanned());
    if (found === most || rest.length === 0) return rows;
    return [...rows, { bytes: rest, fields: 0, line: scanner.kernel.linesScanned(), hasLineBreaks: true }];
  });
}

async function topLines(source: TextFile, skipLines?: number): Promise<Buffer> {
  const taken: Buffer[] = [];
  let [bytes, lines] = [0, 0];
  for await (const block of await LineBlocks.open(source, { from: 0, to: source.file.bytes }, skipLines)) {
    taken.push(block);
    bytes += block.length;
    lines += passLines(block, TOP_LINES).lines;
    if (bytes >= TOP_BYTES && lines >= TOP_LINES) break;
  }
  const top = taken.length === 1 ? taken[0] : Buffer.concat(taken);
  return top.subarray(0, Math.max(top.indexOf(LF, TOP_BYTES - 1) + 1 || bytes, passLines(top, TOP_LINES).end));
}

/** A header typed as `id, name, city` shows that the spaces in the rows are for the eye too. */
function dialectOf(top: Buffer, delimiter: string, { quote = '"', escape }: InputOptions): Dialect {
  const [, ...later] = firstRows(top, { delimiter, quote: false }, 1)[0]?.bytes.toString().split(delimiter) ?? [];
  return { delimiter, quote, escape, padded: later.length > 0 && later.every((field) => field.startsWith(' ')) };
}

/**
 * One more than the header has, if most rows end with a delimiter that it lacks. In a few rows alone, that would be the
 * sign of a delimiter inside a field.
 */
function widthOf(columns: number, rows: Row[], { delimiter }: Dialect): number {
  const ended = rows.filter(
    ({ fields, bytes }) => fields === columns + 1 && bytes.toString().replace(/ +$/, '').endsWith(delimiter),
  );
  return ended.length > rows.length / 2 ? columns + 1 : columns;
}

/** Of the delimiters that cut the header, the one that cuts most rows into as many fields, then into the most. */
function chooseDelimiter(top: Buffer, options: InputOptions, file: InputFile): string {
  const usable = DELIMITERS.filter((delimiter) => delimiter !== options.quote && delimiter !== options.escape);
  const trials = usable
    .filter((delimiter) => top.includes(delimiter.charCodeAt(0)))
    .map((delimiter) => {
      const dialect = dialectOf(top, delimiter, options);
      const [header, ...rows] = firstRows(top, dialect);
      const fields = header?.fields ?? 0;
      const width = widthOf(fields, rows, dialect);
      const misfits = rows.filter((row) => row.fields < fields || row.fields > width).length / Math.max(1, rows.length);
      return { delimiter, fields, rows, misfits };
    });
  const [best, second] = trials
    .filter(({ fields }) => fields > 1)
    .sort((a, b) => a.misfits - b.misfits || b.fields - a.fields);
  if (second?.misfits === 0 && second.fields === best.fields) {
    const choices = `${JSON.stringify(best.delimiter)} or by ${JSON.stringify(second.delimiter)}`;
    throw unreadable(file, `its fields may be separated by ${choices}`, 'Pass --delimiter.');
  }
  if (best) return best.delimiter;

  // Under a title, a table with another delimiter would pass for one column. One with commas is refused by its rows.
  const table = trials.find(
    ({ delimiter, rows }) => delimiter !== ',' && rows.filter(({ fields }) => fields > 1).length > rows.length / 2,
  );
  if (table) {
    const cause = `its header has one column, but the lines below are separated by ${JSON.stringify(table.delimiter)}`;
    throw unreadable(file, cause, 'If there is a title, pass --skip-rows; if it has one column, pass --delimiter ",".');
  }
  return usable[0];
}

function columnNames({ bytes, fields }: Row, dialect: Dialect, file: InputFile): string[] {
  if (!isUtf8(bytes)) throw unreadable(file, 'its header is not valid UTF-8', ENCODING_HINT);
  if (fields === 0) {
    throw unreadable(
      file,
      'in its header, a quote is never closed or has text after it',
      `${LAYOUT_HINT} ${QUOTE_HINT}`,
    );
  }
  const names = Scanner.borrow((scanner) => {
    setDialect(scanner, dialect, fields);
    scanner.kernel.setTable(fields, fields, 0, 0, 0);
    scanner.setPlan(
      Array.from({ length: fields }, (_, column) => ({ kind: tape.AS_IT_IS, column })),
      1,
    );
    scanner.kernel.scanCsv(scanner.load(Buffer.concat([bytes, Buffer.of(LF)])), 1);
    scanner.latin1 = bytes.toString('latin1');
    const [read, firstCell] = [cellReader(dialect), scanner.tapeStart + tape.HEAD_WORDS];
    return Array.from({ length: fields }, (_, column) => read(scanner, firstCell + column * tape.CELL_WORDS).trim());
  });
  return withRepeatsNumbered(names);
}

function withRepeatsNumbered(names: string[]): string[] {
  const taken = new Set(names);
  const lastNumbers = new Map<string, number>();
  return names.map((name) => {
    let number = (lastNumbers.get(name) ?? 0) + 1;
    while (number > 1 && taken.has(`${name}_${number}`)) number++;
    lastNumbers.set(name, number);
    return number === 1 || name === '' ? name : `${name}_${number}`;
  });
}
