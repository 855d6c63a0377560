import { randomUUID } from 'node:crypto';

/** Strings are matched so that nothing inside them is. A number before a colon is left for `JSON.parse` to refuse. */
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"?|(?:-?\d[\d.eE+-]*|NaN|-?Infinity)(?:\s*:)?/g;
const NUMBER = /^(?:-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|NaN|-?Infinity)$/;
const INTEGER = /^-?\d+$/;
const NOT_FINITE = /NaN|Infinity/;

/** `JSON.parse`, except that an integer which a number would round becomes a bigint, and Python's NaN is read. */
export function parseExactly(text: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    if (NOT_FINITE.test(text)) return parseUnusual(text);
    throw error;
  }
  return holdsUnsafeNumber(value) ? parseUnusual(text) : value;
}

function parseUnusual(text: string): unknown {
  // Node 20 does not show a reviver the source text, so these pass through as strings that no data can imitate.
  const marker = randomUUID();
  const isUnusual = (token: string): boolean =>
    INTEGER.test(token) ? !Number.isSafeInteger(Number(token)) : NOT_FINITE.test(token);
  const marked = replaceNumbers(text, (token) => (isUnusual(token) ? `"${marker}${token}"` : token));
  return JSON.parse(marked, (_name, value: unknown) => {
    if (typeof value !== 'string' || !value.startsWith(marker)) return value;
    const token = value.slice(marker.length);
    return INTEGER.test(token) ? BigInt(token) : Number(token);
  });
}

/** Each number becomes a string of its own spelling. */
export function parseNumbersAsText(text: string): unknown {
  return JSON.parse(replaceNumbers(text, (token) => `"${token}"`));
}

function replaceNumbers(text: string, replace: (token: string) => string): string {
  return text.replace(STRING_OR_NUMBER, (token) => (NUMBER.test(token) ? replace(token) : token));
}

function holdsUnsafeNumber(value: unknown): boolean {
  if (typeof value === 'number') return Math.abs(value) > Number.MAX_SAFE_INTEGER;
  if (typeof value !== 'object' || value === null) return false;
  if (Array.isArray(value)) return value.some(holdsUnsafeNumber);
  for (const name in value) if (holdsUnsafeNumber((value as Record<string, unknown>)[name])) return true;
  return false;
}
