import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { alternate, measureCommands } from './measure.mjs';

export const SPARK_ENV = { SPARK_LOCAL_IP: '127.0.0.1', PYTHONDONTWRITEBYTECODE: '1' };

export const outputOf = ({ workDir }) => join(workDir, 'out');

/** Tells whether a contender is named by one of the words, as `--without` and `--run-once` give them. */
export const isNamedBy = (words) => (name) => words.some((word) => name.toLowerCase().includes(word));

/**
 * Times each contender's commands, which write to `outputOf(options)`. It fails unless all their results are the same,
 * as `read` gives them and `areSame` compares them.
 */
export async function race(title, contenders, { read, areSame = Object.is, beside = {} }, options) {
  const output = outputOf(options);
  let first;
  const timed = (name) => async () => {
    rmSync(output, { recursive: true, force: true });
    if (name === 'DuckDB') mkdirSync(output);
    const sample = await measureCommands(contenders[name], SPARK_ENV, { beside: beside[name] });
    const result = await read(output);
    first ??= { name, result };
    if (!areSame(result, first.result)) throw new Error(`${name} and ${first.name} give different results on ${title}`);
    return sample;
  };
  const names = Object.keys(contenders).filter((name) => !isNamedBy(options.without)(name));
  console.error(title);
  return alternate(
    Object.fromEntries(names.map((name) => [name, timed(name)])),
    options.runs,
    isNamedBy(options.runOnce),
  );
}

export function printRace(title, results) {
  const row = ({ wall, cpu, mebibytes }) => ({
    'wall s': Number(wall.toFixed(2)),
    'CPU s': Number(cpu.toFixed(1)),
    'peak MiB': Math.round(mebibytes),
  });
  console.log(`\n${title}: all results agree`);
  console.table(Object.fromEntries(Object.entries(results).map(([name, result]) => [name, row(result)])));
}

/** The row for one contender's wall time over another's; none if either was left out. */
export function ratioRows(title, results, [ours, theirs], target) {
  if (!results[ours] || !results[theirs]) return [];
  return [{ name: `${title}: ${ours} / ${theirs}`, value: results[ours].wall / results[theirs].wall, target }];
}

export function memoryRow(title, { mebibytes }) {
  return { name: `${title}: peak memory`, value: mebibytes, unit: 'MiB', target: '< 900' };
}
