// Each parser turns a flag's text into its value, or throws an error that completes the sentence "--flag ...".
import { readFileSync } from 'node:fs';
import type { Range } from '../client/options.js';
import { errorMessage } from '../lib/job/failure.js';
import { formatBytes, formatCount, formatDuration, GiB, KiB, MiB } from '../lib/job/units.js';
import { parseAddress } from '../lib/rpc/security.js';

export type Parser<T> = (text: string) => T;

const SIZE_UNITS = new Map([
  ...Object.entries({ '': 1, b: 1, k: KiB, kib: KiB, m: MiB, mib: MiB, g: GiB, gib: GiB }),
  ...Object.entries({ kb: 1e3, mb: 1e6, gb: 1e9 }),
]);
const TIME_UNITS = new Map(
  Object.entries({ '': 1000, ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 }),
);

export const text: Parser<string> = (value) => {
  if (value === '') throw new Error('needs a value');
  return value;
};

export function count(range: Range): Parser<number> {
  return (value) => {
    if (!/^-?\d+$/.test(value)) throw new Error(`must be a whole number, not '${value}'`);
    return within(Number(value), range, formatCount, value);
  };
}

export function size(range: Range): Parser<number> {
  return (value) => within(quantity(value, SIZE_UNITS, 'a size such as 64MiB'), range, formatBytes, value);
}

export function time(range: Range): Parser<number> {
  return (value) =>
    within(quantity(value, TIME_UNITS, 'a time such as 500ms, 10s or 2m'), range, formatDuration, value);
}

export function choice<const T extends string>(...choices: T[]): Parser<T> {
  return (value) => {
    if (!choices.includes(value as T)) throw new Error(`must be ${choices.join(' or ')}, not '${value}'`);
    return value as T;
  };
}

export const onOrOff: Parser<boolean> = (value) => {
  if (/^(1|true|yes|on)$/i.test(value)) return true;
  if (/^(0|false|no|off)$/i.test(value)) return false;
  throw new Error(`must be true or false, not '${value}'`);
};

export const binding: Parser<[name: string, value: string]> = (value) => {
  const at = value.indexOf('=');
  if (at < 1) throw new Error(`must be NAME=VALUE, not '${value}'`);
  return [value.slice(0, at), value.slice(at + 1)];
};

export const address: Parser<string> = (value) => {
  try {
    parseAddress(value);
    return value;
  } catch {
    throw new Error(`must be HOST:PORT, not '${value}'`);
  }
};

export const addresses: Parser<string> = (value) =>
  value
    .split(',')
    .map((part) => address(part.trim()))
    .join();

/** A tab is hard to type in a shell. */
export const delimiter: Parser<string> = (value) => (value === '\\t' || value === 'tab' ? '\t' : text(value));

export const fileContents: Parser<Buffer> = (path) => {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new Error(`cannot be read: ${errorMessage(error)}`, { cause: error });
  }
};

function quantity(value: string, units: Map<string, number>, wanted: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([a-z]*)$/i.exec(value) ?? [];
  const scale = units.get(unit?.toLowerCase());
  if (scale === undefined) throw new Error(`must be ${wanted}, not '${value}'`);
  return Math.round(Number(amount) * scale);
}

function within(amount: number, { min, max }: Range, format: (amount: number) => string, typed: string): number {
  if (amount < min) throw new Error(`must be at least ${format(min)}, not ${typed}`);
  if (amount > max) throw new Error(`must be at most ${format(max)}, not ${typed}`);
  return amount;
}
