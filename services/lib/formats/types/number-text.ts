// From the ways that people write a number to the one that JavaScript reads.
import { inspect } from 'node:util';
import { escapeRegExp, Misfit, OTHERWISE_HINT, type Spelling } from './spelling.js';

type Marks = Pick<Spelling, 'decimalMark' | 'thousandsMark'>;

const SPACES = ' \u00a0\u202f\u2009';
const APOSTROPHES = "'’";
const NOT_FINITE = /^([+-]?)(?:(nan)|inf|infinity|∞)$/i;
export const LIKELY_MARKS: Marks[] = [
  {},
  { thousandsMark: ',' },
  { decimalMark: ',' },
  { decimalMark: ',', thousandsMark: '.' },
  ...[' ', "'", '_'].flatMap((thousandsMark) => [{ thousandsMark }, { decimalMark: ',', thousandsMark }]),
];
let likelyReaders: [Marks, (text: string) => string | undefined][] | undefined;

/** Gives the number with no grouping, a point, and any sign in front; or `NaN`, `Infinity` or `-Infinity`. */
export function numberReader(marks: Marks): (text: string) => string | Misfit {
  const read = plainReader(marks);
  return (text) => read(text) ?? notFinite(text) ?? new Misfit('is not a number', advice(text));
}

function plainReader({ decimalMark = '.', thousandsMark }: Marks): (text: string) => string | undefined {
  // Nobody can see which space or apostrophe a spreadsheet wrote.
  const alike = [SPACES, APOSTROPHES].find((marks) => marks.includes(thousandsMark ?? '-'));
  const group = `(?:${[...(alike ?? thousandsMark ?? '')].map(escapeRegExp).join('|')})`;
  // Groups of three, or of two before the last as in India. Anything else shows that the mark means something else.
  const grouped = thousandsMark ? `|[1-9]\\d{0,2}(?:${group}\\d{3})+|[1-9]\\d?(?:${group}\\d\\d)+${group}\\d{3}` : '';
  const pattern = new RegExp(
    `^([+\\-−(]?)(\\d*${grouped})(?:${escapeRegExp(decimalMark)}(\\d*))?([eE][+-]?\\d+)?([-)]?)$`,
  );
  return (text) => {
    const match = pattern.exec(text);
    if (match === null) return undefined;
    const [, before, whole, fraction = '', exponent = '', after] = match;
    const signs = before + after;
    // Ledgers write a negative number as (5) or 5-.
    if ((whole === '' && fraction === '') || (signs.length === 2 ? signs !== '()' : signs === '(' || signs === ')')) {
      return undefined;
    }
    const digits = thousandsMark ? whole.replace(/\D/g, '') : whole;
    return `${signs === '' || signs === '+' ? '' : '-'}${digits || '0'}${fraction && '.'}${fraction}${exponent}`;
  };
}

function notFinite(text: string): string | undefined {
  const match = NOT_FINITE.exec(text);
  if (match === null) return undefined;
  return match[2] ? 'NaN' : `${match[1] === '-' ? '-' : ''}Infinity`;
}

function advice(text: string): string {
  likelyReaders ??= LIKELY_MARKS.map((marks) => [marks, plainReader(marks)]);
  const ways = new Map<string, string>();
  for (const [marks, read] of likelyReaders) {
    const number = read(text);
    if (number === undefined || ways.has(number)) continue;
    const options = Object.entries(marks).map(([name, mark]) => `${name}: ${inspect(mark)}`);
    const wanted = options.length > 0 ? `set ${options.join(' and ')}` : 'leave out decimalMark and thousandsMark';
    ways.set(number, `if it means ${number}, ${wanted}`);
  }
  if (ways.size > 0) return `Among the input's options, ${[...ways.values()].join('; ')}.`;
  if (!/\d/.test(text)) return OTHERWISE_HINT;
  return `A number has no unit, and no marks but the input's decimalMark and thousandsMark. ${OTHERWISE_HINT}`;
}
