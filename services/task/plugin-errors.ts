// Words what a plugin throws, with a stack trace that shows the user's lines and none of ours.
import { sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { types } from 'node:util';
import { isRefusal } from '../lib/calls/troubles.js';
import { type Failure, type FailureCode, MillraceError } from '../lib/job/failure.js';
import { preview } from '../lib/job/field-checks.js';
import { packageFile } from '../lib/job/package-files.js';

const MAX_MESSAGE_LENGTH = 4000;
const MAX_FRAMES = 10;
const MAX_CAUSES = 4;
/** Starts the source paths of a bundle that was made for other machines. */
const SHIPPED_SOURCE_PREFIX = 'millrace-plugin:';

export function pluginError(
  message: string,
  thrown: unknown,
  { code = 'plugin-error', hint = '' }: { code?: FailureCode; hint?: string } = {},
): MillraceError {
  const blame = isRefusal(thrown) ? 'bad-record' : code;
  return wordedError(thrown) ?? new MillraceError(blame, message, { detail: describeThrown(thrown), hint });
}

/** `thrown`, if it is already worded for the user. A bundled plugin has its own copy of the class. */
export function wordedError(thrown: unknown): MillraceError | undefined {
  if (thrown instanceof MillraceError) return thrown;
  const { name, failure } = (thrown ?? {}) as { name?: unknown; failure?: Failure };
  return name === 'MillraceError' && failure !== undefined ? MillraceError.from(failure) : undefined;
}

/** The error's name and message, or a view of whatever else was thrown. */
export function headline(thrown: unknown): string {
  const text = isError(thrown) ? `${thrown.name}: ${thrown.message}` : `${preview(thrown)} was thrown`;
  return text.length > MAX_MESSAGE_LENGTH ? `${text.slice(0, MAX_MESSAGE_LENGTH)}...` : text;
}

export function describeThrown(thrown: unknown, causesLeft = MAX_CAUSES): string {
  const lines = [headline(thrown), ...userFrames(thrown).map((frame) => `  ${frame}`)];
  if (isError(thrown) && thrown.cause !== undefined && causesLeft > 0) {
    lines.push(`Caused by ${describeThrown(thrown.cause, causesLeft - 1)}`);
  }
  return lines.join('\n');
}

export function userFrames(thrown: unknown): string[] {
  const stack = isError(thrown) && typeof thrown.stack === 'string' ? thrown.stack : '';
  const engineFolders = ['dist', 'services', 'node_modules'].map((name) => packageFile(name) + sep);
  return (stack.match(/^ {4}at .*:\d+:\d+\)?$/gm) ?? [])
    .map((frame) => frame.trim().replace(/file:\/\/\/.*(?=:\d+:\d+\)?$)/, (url) => fileURLToPath(url)))
    .filter((frame) => !/[ (]node:/.test(frame) && !engineFolders.some((folder) => frame.includes(folder)))
    .slice(0, MAX_FRAMES)
    .map(shorten);
}

function shorten(frame: string): string {
  const short = frame.replace(/^at (async )?(Object|Module|null)\./, 'at $1').replace(SHIPPED_SOURCE_PREFIX, '');
  const cwd = process.cwd() + sep;
  return short.replace(`(${cwd}`, '(').replace(`at ${cwd}`, 'at ');
}

function isError(value: unknown): value is Error {
  // Neither test is enough: one misses errors from another realm, and the other a DOMException.
  return value instanceof Error || types.isNativeError(value);
}
