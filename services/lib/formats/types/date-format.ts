// Reads the parts of a date and time, as ISO 8601 or a strftime pattern lays them out.
import { escapeRegExp } from './spelling.js';

/** What a text says, before any time zone is applied. */
export interface WallTime {
  /** Since 1970, as if the clock were in UTC. NaN if there is no such day or time. */
  ms: number;
  /** How far the clock is ahead of UTC, if the text says. */
  offsetMs?: number;
}

type Part =
  | 'year'
  | 'shortYear'
  | 'month'
  | 'monthName'
  | 'day'
  | 'dayOfYear'
  | 'hour'
  | 'half'
  | 'minute'
  | 'second'
  | 'fraction'
  | 'zone'
  | 'epochSeconds'
  | 'epochMs';
type Parts = Partial<Record<Part, string>>;

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const MONTH_NAME = `(?<monthName>${MONTHS.flatMap((name) => [name, name.slice(0, 3)]).join('|')}|sept)`;
const ZONE = String.raw`(?<zone>Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)`;
const CLOCK = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?`;
const ANY_TIME = String.raw`(?:(?:T|,?\s+)${CLOCK}(?:\s*(?<half>[AP]M))?\s*${ZONE}?)?`;
const ISO_EXTENDED = new RegExp(String.raw`^(?<year>\d{4}|[+-]\d{6})-(?<month>\d\d?)-(?<day>\d\d?)${ANY_TIME}$`, 'i');
const ISO_BASIC = new RegExp(
  String.raw`^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)` +
    String.raw`(?:T(?<hour>\d\d)(?<minute>\d\d)(?:(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?${ZONE}?)?$`,
);

const SHORTHANDS: Record<string, string> = { F: '%Y-%m-%d', D: '%m/%d/%y', T: '%H:%M:%S', R: '%H:%M' };
const DIRECTIVES: Record<string, string> = {
  Y: String.raw`(?<year>\d{4})`,
  y: String.raw`(?<shortYear>\d\d)`,
  m: String.raw`(?<month>\d\d?)`,
  b: MONTH_NAME,
  B: MONTH_NAME,
  h: MONTH_NAME,
  d: String.raw`(?<day>\d\d?)`,
  e: String.raw` ?(?<day>\d\d?)`,
  j: String.raw`(?<dayOfYear>\d{1,3})`,
  a: '[a-z]{3,9}',
  A: '[a-z]{3,9}',
  H: String.raw`(?<hour>\d\d?)`,
  I: String.raw`(?<hour>\d\d?)`,
  p: '(?<half>[AP]M)',
  M: String.raw`(?<minute>\d\d?)`,
  S: String.raw`(?<second>\d\d?)`,
  f: String.raw`(?<fraction>\d+)`,
  z: ZONE,
  Z: ZONE,
  s: String.raw`(?<epochSeconds>-?\d+)`,
  Q: String.raw`(?<epochMs>-?\d+)`,
  '%': '%',
};

export function readIso(text: string): WallTime | undefined {
  const parts = (ISO_EXTENDED.exec(text) ?? ISO_BASIC.exec(text))?.groups;
  return parts && wallTime(parts);
}

/**
 * One format serves all the columns of an input, so its time of day may be missing from a text, and one that has none
 * may be followed by one. Throws a `TypeError` for a pattern that cannot be read by.
 */
export function formatReader(format: string): (text: string) => WallTime | undefined {
  const refuse = (cause: string): never => {
    throw new TypeError(`the input option dateFormat is '${format}', which ${cause}`);
  };
  const longhand = format.replace(/%[-:]?(.)/g, (_, letter: string) => SHORTHANDS[letter] ?? `%${letter}`);
  const tokens: string[] = longhand.match(/%.?|\s+|[^]/g) ?? [];
  const has = (letters: string): boolean => tokens.some((token) => token[0] === '%' && letters.includes(token[1]));
  const sources = tokens.map((token, index) => {
    if (token[0] !== '%') return token.trim() === '' ? '\\s+' : escapeRegExp(token);
    const known = Object.keys({ ...DIRECTIVES, ...SHORTHANDS }).join(' %');
    const source = DIRECTIVES[token[1]] ?? refuse(`has ${token}; there are %${known}`);
    // With nothing between two numbers, only their full widths tell where one ends.
    const isPacked = [tokens[index - 1], tokens[index + 1]].some((next) => /^%[YymdHIMS]/.test(next ?? ''));
    return isPacked ? source.replace('\\d\\d?', '\\d\\d') : source;
  });
  if (!has('sQ') && !has('Yy')) refuse('has no year');
  if (has('I') && !has('p')) refuse('has %I without %p; for hours up to 23, write %H');
  if (!has('HI') && has('M')) refuse('has minutes (%M) but no hour; the month is %m');

  const dateEnd = tokens.findLastIndex((token) => /^%[YymbBhdej]/.test(token)) + 1;
  const timeStart = tokens.findIndex((token) => /^%[HI]/.test(token));
  const time = sources.slice(dateEnd).join('');
  const rest = timeStart >= dateEnd ? `(?:${time})?` : time + (has('HIzZsQpSf') ? '' : ANY_TIME);
  let pattern: RegExp;
  try {
    pattern = new RegExp(`^${sources.slice(0, dateEnd).join('')}${rest}$`, 'i');
  } catch {
    refuse('has a part twice');
  }
  return (text) => {
    const parts = pattern.exec(text)?.groups;
    return parts && wallTime(parts);
  };
}

/** Of `Z`, `+02`, `-0330` or `+05:45`. */
export function offsetOf(zone: string): number {
  const [, sign, hours = '0', minutes = '0'] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  if (Number(hours) > 23 || Number(minutes) > 59) return NaN;
  return (sign === '-' ? -60_000 : 60_000) * (Number(hours) * 60 + Number(minutes));
}

function wallTime(parts: Parts): WallTime {
  const fractionMs = Number((parts.fraction ?? '').slice(0, 3).padEnd(3, '0'));
  if (parts.epochMs) return { ms: Number(parts.epochMs), offsetMs: 0 };
  if (parts.epochSeconds) {
    const sign = parts.epochSeconds.startsWith('-') ? -1 : 1;
    return { ms: Number(parts.epochSeconds) * 1000 + sign * fractionMs, offsetMs: 0 };
  }
  const ms = midnightOf(parts) + secondsOf(parts) * 1000 + fractionMs;
  return { ms, offsetMs: parts.zone === undefined ? undefined : offsetOf(parts.zone) };
}

function midnightOf({ year, shortYear, month = '1', monthName, day = '1', dayOfYear }: Parts): number {
  // POSIX's rule for two digits: 69 is 1969, and 68 is 2068.
  const fullYear = Number(year ?? Number(shortYear) + (Number(shortYear) < 69 ? 2000 : 1900));
  const monthIndex = monthName ? MONTHS.findIndex((name) => name.startsWith(monthName.toLowerCase())) : +month - 1;
  const date = new Date(0);
  const ms = date.setUTCFullYear(fullYear, monthIndex, Number(dayOfYear ?? day));
  return date.getUTCFullYear() === fullYear && (dayOfYear || date.getUTCMonth() === monthIndex) ? ms : NaN;
}

function secondsOf({ hour = '0', half, minute = '0', second = '0', fraction = '0' }: Parts): number {
  const [hours, minutes, seconds] = [Number(hour), Number(minute), Number(second)];
  const isEndOfDay = hours === 24 && minutes + seconds + Number(fraction) === 0;
  if (minutes > 59 || seconds > 59 || (half ? hours < 1 || hours > 12 : hours > 23 && !isEndOfDay)) return NaN;
  const fullHours = half ? (hours % 12) + (/p/i.test(half) ? 12 : 0) : hours;
  return (fullHours * 60 + minutes) * 60 + seconds;
}
