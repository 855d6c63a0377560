import { createHash } from 'node:crypto';
import { createReadStream, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { measureCommands } from './measure.mjs';

export const benchFile = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const filesOf = (output) =>
  readdirSync(output)
    .filter((name) => !/^[._]/.test(name))
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((name) => join(output, name));

/** A JSONL result's rows, each as an array of its values. */
export const rowsOf = (output) =>
  filesOf(output)
    .flatMap((path) => readFileSync(path, 'utf8').split('\n').filter(Boolean))
    .map((line) => Object.values(JSON.parse(line)));

/** Engines differ in how they print decimals and dates, and in the last digits of a sum. */
export function areSameRows(ours, theirs) {
  const day = (value) => String(value).replace(/T00:00:00.*/, '');
  const areSame = (a, b) => day(a) === day(b) || Math.abs(a - b) <= 1e-6 * Math.max(1, Math.abs(b));
  const isSameRow = (row, other) => row.length === other.length && row.every((value, at) => areSame(value, other[at]));
  return ours.length === theirs.length && ours.every((row, index) => isSameRow(row, theirs[index]));
}

/** The SHA-256 of a result's lines in byte order. If it claims to be in that order, it is hashed as it lies. */
export async function digestOf(output, { isSorted }) {
  const paths = filesOf(output);
  const hash = createHash('sha256');
  if (isSorted) {
    for (const path of paths) for await (const block of createReadStream(path)) hash.update(block);
  } else {
    const lines = paths.flatMap((path) => readFileSync(path, 'latin1').split('\n').slice(0, -1));
    for (const line of lines.sort()) hash.update(`${line}\n`, 'latin1');
  }
  return hash.digest('hex');
}

/** A contender that runs `mr run` with default flags, and throws the result away. */
export function mrRun({ cli, workDir }, args, under = []) {
  const output = join(workDir, 'out');
  return async () => {
    rmSync(output, { recursive: true, force: true });
    return measureCommands([[...under, process.execPath, cli, 'run', ...args, '-o', output]]);
  };
}
