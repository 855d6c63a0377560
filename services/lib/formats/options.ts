import { inspect, types } from 'node:util';
import { type ColumnTypes, parseColumns } from '../job/column-types.js';
import type { InputFormat, InputOptions, OutputFormat, OutputOptions } from '../job/format-options.js';
import { encodingName, RAW_BYTES } from './text/encoding.js';
import { formatReader } from './types/date-format.js';

const INPUT_FORMATS: InputFormat[] = ['lines', 'jsonl', 'json', 'csv', 'tsv', 'parquet', 'file', 'blocks'];
const OUTPUT_FORMATS: OutputFormat[] = ['text', 'jsonl', 'csv', 'tsv', 'parquet', 'bytes'];
const CSV_FORMATS = ['csv', 'tsv'];
const TABLE_FORMATS = [...CSV_FORMATS, 'parquet'];

type AnyOptions = Partial<Omit<InputOptions, 'format' | 'compression'>> & { format: string };
/** Says what an option must be, if the value is not that. */
type Check = (value: unknown, options: AnyOptions) => string | false;
type Checks<Options> = Record<Exclude<keyof Options, 'format'>, Check>;

const onlyFor =
  (formats: string[], lacking: string, check: Check): Check =>
  (value, options) =>
    formats.includes(options.format) ? check(value, options) : `left out, as '${options.format}' has no ${lacking}`;

const checkBoolean: Check = (value) => typeof value !== 'boolean' && 'true or false';

const checkColumns = onlyFor(
  TABLE_FORMATS,
  'columns',
  (value) =>
    !(isStrings(value) && value.length > 0 && new Set(value).size === value.length) && 'an array of different names',
);

const checkTypes: Check = (value) => {
  if (!isPlainObject(value)) return "an object that gives columns their types, such as { price: 'number' }";
  parseColumns(value as ColumnTypes);
  return false;
};

// The flags for encoding, delimiter and skipRows reach every input of a job, so a format may be given one that it has
// no use for. Any format may have types, and the options that go with them, for the fields that its folders give.
const INPUT_CHECKS: Checks<InputOptions> = {
  encoding: (value, { format }) => {
    if (value === RAW_BYTES) return format !== 'file' && format !== 'blocks' && `a text encoding for '${format}'`;
    return !isEncoding(value) && 'the name of an encoding, such as utf-8, latin1, windows-1252, utf-16le or shift_jis';
  },
  delimiter: (value, { format, quote = '"' }) => {
    if (format === 'lines') return !isText(value) && 'one or more characters';
    const isValid = isText(value) && !/[\r\n]/.test(value) && !(quote && value.includes(quote));
    return !isValid && 'one or more characters, but no quote or line break';
  },
  skipRows: (value) => !(Number.isSafeInteger(value) && (value as number) >= 0) && 'a whole number, 0 or more',
  columns: checkColumns,
  types: checkTypes,
  decimalMark: (value) => !isMark(value) && "one character that is no digit or sign, such as ','",
  thousandsMark: (value, { decimalMark = '.' }) => {
    if (!isMark(value)) return "one character that is no digit or sign, such as ','";
    return value === decimalMark && `different from decimalMark, which is ${inspect(decimalMark)}`;
  },
  dateFormat: (value) => {
    if (!isText(value) || !value.includes('%')) return "a pattern as in strftime, such as '%d/%m/%Y'";
    formatReader(value);
    return false;
  },
  timeZone: (value) => !isTimeZone(value) && "the name of a time zone, such as 'Europe/Paris', or an offset: '+02:00'",
  nulls: (value) => !isStrings(value) && "an array of the texts that stand for null, such as ['N/A']",
  quote: onlyFor(
    CSV_FORMATS,
    'quotes',
    (value) => value !== false && !isAsciiCharacter(value) && 'one ASCII character, or false for none',
  ),
  escape: onlyFor(CSV_FORMATS, 'quotes', (value, { delimiter }) => {
    if (!isAsciiCharacter(value)) return "one ASCII character, such as '\\\\'";
    return value === delimiter && 'different from the delimiter';
  }),
  path: onlyFor(
    ['json'],
    'document to look into',
    (value) => !isText(value) && "the name of the field that holds the records, such as 'Records'",
  ),
  dropMark: checkBoolean,
  partitions: checkBoolean,
  where: (value) =>
    !(isPlainObject(value) && Object.values(value).every(isCondition)) &&
    '{ field: value } or { field: { from, before } }, with strings, numbers, bigints, booleans or Dates',
  compression: (value) =>
    value !== 'none' && value !== 'auto' && "'none' or 'auto': a file's compression is found from the file",
};

const OUTPUT_CHECKS: Checks<OutputOptions> = {
  compression: (value) => value !== 'gzip' && value !== 'zstd' && "'gzip' or 'zstd'",
  columns: checkColumns,
  types: onlyFor([...TABLE_FORMATS, 'jsonl'], 'columns', checkTypes),
  escapeFormulas: checkBoolean,
};

export function checkInputOptions(options: InputOptions): void {
  checkOptions('input', options, INPUT_FORMATS, INPUT_CHECKS);
}

export function checkOutputOptions(options: OutputOptions): void {
  checkOptions('output', options, OUTPUT_FORMATS, OUTPUT_CHECKS);
}

function checkOptions(side: string, all: AnyOptions, formats: string[], checks: Record<string, Check>): void {
  const { format, ...options } = all;
  if (!formats.includes(format)) {
    throw new TypeError(`the ${side} format must be one of ${formats.join(', ')}, not ${inspect(format)}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name)) {
      throw new TypeError(`there is no ${side} option '${name}'; there are ${Object.keys(checks).join(', ')}`);
    }
    const wanted = value !== undefined && checks[name](value, all);
    if (wanted) throw new TypeError(`the ${side} option ${name} is ${inspect(value)}, and must be ${wanted}`);
  }
}

function isEncoding(label: unknown): boolean {
  try {
    return typeof label === 'string' && encodingName(label) !== '';
  } catch {
    return false;
  }
}

function isTimeZone(name: unknown): boolean {
  if (!isText(name)) return false;
  try {
    // Node 20's Intl knows no offsets.
    return /^[+-](0\d|1[0-4]):[0-5]\d$/.test(name) || Boolean(new Intl.DateTimeFormat('en', { timeZone: name }));
  } catch {
    return false;
  }
}

function isCondition(value: unknown): boolean {
  if (!isPlainObject(value)) return value === null || isComparable(value);
  const bounds = Object.entries(value);
  return bounds.every(([name, bound]) => /^(from|before)$/.test(name) && (bound === undefined || isComparable(bound)));
}

function isComparable(value: unknown): boolean {
  if (typeof value === 'number' || types.isDate(value)) return !Number.isNaN(Number(value));
  return ['string', 'bigint', 'boolean'].includes(typeof value);
}

function isPlainObject(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

function isText(value: unknown): value is string {
  return typeof value === 'string' && value !== '';
}

function isStrings(value: unknown): value is string[] {
  return Array.isArray(value) && value.every((item) => typeof item === 'string');
}

function isMark(value: unknown): boolean {
  return typeof value === 'string' && /^[^\d+\-\r\n]$/.test(value);
}

function isAsciiCharacter(value: unknown): boolean {
  return typeof value === 'string' && /^[!-~]$/.test(value);
}
