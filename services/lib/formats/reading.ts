// An input's options on their way from the process that loads the plugin to the one that finds the files.
import { types } from 'node:util';
import type { InputOptions } from '../job/format-options.js';
import type { JobShape, Settings } from '../job/spec.js';

/** A shape as planning gets it. The readings serve only to find the files, and stay out of the job's spec. */
export interface DescribedShape extends JobShape {
  /** By the input's name, from `encodeReading`. */
  readings?: Record<string, string>;
  /** Of a pipeline, which has no shape until its inputs are found: the `Description` that it is planned from. */
  pipeline?: object;
}

type Tagged = { tag: 'date' | 'bigint'; text: string };

/** JSON that keeps the Dates and bigints of `where`. */
export function encodeReading(options: InputOptions): string {
  return JSON.stringify(options, function (this: Record<string, unknown>, key, value: unknown) {
    if (types.isDate(this[key])) return { tag: 'date', text: value };
    if (typeof value === 'bigint') return { tag: 'bigint', text: String(value) };
    return typeof value === 'number' && !Number.isFinite(value) ? Math.sign(value) * Number.MAX_VALUE : value;
  });
}

export function decodeReading(reading: string): InputOptions {
  const { where, ...options } = JSON.parse(reading) as InputOptions;
  if (where === undefined) return options;
  const revive = (key: string, value: Tagged | null): unknown => {
    if (key === '' || typeof value?.text !== 'string') return value;
    return value.tag === 'date' ? new Date(value.text) : BigInt(value.text);
  };
  return { ...options, where: JSON.parse(JSON.stringify(where), revive) as InputOptions['where'] };
}

/** The plugin's own values win over the flags, and `--delimiter` is for CSV alone. */
export function withReadFlags<Options extends InputOptions>(own: Options, flags: Settings['read']): Options {
  return {
    ...own,
    encoding: own.encoding ?? flags.encoding,
    delimiter: own.delimiter ?? (own.format === 'csv' || own.format === 'tsv' ? flags.delimiter : undefined),
    skipRows: own.skipRows ?? flags.skipRows,
  };
}
