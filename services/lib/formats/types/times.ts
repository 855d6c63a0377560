import { DAY_MS } from '../../job/units.js';
import { formatReader, readIso } from './date-format.js';
import { Misfit, OTHERWISE_HINT, type Spelling } from './spelling.js';
import { zoneResolver } from './time-zone.js';

export type TimeKind = 'date' | 'timestamp';

const MAX_MS = 8.64e15;
export const LIKELY_FORMATS = [
  ...['/', '.', '-'].flatMap((mark) =>
    ['%d %m %Y', '%m %d %Y', '%Y %m %d', '%d %m %y', '%m %d %y', '%d %b %Y', '%d %b %y'].map((format) =>
      format.replaceAll(' ', mark),
    ),
  ),
  ...['%d %b %Y', '%b %d, %Y', '%b %d %Y', '%a, %d %b %Y', '%a, %b %d, %Y', '%d/%b/%Y:%T %z', '%Y-%m'],
];
const HAS_TIME = new Misfit('has a time of day', "Make the column a 'timestamp' in types.");
let likelyReaders: [string, ReturnType<typeof formatReader>][] | undefined;

/** Gives milliseconds since 1970. ISO 8601 is read beside `dateFormat`, where a text has not that format's shape. */
export function timeReader(
  kind: TimeKind,
  { dateFormat, timeZone = 'UTC' }: Spelling,
): (text: string) => number | Misfit {
  const readFormat = dateFormat === undefined ? undefined : formatReader(dateFormat);
  const resolve = zoneResolver(timeZone);
  const expected = dateFormat === undefined ? 'ISO 8601' : `the dateFormat '${dateFormat}'`;
  return (text) => {
    const time = readFormat?.(text) ?? readIso(text);
    if (time === undefined) return new Misfit(`is not a ${kind} in ${expected}`, advice(text));
    const { ms, offsetMs } = time;
    if (!(Math.abs(ms - (offsetMs ?? 0)) <= MAX_MS)) return new Misfit(`does not exist in ${expected}`, advice(text));
    // A day is the same in every zone.
    if (kind === 'date') return fitInstant(kind, ms);
    const instant = offsetMs === undefined ? resolve(ms) : ms - offsetMs;
    if (!Number.isNaN(instant)) return instant;
    return new Misfit(`is a time that the clocks of ${timeZone} skipped`, 'Check the input option timeZone.');
  };
}

export function fitInstant(kind: TimeKind, ms: number): number | Misfit {
  if (!(Math.abs(ms) <= MAX_MS)) {
    return new Misfit(
      'is beyond the range of a Date',
      "A number counts milliseconds. Make the column a 'bigint' in types.",
    );
  }
  return kind === 'date' && ms % DAY_MS !== 0 ? HAS_TIME : Math.floor(ms);
}

function advice(text: string): string {
  if (/^\d{9,14}$/.test(text)) {
    return "For seconds since 1970, set the input option dateFormat: '%s'; for milliseconds, '%Q'.";
  }
  if (/^\d{5}([.,]\d+)?$/.test(text)) {
    return "No dateFormat reads a spreadsheet's count of days. Save the column as dates, or make it a 'number' in types.";
  }
  likelyReaders ??= LIKELY_FORMATS.map((format) => [format, formatReader(format)]);
  const fitting = likelyReaders.filter(([, read]) => Number.isFinite(read(text)?.ms)).map(([format]) => `'${format}'`);
  if (fitting.length > 0) return `Set the input option dateFormat, perhaps to ${fitting.join(' or ')}.`;
  return `Say how dates are written with the input option dateFormat, such as '%d/%m/%Y %H:%M'. ${OTHERWISE_HINT}`;
}
