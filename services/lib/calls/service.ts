import { MillraceError } from '../job/failure.js';

/** A service's options, checked and in one form. */
export interface Service {
  name: string;
  /** Absent if `call` takes one argument, and no array. */
  batch?: number;
  /** The time from one call to the next at its rate; 0 if it has none. */
  intervalMs: number;
  concurrency?: number;
  retries: number;
  timeoutMs?: number;
  remember: boolean;
  call(input: unknown, context: { signal: AbortSignal }): unknown;
}

const FIELDS = ['name', 'call', 'batch', 'rate', 'concurrency', 'retries', 'timeout', 'remember'];
const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000 };
const DEFAULT_RETRIES = 8;
const MAX_NAME_LENGTH = 200;
const MAX_COUNT = 10_000;
/** A timer that is set for longer fires at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Plugins may be plain JavaScript, so nothing about `options` is assumed. */
export function checkService(options: unknown): Service {
  const fields = Object(options) as Record<string, unknown>;
  const { name, call, rate, timeout, remember = false } = fields;
  const refusal = (problem: string, hint = ''): MillraceError => {
    const which = typeof name === 'string' && name !== '' ? `the service "${name.slice(0, 60)}"` : 'a service';
    return new MillraceError('plugin-invalid', `${which} is not valid: ${problem}`, { hint });
  };
  const must = (field: string, holds: boolean, expected: string): void => {
    const value = fields[field];
    const shown = typeof value === 'string' ? `'${value.slice(0, 60)}'` : String(value);
    if (!holds) throw refusal(`"${field}" must be ${expected}, not ${shown}`);
  };
  const count = (field: string, min: number): number | undefined => {
    const value = fields[field] as number | undefined;
    const fits = value === undefined || (Number.isInteger(value) && value >= min && value <= MAX_COUNT);
    must(field, fits, `a whole number from ${min} to ${MAX_COUNT}`);
    return value;
  };

  const unknown = Object.keys(fields).find((field) => !FIELDS.includes(field));
  if (typeof options !== 'object') throw refusal('defineService takes an object');
  if (unknown !== undefined) throw refusal(`"${unknown}" is not a field`, `The fields are ${FIELDS.join(', ')}.`);
  const isName = typeof name === 'string' && name !== '' && name.length <= MAX_NAME_LENGTH;
  must('name', isName, `text of 1 to ${MAX_NAME_LENGTH} characters`);
  must('call', typeof call === 'function', 'a function');
  must('remember', typeof remember === 'boolean', 'true or false');
  const intervalMs = rate === undefined ? 0 : intervalOf(rate);
  must('rate', intervalMs < Infinity, "calls per s, m or h, such as '20/s'");
  const timeoutMs = timeout === undefined ? undefined : durationOf(timeout);
  const isTime = timeoutMs === undefined || (timeoutMs > 0 && timeoutMs <= MAX_TIMER_MS);
  must('timeout', isTime, "milliseconds, or a time such as '30s'");
  return {
    name: name as string,
    batch: count('batch', 1),
    intervalMs,
    concurrency: count('concurrency', 1),
    retries: count('retries', 0) ?? DEFAULT_RETRIES,
    timeoutMs,
    remember: remember as boolean,
    call: (call as Service['call']).bind(options),
  };
}

function intervalOf(rate: unknown): number {
  const match = /^(\d+(?:\.\d+)?) ?\/ ?(s|m|min|h)$/.exec(String(rate));
  return match ? UNIT_MS[match[2]] / Number(match[1]) : NaN;
}

function durationOf(time: unknown): number {
  if (typeof time === 'number') return time;
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|min|h)$/.exec(String(time));
  return match ? UNIT_MS[match[2]] * Number(match[1]) : NaN;
}
