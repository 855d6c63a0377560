// The CSV scanner against a reader that takes one character at a time.
import { isUtf8 } from 'node:buffer';
import { textConverter } from '../../services/lib/formats/types/convert.js';
import { parseColumns } from '../../services/lib/job/column-types.js';
import type { Dice } from './dice.js';
import { compare, type Outcome, outcomeOf, readAnyhow } from './outcomes.js';
import { spellingFor, textFor, TYPES } from './scalars.js';

const DIALECTS = [
  ...[',', ',', ';', '\t', '::', '¦'].map((delimiter) => ({ delimiter, quote: '"' })),
  { delimiter: ',', quote: "'" },
  { delimiter: ',', quote: '"', escape: '\\' },
  { delimiter: '|', quote: false },
];

interface Row {
  line: number;
  /** As Latin-1, like its cells. */
  source: string;
  cells: { text: string; isQuoted: boolean }[];
  fault?: 'text after quote' | 'unclosed';
}

const latin1 = (text: string) => Buffer.from(text).toString('latin1');
const utf8 = (text: string) => Buffer.from(text, 'latin1').toString();

function* rowsOf(text: string, { delimiter, quote, escape = quote }): Generator<Row> {
  let at = 0;
  const atCellEnd = () => at >= text.length || text[at] === '\n' || text.startsWith(latin1(delimiter), at);
  const plain = () => {
    const start = at;
    while (!atCellEnd()) at++;
    return text.slice(start, text[at] === '\n' && text[at - 1] === '\r' ? at - 1 : at);
  };
  const quoted = (row: Row) => {
    let cell = '';
    for (at++; at < text.length; cell += text[at++]) {
      const isEscape = text[at] === quote || text[at] === escape;
      if (isEscape && (text[at + 1] === quote || (text[at] !== quote && text[at + 1] === escape))) at++;
      else if (text[at] === quote) break;
    }
    if (at++ >= text.length) row.fault = 'unclosed';
    else if (utf8(plain()).trim() !== '') row.fault = 'text after quote';
    return cell;
  };
  for (let line = 1; at < text.length; at++) {
    const [start, row] = [at, { line, source: '', cells: [] } as Row];
    for (; ; at += latin1(delimiter).length) {
      const isQuoted = text[at] === quote;
      row.cells.push({ text: isQuoted ? quoted(row) : plain(), isQuoted });
      if (at >= text.length || text[at] === '\n') break;
    }
    row.source = text.slice(start, Math.min(at, text.length - 1));
    line += row.source.split('\n').length;
    yield row;
  }
}

function fileFor(dice: Dice, names: string[], { delimiter, quote, escape, types }): Buffer {
  const marks = [delimiter, quote || '"', ' ', 'é', '\u00a0', '\\', ':', '\n', '\r\n'];
  const cell = (name: string) => {
    const text = textFor(dice, types[name], marks);
    if (!quote || (!dice.oneIn(6) && !/[\n"']/.test(text) && !text.includes(delimiter))) return text;
    const escaped = escape ? text.replace(/["\\]/g, '\\$&') : text.replaceAll(quote, quote + quote);
    return quote + escaped + quote + (dice.oneIn(9) ? ' ' : '');
  };
  const header = names.join(delimiter);
  const damageEvery = dice.pick([3, 20, 1e6]);
  const rows = dice.upTo(dice.oneIn(100) ? 2000 : 12, () => {
    const text = dice.oneIn(20) ? dice.pick([header, '', ` ${delimiter}`]) : names.map(cell).join(delimiter);
    const row = Buffer.from(text + dice.pick(['\n', '\n', '\r\n']));
    return dice.oneIn(damageEvery) ? dice.damage(row, latin1(`${delimiter}${quote || ''}\\ \r\n0-.é`)) : row;
  });
  // Enough whole rows that damage cannot pass for a delimiter at the end of each.
  const top = `${header}\n${`${names.map(() => 1).join(delimiter)}\n`.repeat(10)}`;
  return Buffer.concat([Buffer.from(top), ...rows]);
}

export async function fuzzCsv(dice: Dice): Promise<string[]> {
  const names = Array.from({ length: dice.pick([2, 3, 5, 20]) }, (_, index) => `c${index}`);
  const types = Object.fromEntries(dice.upTo(2, () => [dice.pick(names), dice.pick(TYPES)]));
  const wanted = dice.oneIn(2) ? names : names.filter(() => dice.oneIn(2));
  const demand = { fields: new Map(wanted.map((name) => [name, 'all'])), shareable: new Set(wanted.slice(1)) };
  const options = { format: 'csv', types, demand, ...dice.pick(DIALECTS), ...spellingFor(dice) };
  const file = fileFor(dice, names, options);

  const converters = new Map(parseColumns(types).map((column) => [column.name, textConverter(column, options)]));
  const valueOf = (name: string, { text, isQuoted }) =>
    converters.has(name) ? converters.get(name)(utf8(text), isQuoted) : utf8(text);
  const isWhole = ({ fault, cells }: Row) => !fault && cells.length === names.length;
  const outcome = (row: Row): Outcome =>
    isWhole(row) && isUtf8(Buffer.from(row.source, 'latin1'))
      ? outcomeOf(row.line, () =>
          Object.fromEntries(wanted.map((name) => [name, valueOf(name, row.cells[names.indexOf(name)])])),
        )
      : [row.line];
  const isRecord = ({ source, cells }: Row) =>
    utf8(source).replace(/\r$/, '') !== names.join(options.delimiter) &&
    cells.some(({ text, isQuoted }) => isQuoted || utf8(text).trim() !== '');
  const rows = [...rowsOf(file.toString('latin1').replace(/\n?$/, '\n'), options)].filter(isRecord);

  const found = await readAnyhow(dice, file, options);
  // A row of several lines that is not whole may have swallowed others. One that never ends surely has.
  const suspects = rows.filter((row) => !isWhole(row) && row.source.includes('\n'));
  const isRefused = suspects.some(({ fault }) => fault === 'unclosed' || found === undefined);
  return compare(found, isRefused ? undefined : rows.map(outcome), { file: file.toString(), options });
}
