import { inspect } from 'node:util';
import type { InputFormat, InputOptions, OutputFormat, OutputOptions } from '../job/format-options.js';
import { encodingName, RAW_BYTES } from './text/encoding.js';

const INPUT_FORMATS: InputFormat[] = ['lines', 'jsonl', 'csv', 'tsv', 'parquet', 'file', 'blocks'];
const OUTPUT_FORMATS: OutputFormat[] = ['text', 'jsonl', 'csv', 'tsv', 'parquet', 'bytes'];
const TABLE_FORMATS = ['csv', 'tsv', 'parquet'];

/** Says what an option must be, if the value is not that. */
type Check = (value: unknown, format: string) => string | false;

const checkColumns: Check = (value, format) => {
  if (!TABLE_FORMATS.includes(format)) return `left out, as '${format}' has no columns`;
  const isNames = Array.isArray(value) && value.length > 0 && value.every((name) => typeof name === 'string');
  return !(isNames && new Set(value).size === value.length) && 'an array of different names';
};

// The flags for encoding, delimiter and skipRows reach every input of a job, so a format may be given one that it has
// no use for.
const INPUT_CHECKS: Partial<Record<keyof InputOptions, Check>> = {
  encoding: (value, format) => {
    if (value === RAW_BYTES) return format !== 'file' && format !== 'blocks' && `a text encoding for '${format}'`;
    return !isEncoding(value) && 'the name of an encoding, such as utf-8, latin1, windows-1252, utf-16le or shift_jis';
  },
  delimiter: (value) =>
    (typeof value !== 'string' || !/^[^"\r\n]+$/.test(value)) && 'one or more characters, but no quote or line break',
  skipRows: (value) => !(Number.isSafeInteger(value) && (value as number) >= 0) && 'a whole number, 0 or more',
  columns: checkColumns,
};

const OUTPUT_CHECKS: Partial<Record<keyof OutputOptions, Check>> = {
  compression: (value) => value !== 'gzip' && "'gzip'",
  columns: checkColumns,
  escapeFormulas: (value) => typeof value !== 'boolean' && 'true or false',
};

export function checkInputOptions(options: InputOptions): void {
  checkOptions('input', options, INPUT_FORMATS, INPUT_CHECKS);
}

export function checkOutputOptions(options: OutputOptions): void {
  checkOptions('output', options, OUTPUT_FORMATS, OUTPUT_CHECKS);
}

function checkOptions(
  side: string,
  { format, ...options }: { format: string },
  formats: string[],
  checks: Record<string, Check>,
): void {
  if (!formats.includes(format)) {
    throw new TypeError(`the ${side} format must be one of ${formats.join(', ')}, not ${inspect(format)}`);
  }
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(checks, name)) {
      throw new TypeError(`there is no ${side} option '${name}'; there are ${Object.keys(checks).join(', ')}`);
    }
    const wanted = value !== undefined && checks[name](value, format);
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
